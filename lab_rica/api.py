"""RICA from Python, as independent component analysis of any samples-by-columns array."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lab_common.arrays import as_samples
from lab_common.errors import naming_keywords
from lab_common.reading.pixel_format import PixelFormat
from lab_common.reading.scaling import Scaling
from lab_common.running.blocks import all_cores
from lab_rica.run_soft_ica import Settings, train
from lab_rica.soft_ica_cost import soft_ica_cost
from lab_rica.workbench.model import RICA, random_filters
from lab_rica.workbench.variants.costs import ica_variant
from lab_rica.workbench.variants.ica import principal_whitener, rough_unmixing


@naming_keywords(**{"lambda": "lam"})
def fit(
    samples: ArrayLike,
    features: int | None = None,
    lam: float = 2.0,
    epsilon: float = 0.01,
    zca_epsilon: float = 1e-8,
    maxiter: int = 500,
    seed: int = 0,
) -> RICA:
    """Learn `features` filters from samples (n, columns); by default, as many as their rank.

    Unlike patches, samples are centred and keep their lengths. Directions with less variance than
    `zca_epsilon`, where each column's is 1, are dropped.
    """
    given: dict[str, Any] = {"epsilon": epsilon, "zca_epsilon": zca_epsilon}
    count = 1 if features is None else features
    Settings(features=count, lambda_=lam, maxiter=maxiter, seed=seed, **given)  # Checks the limits.
    raw, rng = as_samples(samples), np.random.default_rng(seed)
    with all_cores():
        whitener = principal_whitener(raw, features or raw.shape[1], zca_epsilon)
        x = whitener.apply(raw, np.float32)
        n, rank = x.shape
        W = random_filters(features or rank, rank, rng)
        W = rough_unmixing(x, W, rng) if len(W) == rank else W
        variant = ica_variant(x, W, epsilon)
        # Gains smaller than this are far below the sampling error of the filters.
        tolerance = min(0.002 * rank / n, 5e-5)
        result = train(variant.of(soft_ica_cost), W, x, lam, epsilon, maxiter, tolerance=tolerance)
    if result.stop_reason.startswith("failed"):
        warnings.warn(result.stop_reason, RuntimeWarning, stacklevel=3)
    settings = {"lambda": lam, "iterations": len(result.costs) - 1, **given}
    some = raw[:: 1 + n // 1000]
    units = PixelFormat(scaling=Scaling(seen=(float(some.min()), float(some.max()))))
    return RICA(W, whitener, units, variant.gain, settings).with_filters(result.W)
