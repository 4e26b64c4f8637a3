"""Where L-BFGS starts in general ICA."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lab_common.arrays import Array
from lab_common.blocks import row_blocks, sum_blocks

FEWEST_ROWS = 2000  # and
ROWS_PER_WEIGHT = 3  # more are enough to find roughly where the sources are.
MOST_STEPS = 50
CLEAR_STEPS = 3
SETTLED_COSINE = 0.9995  # between a filter and what a step makes of it


class Start(NamedTuple):
    W: Array
    is_clear: bool  # All the rows at once agreed with the few, so there is one solution in sight.


def rough_unmixing(x: Array, W: Array) -> Start:
    """Fixed-point steps on some of the whitened rows x, and then on all.

    Mixtures are nearly normal, so around random filters they show no shape to fit a penalty to.
    These Newton steps (Hyvarinen, 1999) need none.
    """
    count = FEWEST_ROWS + ROWS_PER_WEIGHT * W.size
    some = x[np.random.default_rng(0).integers(len(x), size=count)] if len(x) > count else x
    W, _ = _settle(W.astype(np.float32), some, fewest_steps=5, summary=np.mean)
    W, steps = _settle(W, x, fewest_steps=1, summary=np.min)
    return Start(W.astype(np.float64), is_clear=some is not x and steps <= CLEAR_STEPS)


def _settle(
    W: Array, x: Array, fewest_steps: int, summary: Callable[[Array], float]
) -> tuple[Array, int]:
    for step in range(1, MOST_STEPS + 1):
        before, W = W, _fixed_point_step(W, x)
        cosines = np.abs(np.sum(before * W, axis=1))
        if step >= fewest_steps and summary(cosines) > SETTLED_COSINE:
            break
    return W, step


def _fixed_point_step(W: Array, x: Array) -> Array:
    """The orthogonal matrix nearest to E[g(z) x'] - E[g'(z)] W, with g = z / sqrt(z^2 + 1)."""

    def sums(rows: slice) -> tuple[Array, Array]:
        z = W @ x[rows].T
        inverse_square = 1 / (np.square(z) + 1)
        inverse = np.sqrt(inverse_square)
        z *= inverse
        return z @ x[rows], np.einsum("ij,ij->i", inverse, inverse_square)

    g_x, g_slope = sum_blocks(sums, row_blocks(len(x), len(W), W.size))
    U, _, Vt = np.linalg.svd(g_x - g_slope[:, None] * W)
    return np.asarray(U @ Vt)
