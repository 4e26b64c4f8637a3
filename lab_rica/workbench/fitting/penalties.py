"""Penalties to use in place of soft_ica_cost.smooth_l1.

Each maps responses z (features, n) and epsilon to the value and the slope at every z.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from lab_common.arrays import Array
from lab_common.errors import InputError
from lab_rica import soft_ica_cost

Penalty = Callable[[Array, float], tuple[Array, Array]]


def smooth_l1(z: Array, epsilon: Any) -> tuple[Array, Array]:
    """Looked up late, because a student's own soft_ica_cost.py may have no such function."""
    return soft_ica_cost.smooth_l1(z, epsilon)


def log_cosh(z: Array, epsilon: float) -> tuple[Array, Array]:
    """log(cosh(2 z)) / 2, as in MATLAB's rica. It is smooth already, so epsilon plays no part."""
    size = np.abs(z)
    return size + np.log((1 + np.exp(-4 * size)) / 2) / 2, np.tanh(2 * z)


PENALTIES: dict[str, Penalty] = {"l1": smooth_l1, "logcosh": log_cosh}  # by --penalty


def pooled(penalty: Penalty, pools: Array) -> Penalty:
    """The penalty of each pool's length, sqrt(sum z^2). Filters that fire together pay less by
    sharing a pool, so similar ones become neighbours.
    """

    def of_pools(z: Array, epsilon: float) -> tuple[Array, Array]:
        lengths = np.sqrt(pools @ np.square(z) + 1e-20)
        value, slope = penalty(lengths, epsilon)
        return value, z * (pools.T @ (slope / lengths))

    return of_pools


def torus_pools(features: int, width: int) -> Array:
    """(pools, features): 1 for the width x width filters about each cell of a square torus."""
    side = math.isqrt(features)
    if side**2 != features or width >= side:
        raise InputError(
            f"--pooling {width} needs a square grid that is wider than a pool, "
            f"such as --features {max(side, width + 1) ** 2}"
        )
    cells = np.arange(side)
    ring = (cells - cells[:, None] + width // 2) % side < width
    return np.kron(ring, ring).astype(np.float32)
