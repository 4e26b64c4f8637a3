"""RICA from Python, as independent component analysis of any samples-by-columns array."""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from lab_common.arrays import as_samples, column_names
from lab_common.blocks import all_cores
from lab_common.errors import naming_keywords
from lab_common.reading.pixel_format import PixelFormat
from lab_common.reading.scaling import Scaling
from lab_common.settings import RunSettings
from lab_rica.workbench.fitting.costs import build_cost, ica_variant
from lab_rica.workbench.fitting.ica import principal_whitener, rough_unmixing
from lab_rica.workbench.fitting.optimising import minimise
from lab_rica.workbench.models.method import Method
from lab_rica.workbench.models.trained import Unmixing, project, random_filters, unit_rows

# L-BFGS stops at a gain far below the filters' sampling error, which falls as components / rows.
NOISE_SHARE = 0.002
LOOSEST_FTOL = 5e-5


@naming_keywords(**{"lambda": "lam"})
def fit(
    samples: ArrayLike,
    features: int | None = None,
    lam: float = 2.0,
    epsilon: float = 0.01,
    zca_epsilon: float = 1e-8,
    maxiter: int = 500,
    seed: int = 0,
) -> Unmixing:
    """Learn `features` filters from samples (n, columns); by default, as many as their rank.

    Unlike patches, samples are centred and keep their lengths. Directions with less variance than
    `zca_epsilon`, where each column's is 1, are dropped.
    """
    settings = {"lam": lam, "epsilon": epsilon, "zca_epsilon": zca_epsilon}
    # Making a Method checks the values.
    count = 1 if features is None else features
    Method(features=count, maxiter=maxiter, lam=lam, epsilon=epsilon, zca_epsilon=zca_epsilon)
    raw = as_samples(samples)
    rng = np.random.default_rng(RunSettings(seed=seed).seed)
    with all_cores():
        mean, whitening, unwhitening = principal_whitener(
            raw, features or raw.shape[1], zca_epsilon
        )
        x = project(raw, whitening, mean, precision=np.float32)
        n, rank = x.shape
        W = random_filters(features or rank, rank, rng)
        if len(W) == rank:
            W = rough_unmixing(x, W, rng)
        variant = ica_variant(x, W, epsilon)
        cost = build_cost(x, W, lam, epsilon, variant)
        result = minimise(cost, W, maxiter, ftol=min(NOISE_SHARE * rank / n, LOOSEST_FTOL))
    if result.stop_reason.startswith("failed"):
        warnings.warn(result.stop_reason, RuntimeWarning, stacklevel=3)

    some = raw[:: 1 + n // 1000]
    scaling = Scaling(seen=(float(some.min()), float(some.max())))
    return Unmixing(
        W=unit_rows(result.W),
        whitening=whitening,
        unwhitening=unwhitening,
        mean=mean,
        reconstruction_scale=variant.reconstruction_scale,
        pixel_format=PixelFormat(scaling=scaling, columns=column_names(samples)),
        settings=settings,
        own_data=True,
        iterations=result.iterations,
    )
