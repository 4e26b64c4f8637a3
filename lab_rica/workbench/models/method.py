"""The settings that decide how filters are learned."""

from dataclasses import dataclass
from typing import Literal

from lab_common.settings import CheckedSettings, setting
from lab_rica import run_soft_ica as lab

ZCA_EPSILON_LIMITS = (1e-30, 1_000_000)  # Beyond these, whitened patches leave float32's range.


@dataclass(frozen=True, kw_only=True)
class Method(CheckedSettings):
    features: int = setting(lab.features, "filters to learn", 1, 5_000)
    npatches: int = setting(lab.npatches, "random patches to learn from", 2, 10_000_000, "patches")
    patch_width: int = setting(lab.patch_width, "side of a patch, in pixels", 2, 48)
    lam: float = setting(lab.lam, "weight of the sparsity penalty", 0, 1_000_000, "lambda")
    epsilon: float = setting(lab.epsilon, "smooths the L1 norm: sqrt(z^2 + epsilon)", 1e-10, 100)
    zca_epsilon: float = setting(
        lab.zca_epsilon, "added to the eigenvalues of pixels in [0, 1]", *ZCA_EPSILON_LIMITS
    )
    maxiter: int = setting(lab.maxiter, "most L-BFGS iterations; 0 only evaluates", 0, 1_000_000)

    remove_dc: bool = setting(False, "subtract each patch's own mean, which photographs need")
    penalty: Literal["l1", "logcosh"] = setting("l1", "the smooth L1 norm, or MATLAB's log-cosh")
    pooling: int = setting(1, "side of the pools on a square torus of filters, for a map", 1, 50)
    handout_cost: bool = setting(False, "keep the handout's cost even for an overcomplete bank")


SCRIPT_VARIABLES = (
    "features",
    "npatches",
    "patch_width",
    "lam",
    "epsilon",
    "zca_epsilon",
    "maxiter",
)
