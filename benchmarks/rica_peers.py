"""RICA's peers, and our own call in the same form. All use float32 and strong-Wolfe L-BFGS.

Each takes patches, a start and an iteration limit, calls `note` with the cost at every
evaluation, and returns the number of iterations that it made.
"""

from collections.abc import Callable

import numpy as np
import torch
from scipy.optimize import minimize

from lab_common.arrays import Array
from lab_common.blocks import all_cores
from lab_rica import run_soft_ica as lab
from lab_rica.workbench.fitting.costs import Variant, build_cost
from lab_rica.workbench.fitting.optimising import minimise

LAM, EPSILON = lab.lam, lab.epsilon

Note = Callable[[float], None]


def ours(X: Array, start: Array, maxiter: int, note: Note) -> int:
    def noted(W: Array) -> tuple[float, Array]:
        value, grad = cost(W)
        note(value)
        return value, grad

    with all_cores():
        cost = build_cost(X, start, LAM, EPSILON, Variant())
        return minimise(noted, start, maxiter).iterations


def torch_autograd(X: Array, start: Array, maxiter: int, note: Note) -> int:
    """A history of 10, like SciPy's, is faster here than torch's default of 100."""
    x = torch.from_numpy(X)
    W = torch.tensor(start, dtype=torch.float32, requires_grad=True)
    optimiser = torch.optim.LBFGS(
        [W], max_iter=maxiter, max_eval=50 * maxiter, history_size=10, line_search_fn="strong_wolfe"
    )

    def closure() -> torch.Tensor:
        optimiser.zero_grad()
        unit = W / (W.square().sum(dim=1, keepdim=True) + 1e-5).sqrt()
        z = x @ unit.T
        error = torch.nn.functional.mse_loss(z @ unit, x, reduction="sum")
        cost = LAM * (z.square() + EPSILON).sqrt().sum() + error / 2
        cost.backward()
        note(cost.item())
        return cost

    optimiser.step(closure)
    return int(optimiser.state[W]["n_iter"])


def textbook_numpy(X: Array, start: Array, maxiter: int, note: Note) -> int:
    """The handout's formulas on the whole matrix of patches, as a good student would write them."""

    def objective(w: Array) -> tuple[float, Array]:
        W = w.reshape(start.shape).astype(np.float32)
        lengths = np.sqrt((W**2).sum(axis=1, keepdims=True) + 1e-5)
        W /= lengths
        z = X @ W.T
        r = z @ W - X
        smooth = np.sqrt(z**2 + EPSILON)
        cost = LAM * float(smooth.sum()) + float((r**2).sum()) / 2
        grad = LAM * (z / smooth).T @ X + (r @ W.T).T @ X + z.T @ r
        grad = (grad - (grad * W).sum(axis=1, keepdims=True) * W) / lengths
        note(cost)
        return cost, grad.ravel().astype(np.float64)

    options = {"maxiter": maxiter, "ftol": 1e-12}
    return int(minimize(objective, start.ravel(), jac=True, method="L-BFGS-B", options=options).nit)
