"""The arithmetic of binary units: sigmoid, softplus and coin flips, in fast NumPy forms."""

import numpy as np

from lab_common.arrays import Array


def sigmoid(x: Array, out: Array | None = None) -> Array:
    """1 / (1 + exp(-x)).

    Computed as (1 + tanh(x / 2)) / 2, which cannot overflow and is many times faster than
    scipy.special.expit, because NumPy's tanh is vectorised.
    """
    y: Array = np.multiply(x, 0.5, out=out)
    np.tanh(y, out=y)
    y += 1
    y *= 0.5
    return y


def softplus(x: Array) -> Array:
    """log(1 + exp(x)), as max(x, 0) + log(1 + exp(-|x|)) so that it cannot overflow."""
    y: Array = np.abs(x)
    np.negative(y, out=y)
    np.exp(y, out=y)
    np.log1p(y, out=y)
    y += np.maximum(x, 0)
    return y


def sample(p: Array, rng: np.random.Generator) -> Array:
    """For training: 1.0 with probability p (n, units), else 0.0."""
    return (_overlapping_uniform(len(p), p.shape[1], rng) < p).astype(np.float32)


def _overlapping_uniform(n: int, units: int, rng: np.random.Generator) -> Array:
    """Uniform numbers (n, units), whose rows are overlapping stretches of one sequence.

    Random numbers are the largest cost of a small RBM, and this draws only 16 for each row. Within
    a row they are independent, so each image is sampled exactly as usual and no sum over images is
    biased. Two images share numbers only at different units.
    """
    shift = min(units, 16)
    sequence = rng.random(n * shift + units, dtype=np.float32)
    return np.ndarray((n, units), np.float32, sequence, strides=(4 * shift, 4))


def sample_independently(p: Array, rng: np.random.Generator) -> Array:
    """For measuring and drawing from a model: the rows are independent of each other too."""
    return (rng.random(p.shape, dtype=np.float32) < p).astype(np.float32)
