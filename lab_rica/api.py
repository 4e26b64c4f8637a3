"""RICA from Python, as independent component analysis of any samples-by-columns array."""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from lab_common.errors import naming_keywords
from lab_common.settings import RunSettings
from lab_rica.workbench.fitting.ica import TOL, ZCA_EPSILON, rank_warning, unmix
from lab_rica.workbench.models.method import Method
from lab_rica.workbench.models.trained import Unmixing


@naming_keywords(**{"lambda": "lam"})
def fit(
    samples: ArrayLike,
    features: int | None = None,
    lam: float = 2.0,
    epsilon: float = 0.01,
    zca_epsilon: float = ZCA_EPSILON,
    maxiter: int = 500,
    seed: int = 0,
    tol: float = TOL,
) -> Unmixing:
    """Learn `features` filters from samples (n, columns); by default, as many as their rank.

    Unlike patches, samples are centred and keep their lengths. Directions with less variance than
    `zca_epsilon`, where each column's is 1, are dropped. A lower `tol` asks for more precision.
    """
    count = 1 if features is None else features
    method = Method(
        features=count, maxiter=maxiter, lam=lam, epsilon=epsilon, zca_epsilon=zca_epsilon
    )
    rng = np.random.default_rng(RunSettings(seed=seed).seed)
    model = unmix(samples, features, method, tol, rng)
    if warning := rank_warning(model, features):
        warnings.warn(warning, stacklevel=3)
    if not model.converged:
        warnings.warn(f"ICA did not converge in {maxiter} iterations: raise maxiter", stacklevel=3)
    return model
