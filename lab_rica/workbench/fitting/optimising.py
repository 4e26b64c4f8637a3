"""The lab's call of L-BFGS, with a record of its costs and an event for each iteration."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lab_common.arrays import Array
from lab_common.blocks import all_cores
from lab_common.errors import InputError
from lab_common.running.training_log import Event, Started, Step, ignore
from lab_rica import run_soft_ica as lab
from lab_rica.check_gradient import Cost


class Fit(NamedTuple):
    W: Array
    costs: Array  # At the start, then after each iteration.
    stop_reason: str = "interrupted"

    @property
    def iterations(self) -> int:
        return len(self.costs) - 1


def minimise(
    cost: Cost,
    W: Array,
    maxiter: int,
    report: Callable[[Event[Fit]], object] = ignore,
    ftol: float = lab.FTOL,
) -> Fit:
    """Minimise from W, until an iteration gains less than `ftol` of the cost."""
    costs = np.empty(maxiter + 1)
    fit: Fit | None = None

    def checked_cost(point: Array) -> tuple[float, Array]:
        nonlocal fit
        value, grad = cost(point)
        if not (np.isfinite(value) and np.isfinite(grad).all()):
            raise InputError("the cost overflowed: lower the weight of its penalty")
        if fit is None:  # The first evaluation is of the start.
            costs[0] = value
            fit = Fit(W, costs[:1])
            report(Started(fit))
        return value, grad

    def record(point: Array, value: float) -> None:
        nonlocal fit
        assert fit is not None
        number = fit.iterations + 1
        costs[number] = value
        fit = Fit(point, costs[: number + 1])
        report(Step(fit, number, value))

    with all_cores():
        if maxiter == 0:  # SciPy would take one iteration.
            checked_cost(W)
            reason = "no iterations were asked for"
        else:
            reason = lab.train(checked_cost, W, maxiter, record, ftol)
    assert fit is not None
    return fit._replace(stop_reason=reason)
