"""The one call to SciPy's L-BFGS-B, where the starter code calls minFunc."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lab_common.arrays import Array
from lab_common.errors import InputError
from lab_common.running.blocks import all_cores

Cost = Callable[[Array], tuple[float, Array]]  # The parameters -> a cost and its gradient.

HISTORY = 6  # Steps that L-BFGS remembers. SciPy's 10 cost more and save no iterations here.
FLAT = 1e-3  # With a relative gradient below this, a step gains less than float32 can resolve.


class Fit(NamedTuple):
    W: Array  # The parameters, in the shape that they came in.
    costs: list[float]  # At the start, then after each iteration.
    stop_reason: str = "interrupted"


def lbfgs(
    cost: Cost,
    W: Array,
    maxiter: int,
    watch: Callable[[Fit], object] = lambda fit: None,
    tolerance: float = 1e-12,
) -> Fit:
    """Minimise from W, until an iteration gains less than `tolerance` of the cost.

    Most of RICA's cost is a constant, so SciPy's own tolerance would stop too early. `watch` gets
    the fit so far, at the start and after each iteration.
    """
    from scipy.optimize import minimize  # Slow to import, and the RBM seldom needs it.

    latest = 0.0
    costs: list[float] = []

    def flat_cost(w: Array) -> tuple[float, Array]:
        nonlocal latest
        value, grad = cost(w.reshape(W.shape))
        latest = float(value)
        if not (np.isfinite(latest) and np.isfinite(grad).all()):
            raise InputError("the cost overflowed: lower the weight of its penalty")
        if not costs:
            record(w)
        return latest, grad.ravel().astype(np.float64)

    def record(w: Array) -> None:
        costs.append(latest)  # L-BFGS-B accepts the point that it tried last.
        watch(Fit(w.reshape(W.shape).copy(), costs))

    limits = {"maxiter": maxiter, "maxfun": 50 * maxiter, "ftol": tolerance, "gtol": 0}
    how = {"method": "L-BFGS-B", "options": {"maxcor": HISTORY, **limits}}
    with all_cores():
        if maxiter == 0:
            flat_cost(W)
            return Fit(W, costs, "no iterations were asked for")
        result = minimize(flat_cost, W.ravel(), jac=True, callback=record, **how)
    # SciPy calls rounding noise at a minimum ABNORMAL, like a real failure. The gradient tells.
    settled = result.status == 0 and costs[-1] < costs[0]  # It also accepts a step of zero.
    if result.status == 1:
        reason = "reached the iteration limit"
    elif settled or np.linalg.norm(result.jac) <= FLAT * abs(costs[0]):
        reason = "converged: no step lowers the cost by more than rounding error"
    else:
        reason = f"failed: the gradient is still large, but L-BFGS-B gave up ({result.message})"
    return Fit(result.x.reshape(W.shape), costs, reason)
