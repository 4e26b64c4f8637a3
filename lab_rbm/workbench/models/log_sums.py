"""Sums of exponentials, in forms that cannot overflow. SciPy's own are slow on small arrays."""

import numpy as np

from lab_common.arrays import Array

NEGLIGIBLE = -60.0  # exp of anything lower would soon be a subnormal number, and those are slow.


def softplus(x: Array) -> Array:
    """log(1 + exp(x)), as max(x, 0) + log(1 + exp(-|x|))."""
    y: Array = np.abs(x)
    np.negative(y, out=y)
    np.exp(y, out=y)
    y += 1
    np.log(y, out=y)  # Without AVX-512, log1p takes six times as long.
    y += np.maximum(x, 0)
    return y


def log_sum_exp(x: Array) -> Array:
    """log sum exp(x) along the last axis."""
    top = x.max(axis=-1, keepdims=True)
    return np.asarray(top[..., 0] + np.log(np.exp(np.maximum(x - top, NEGLIGIBLE)).sum(axis=-1)))


def normalised(log_p: Array) -> Array:
    """Probabilities in proportion to exp(log_p), along the last axis."""
    p = np.exp(np.maximum(log_p - log_p.max(axis=-1, keepdims=True), NEGLIGIBLE))
    return np.asarray(p / p.sum(axis=-1, keepdims=True))
