"""Maximum likelihood with no sampling: the exact gradient of a small RBM, given to L-BFGS."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import softmax

from lab_common.arrays import Array, column_means
from lab_common.lbfgs import Fit, lbfgs
from lab_common.running.blocks import map_blocks, row_blocks, sum_blocks
from lab_rbm.model import RBM
from lab_rbm.units import sample_independently, sigmoid, softplus
from lab_rbm.workbench.evaluation.likelihood import hidden_states
from lab_rbm.workbench.recipes.batches import sampled_error
from lab_rbm.workbench.recipes.method import Method


def maximise_likelihood(
    rbm: RBM,
    data: Array,
    method: Method,
    rng: np.random.Generator,
    record: Callable[[RBM, float], None],
) -> None:
    """Grey pixels are sampled once, because L-BFGS needs the same cost every time."""
    v = sample_independently(data, rng)
    mean_v = column_means(v).astype(np.float32)

    def watch(fit: Fit) -> None:
        if len(fit.costs) > 1:
            latest = uncentred(fit.W.astype(np.float32), mean_v)
            record(latest, sampled_error(latest, v, rng))

    theta = np.block(
        [
            [rbm.M, (rbm.visible_bias + rbm.M.sum(axis=1) / 2)[:, None]],
            [rbm.hidden_bias + mean_v @ rbm.M, 0],
        ]
    )
    iterations = method.maxepoch - method.epochs_done
    lbfgs(lambda theta: exact_cost(theta, v, mean_v, method.weight_decay), theta, iterations, watch)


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

    hidden_part, vh, h = (total / len(v) for total in sum_blocks(sums, row_blocks(len(v), 420)))
    return hidden_part + mean_v.astype(np.float64) @ rbm.visible_bias, vh, h


def _model_means(rbm: RBM) -> list[Any]:
    """log Z, and the means of v' h, v and h under the model: sums over every hidden state."""

    def means(states: slice) -> tuple[Any, ...]:
        h = hidden_states(states, len(rbm.hidden_bias)).astype(rbm.M.dtype)
        activation = h @ rbm.M.T + rbm.visible_bias
        log_p_star = h @ rbm.hidden_bias + softplus(activation).sum(axis=1).astype(np.float64)
        p = softmax(log_p_star).astype(h.dtype)
        p[p < 1e-20] = 0  # Subnormal numbers are slow.
        p_v = sigmoid(activation, out=activation)
        return np.logaddexp.reduce(log_p_star), p_v.T @ (p[:, None] * h), p @ p_v, p @ h

    log_zs, *parts = zip(
        *map_blocks(means, row_blocks(2 ** len(rbm.hidden_bias), 256)), strict=True
    )
    return [np.logaddexp.reduce(log_zs), *(np.tensordot(softmax(log_zs), p, 1) for p in parts)]
