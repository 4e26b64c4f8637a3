"""Separating sources: fit each filter's penalty, minimise the RICA cost, and do both again."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lab_common.arrays import Array
from lab_rica.check_gradient import Cost
from lab_rica.workbench.fitting.costs import Variant, build_cost
from lab_rica.workbench.fitting.densities import FittedPenalty, fit_penalty, responses_of_some
from lab_rica.workbench.fitting.optimising import Fit, minimise
from lab_rica.workbench.fitting.start import rough_unmixing
from lab_rica.workbench.models.method import Method
from lab_rica.workbench.models.trained import unit_rows

ROUND = 15  # iterations, after which the penalties and the curvatures are out of date
SETTLED = 10  # times tol. A round that turns no filter by more would hardly change its penalty.

# Gains are measured against what sampling error costs, which is about weights / rows for each row.
SMALL_GAIN = 0.25  # times tol times that: an iteration that gains less ends its round.
# Data that is no mixture of sources, such as digits, goes on gaining a little for ever.
LARGE_GAIN = 5  # So once this much has been gained,
CREEPING = 200  # a full round that adds a share of under this times tol is the last.

CURVATURE_ROWS = 8000
CURVATURE_STEP = 0.05
FLATTEST = 0.01  # Two normal sources have no curvature, and would ask for an endless step.


class Separation(NamedTuple):
    W: Array
    iterations: int
    converged: bool


def separate(x: Array, W: Array, method: Method, tol: float) -> Separation:
    """From any square W, for the whitened rows x. `tol` is a turn, as 1 - |cosine|.

    Unless the start is clear, the smooth shape alone goes first. It has fewer local minima, so the
    seed matters less.
    """
    sampling_error = W.size / len(x)
    small_gain = SMALL_GAIN * tol * sampling_error
    if sampling_error > 1:  # With fewer rows than weights, precision would only fit noise.
        small_gain *= sampling_error**2
    W, is_clear = rough_unmixing(x, W)
    iterations, gain_so_far, smooth_only = 0, 0.0, not is_clear
    while iterations < method.maxiter:
        z = responses_of_some(x, W)
        penalty = fit_penalty(z, method.epsilon, smooth_only)
        cost = build_cost(x, W, method.lam, method.epsilon, Variant(penalty))
        scale = pair_scaling(method.lam * curvatures(z, penalty, method.epsilon))
        allowed = min(ROUND, method.maxiter - iterations)
        before = W
        fit = _minimise_by_pairs(cost, W, scale, len(x), allowed, small_gain)
        W, used, gain = fit.W, fit.iterations, fit.costs[0] - fit.costs[-1]
        iterations += used
        gain_so_far += gain

        turn = 1 - np.abs(np.sum(before * W, axis=1)).min()
        is_still = used == 0 or (used < allowed and turn <= SETTLED * tol)
        only_creeps = used == ROUND and gain < CREEPING * tol * gain_so_far
        has_settled = is_still or (only_creeps and gain_so_far > LARGE_GAIN * sampling_error)
        if has_settled and not smooth_only:
            return Separation(W, iterations, converged=True)
        if smooth_only and (has_settled or iterations > method.maxiter / 2):
            gain_so_far, smooth_only = 0.0, False
    return Separation(W, iterations, converged=False)


def curvatures(z: Array, penalty: FittedPenalty, epsilon: float) -> Array:
    """[i, j] is how the mean penalty curves as filter i turns towards filter j:
    E[f_i''(z_i) z_j^2] - E[z_i f_i'(z_i)].
    """
    z = np.ascontiguousarray(z[:, :: 1 + z.shape[1] // CURVATURE_ROWS])
    _, above = penalty(z + CURVATURE_STEP, epsilon)
    _, below = penalty(z - CURVATURE_STEP, epsilon)
    second = (above - below) / (2 * CURVATURE_STEP)
    second += 1 - np.mean(z * (above + below) / 2, axis=1, keepdims=True)
    squares = np.square(z)
    return np.asarray(second @ squares.T / squares.sum(axis=1) - 1, np.float64)


def pair_scaling(curvature: Array) -> Callable[[Array], Array]:
    """Multiplies turns E by the inverse square root of the cost's Hessian, as it is near the
    solution (Ablin, Cardoso and Gramfort, 2018). That couples only E[i, j] with E[j, i], in blocks

        [[a, 2],     with a = 2 + curvature[i, j] and b = 2 + curvature[j, i].
         [2, b]]     The 2s are the reconstruction term's.
    """
    a = 2 + curvature
    lowest = (a + a.T - np.hypot(a - a.T, 4)) / 2  # The block's smaller eigenvalue.
    a = a + np.maximum(0, FLATTEST - lowest)
    root_of_determinant = np.sqrt(a * a.T - 4)
    divisor = root_of_determinant * np.sqrt(a + a.T + 2 * root_of_determinant)
    np.fill_diagonal(divisor, np.inf)  # A filter's own length does not count.
    own, mirrored = (a.T + root_of_determinant) / divisor, -2 / divisor
    return lambda E: np.asarray(own * E + mirrored * E.T)


def _minimise_by_pairs(
    cost: Cost, W: Array, scale: Callable[[Array], Array], rows: int, maxiter: int, gain: float
) -> Fit:
    """L-BFGS on theta, for the filters W + length * scale(theta) W, around which the cost is about
    equally curved in all directions. It stops at an iteration that gains less than `gain` per row.
    """
    first_value, first_grad = cost(W)
    # SciPy's first step has a length of 1, and this makes it Newton's.
    length = float(np.linalg.norm(scale(first_grad @ W.T))) / rows

    def filters(theta: Array) -> Array:
        return np.asarray(W + length * scale(theta) @ W)

    def scaled_cost(theta: Array) -> tuple[float, Array]:
        value, grad = cost(filters(theta)) if theta.any() else (first_value, first_grad)
        slope = scale(grad @ W.T) / rows
        if theta.any() and np.sum(slope**2) < gain:  # Newton's step would gain half of that.
            slope[:] = 0  # SciPy then stops, and spares a line search through rounding errors.
        return (value - first_value) / rows, length * slope

    fit = minimise(scaled_cost, np.zeros_like(W), maxiter, ftol=gain)
    return fit._replace(W=unit_rows(filters(fit.W)))
