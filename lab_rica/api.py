"""RICA from Python, for any samples-by-features array."""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from lab_common.arrays import as_samples
from lab_common.errors import InputError, naming_keywords
from lab_rica.model import RICA, Whitener, random_filters
from lab_rica.run_soft_ica import Settings, train
from lab_rica.soft_ica_cost import soft_ica_cost
from lab_rica.zca2 import zca2


@naming_keywords(**{"lambda": "lam"})
def fit(
    samples: ArrayLike,
    features: int,
    lam: float = Settings.lambda_,
    epsilon: float = Settings.epsilon,
    zca_epsilon: float = 1e-8,
    maxiter: int = Settings.maxiter,
    seed: int = 0,
) -> RICA:
    """Learn `features` filters from samples (n, columns), centred and whitened.

    Unlike patches, samples keep their lengths. Each column is first scaled to unit variance, so
    the result does not depend on its units, and `zca_epsilon` is relative to 1.
    """
    Settings(
        features=features, lambda_=lam, epsilon=epsilon, zca_epsilon=zca_epsilon, maxiter=maxiter
    )
    x = as_samples(samples).astype(np.float64)
    varies = np.ptp(x, axis=0) > 0
    if not varies.any():
        raise InputError("every column is constant, so there is nothing to learn")
    mean, spread = x.mean(axis=0), np.where(varies, x.std(axis=0), 1)
    whitened, whitening = zca2((x - mean) / spread, zca_epsilon)

    W = random_filters(features, x.shape[1], np.random.default_rng(seed))
    result = train(soft_ica_cost, W, whitened.astype(np.float32), lam, epsilon, maxiter)
    if result.stop_reason.startswith("failed"):
        warnings.warn(result.stop_reason, RuntimeWarning, stacklevel=2)
    whitener = Whitener(whitening / spread[:, None], normalised=False, mean=mean)
    return RICA(W, whitener).with_filters(result.W)
