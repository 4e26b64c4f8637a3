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
    """For training: 1.0 with probability p (n, units), else 0.0, as floor(p + uniform)."""
    states = _cheap_uniform(len(p), p.shape[1], rng)
    states += p
    return np.floor(states, out=states)


def _cheap_uniform(n: int, units: int, rng: np.random.Generator) -> Array:
    """Uniform numbers in [0, 1), (n, units), for an eighth of a 64-bit draw each.

    Random numbers are the largest cost of a small RBM, so there are two savings.
    - Sixteen bits each. That rounds a probability down to a multiple of 1 / 65536, far below the
      noise of training; 0 and 1 stay exact.
    - Antithetic rows: where an image in the first half gets u, its partner in the second gets
      1 - u. Each image on its own is sampled as usual, so no sum over images is biased.
    """
    half = (n + 1) // 2
    draws = rng.integers(2**64, size=(half * units + 3) // 4, dtype=np.uint64)
    bits = draws.view(np.uint16)[: half * units].reshape(half, units)
    uniform = np.empty((n, units), np.float32)
    uniform[:half] = bits
    uniform[:half] *= 1 / 65536
    np.subtract(65535 / 65536, uniform[: n - half], out=uniform[half:])
    return uniform


def sample_precisely(p: Array, rng: np.random.Generator) -> Array:
    """For measuring and drawing from a model: independent flips with all 24 bits of float32."""
    return (rng.random(p.shape, dtype=np.float32) < p).astype(np.float32)
