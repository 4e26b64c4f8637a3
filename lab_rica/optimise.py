"""The one call to SciPy's L-BFGS-B that learns filters, where the starter code calls minFunc."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from lab_common.arrays import Array
from lab_common.blocks import all_cores
from lab_common.errors import InputError
from lab_rica.model import without_dc
from lab_rica.soft_ica_cost import scatter_matrix, soft_ica_cost

Objective = Callable[[Array], tuple[float, Array]]

HISTORY = 6  # Steps that L-BFGS remembers. SciPy's 10 cost more and save no iterations here.
FLAT = 1e-3  # With a relative gradient below this, a step gains less than float32 can resolve.


class Fit(NamedTuple):
    W: Array  # (features, pixels), not yet projected
    costs: list[float]  # at the start, then after each iteration
    stop_reason: str


def rica_objective(
    patches: Array, lam: float, epsilon: float, remove_dc: bool = False
) -> Objective:
    """W -> (cost, grad) on fixed patches (n, pixels).

    Without their means, patches have no constant part, so a constant filter would never respond
    and cost nothing. Projecting that direction out of W and the gradient rules it out.
    """
    with all_cores():
        scatter = scatter_matrix(patches)

    def objective(W: Array) -> tuple[float, Array]:
        cost, grad = soft_ica_cost(
            without_dc(W) if remove_dc else W, patches, lam, epsilon, scatter=scatter
        )
        return cost, without_dc(grad) if remove_dc else grad

    return objective


def optimise(
    objective: Objective,
    W: Array,
    maxiter: int,
    on_iteration: Callable[[Fit], object] = lambda fit: None,
) -> Fit:
    """Minimise from W. `on_iteration` gets the fit as it would be if interrupted there."""
    latest = 0.0
    costs: list[float] = []

    def flat_objective(w: Array) -> tuple[float, Array]:
        nonlocal latest
        latest, grad = objective(w.reshape(W.shape))
        if not (np.isfinite(latest) and np.isfinite(grad).all()):
            raise InputError("the cost overflowed: lower --lambda")
        if not costs:
            costs.append(latest)
        return latest, grad.ravel().astype(np.float64)

    def record(w: Array) -> None:
        costs.append(latest)  # L-BFGS-B accepts the point that it tried last.
        on_iteration(Fit(w.reshape(W.shape), costs, "interrupted"))

    if maxiter == 0:
        return Fit(W, [objective(W)[0]], "no iterations were asked for")
    with all_cores():
        result = minimize(
            flat_objective,
            W.ravel(),
            jac=True,
            method="L-BFGS-B",
            callback=record,
            # Most of the cost is a constant, so the default tolerances would stop too early.
            options={
                "maxiter": maxiter,
                "maxfun": 50 * maxiter,
                "maxcor": HISTORY,
                "ftol": 1e-12,
                "gtol": 0,
            },
        )
    return Fit(result.x.reshape(W.shape), costs, _stop_reason(result, costs))


def _stop_reason(result: OptimizeResult, costs: list[float]) -> str:
    """SciPy calls rounding noise at a minimum ABNORMAL, like a real failure. The gradient tells."""
    if result.status == 1:
        return "reached the iteration limit"
    if np.linalg.norm(result.jac) <= FLAT * abs(costs[0]):
        return "converged: no step lowers the cost by more than rounding error"
    return f"failed: the gradient is still large, but L-BFGS-B gave up ({result.message})"
