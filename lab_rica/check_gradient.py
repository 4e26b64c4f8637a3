"""Step 1b: compare a gradient with finite differences."""

from collections.abc import Callable

import numpy as np

from lab_rica.patches import Array

Cost = Callable[[Array], tuple[float, Array]]  # W -> the cost and its gradient

TOLERANCE = 1e-6
DIRECTIONS = 5
STEPS = (1e-4, 1e-7)  # Long steps suffer from curvature and short ones from rounding: try both.


def check_gradient(cost_and_grad: Cost, W: Array, rng: np.random.Generator) -> float:
    """The relative error of the gradient at W. A right one, in float64, is below TOLERANCE.

    Along a direction d the cost's slope is both grad . d and (cost(W + step d) - cost(W - step d))
    / (2 step). A random d involves every entry of W, so a few are enough.
    """
    W = W.astype(np.float64)
    directions = rng.standard_normal((DIRECTIONS, *W.shape)) / np.sqrt(W.shape[-1])
    grad = cost_and_grad(W)[1]
    analytic = np.array([np.vdot(grad, d) for d in directions])

    def error(step: float) -> float:
        rise = [cost_and_grad(W + step * d)[0] - cost_and_grad(W - step * d)[0] for d in directions]
        numeric = np.array(rise) / (2 * step)
        size = np.linalg.norm(analytic) + np.linalg.norm(numeric)
        return float(np.linalg.norm(analytic - numeric) / size) if size else 0.0

    return min(map(error, STEPS))
