"""The arithmetic of binary units, in fast NumPy forms."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def sigmoid(x: Array) -> Array:
    """1 / (1 + exp(-x)). Clipping moves it by under 1e-13, and prevents overflow."""
    y: Array = x.clip(-30.0, 30.0)
    np.exp(np.negative(y, out=y), out=y)
    y += 1
    np.divide(1, y, out=y)
    return y


def sample(p: Array, rng: np.random.Generator) -> Array:
    """For training: 1.0 with probability p (n, units), else 0.0."""
    # Random numbers are slow, so the rows use overlapping stretches of one sequence. Within a row
    # they are independent, so each image is sampled exactly as usual and no sum is biased.
    shift = min(p.shape[1], 16)
    sequence = rng.random(len(p) * shift + p.shape[1], dtype=np.float32)
    uniform: Array = np.ndarray(p.shape, np.float32, sequence, strides=(4 * shift, 4))  # in bytes
    return (uniform < p).astype(np.float32)


def sample_independently(p: Array, rng: np.random.Generator) -> Array:
    """For measuring and drawing: the same, with a fresh number for every unit."""
    return (rng.random(p.shape, dtype=np.float32) < p).astype(np.float32)


def column_sums(x: Array) -> Array:
    return np.ones(len(x), x.dtype) @ x  # faster than x.sum(axis=0)
