"""Maximum likelihood with no sampling: the exact gradient of a small RBM, given to L-BFGS."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import softmax

from lab_common.arrays import Array, column_means
from lab_common.blocks import map_blocks, row_blocks, sum_blocks
from lab_common.errors import InputError
from lab_rbm.model import RBM
from lab_rbm.units import sample_independently, sigmoid
from lab_rbm.workbench.evaluation.likelihood import hidden_states
from lab_rbm.workbench.models.log_sums import softplus
from lab_rbm.workbench.recipes.batches import sampled_error
from lab_rbm.workbench.recipes.history import Job

# A short history makes iterations cheaper and no more numerous. SciPy's tolerances stop too early.
LBFGS_OPTIONS = {"maxcor": 6, "ftol": 1e-12, "gtol": 0}


def maximise_likelihood(
    rbm: RBM, job: Job, iterations: int, record: Callable[[RBM, float], None] | None = None
) -> RBM:
    """Calls record(model, total error) after each iteration, and returns the last model.

    Grey pixels are sampled once, because L-BFGS needs the same cost every time.
    """
    from scipy.optimize import minimize  # Slow to import, and only this recipe needs it.

    if iterations == 0:  # SciPy would take one.
        return rbm
    v = sample_independently(job.data, job.rng)
    mean_v = column_means(v).astype(np.float32)
    start = centred(rbm, mean_v)

    def cost(theta: Array) -> tuple[float, Array]:
        value, grad = exact_cost(theta.reshape(start.shape), v, mean_v, job.method.weight_decay)
        if not (np.isfinite(value) and np.isfinite(grad).all()):
            raise InputError("the cost overflowed: lower --weight-decay")
        return value, grad.ravel().astype(np.float64)

    def model(theta: Array) -> RBM:
        return uncentred(theta.reshape(start.shape).astype(np.float32), mean_v)

    def callback(theta: Array) -> None:
        if record:
            latest = model(theta)
            record(latest, sampled_error(latest, v, job.rng))

    options = {"maxiter": iterations, "maxfun": 50 * iterations, **LBFGS_OPTIONS}
    result = minimize(
        cost, start.ravel(), jac=True, method="L-BFGS-B", callback=callback, options=options
    )
    return model(result.x)


def centred(rbm: RBM, mean_v: Array) -> Array:
    """The model as one matrix theta: the inverse of `uncentred`."""
    b = rbm.visible_bias + rbm.M.sum(axis=1) / 2
    c = rbm.hidden_bias + mean_v @ rbm.M
    return np.block([[rbm.M, b[:, None]], [c, 0]])


def uncentred(theta: Array, mean_v: Array) -> RBM:
    """theta = [[M, b], [c, 0]] is the model written in v - mean_v and h - 1/2, which L-BFGS finds
    much easier. This is the same model in v and h.
    """
    M, b, c = np.ascontiguousarray(theta[:-1, :-1]), theta[:-1, -1], theta[-1, :-1]
    return RBM(M, b - M.sum(axis=1) / 2, c - mean_v @ M)


def exact_cost(theta: Array, v: Array, mean_v: Array, weight_decay: float) -> tuple[float, Array]:
    """-mean log P(v) + weight_decay |M|^2 / 2 for binary v (n, nvisible), and its gradient."""
    rbm = uncentred(theta.astype(v.dtype), mean_v)
    log_p_star, data_vh, data_h = _data_means(rbm, v, mean_v)
    log_z, model_vh, model_v, model_h = _model_means(rbm)

    grad_b, grad_c = model_v - mean_v, model_h - data_h
    grad_M = model_vh - data_vh - grad_b[:, None] / 2 - np.outer(mean_v, grad_c)
    M = theta[:-1, :-1]
    cost = log_z - log_p_star + weight_decay * np.sum(M * M) / 2
    return float(cost), np.block([[grad_M + weight_decay * M, grad_b[:, None]], [grad_c, 0]])


def _data_means(rbm: RBM, v: Array, mean_v: Array) -> tuple[float, Array, Array]:
    """The means of log P*(v), v' h and h over the images."""

    def sums(rows: slice) -> tuple[Any, ...]:
        activation = v[rows] @ rbm.M + rbm.hidden_bias
        p_h = sigmoid(activation)
        return softplus(activation).sum(dtype=np.float64), v[rows].T @ p_h, p_h.sum(axis=0)

    hidden_part, vh, h = (total / len(v) for total in sum_blocks(sums, row_blocks(*v.shape)))
    return hidden_part + mean_v.astype(np.float64) @ rbm.visible_bias, vh, h


def _model_means(rbm: RBM) -> list[Any]:
    """log Z, and the means of v' h, v and h under the model: sums over every hidden state."""
    nvisible, nhidden = rbm.M.shape

    def means(states: slice) -> tuple[Any, ...]:
        h = hidden_states(states, nhidden).astype(rbm.M.dtype)
        activation = h @ rbm.M.T + rbm.visible_bias
        log_p_star = h @ rbm.hidden_bias + softplus(activation).sum(axis=1).astype(np.float64)
        p = softmax(log_p_star).astype(h.dtype)
        p[p < 1e-20] = 0  # Subnormal numbers are slow.
        p_v = sigmoid(activation)
        return np.logaddexp.reduce(log_p_star), p_v.T @ (p[:, None] * h), p @ p_v, p @ h

    blocks = row_blocks(2**nhidden, max(nvisible, nhidden))
    log_zs, *parts = zip(*map_blocks(means, blocks), strict=True)
    return [np.logaddexp.reduce(log_zs), *(np.tensordot(softmax(log_zs), p, 1) for p in parts)]
