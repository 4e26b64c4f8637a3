"""A softmax classifier with an L2 penalty, fitted by L-BFGS."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from lab_common.arrays import Array
from lab_common.blocks import row_blocks, sum_blocks
from lab_rica.workbench.fitting.optimising import minimise

MAXITER = 300


class Softmax(NamedTuple):
    weights: Array  # (features, classes)
    bias: Array  # (classes,)
    classes: Array

    def predict(self, x: Array) -> Array:
        labels: Array = self.classes[np.argmax(x @ self.weights + self.bias, axis=1)]
        return labels


def softmax_cost(theta: Array, x: Array, one_hot: Array, l2: float) -> tuple[float, Array]:
    """-sum log P(class | x) + l2 |weights|^2 / 2. theta is the weights over the biases."""
    weights, bias = theta[:-1].astype(x.dtype), theta[-1].astype(x.dtype)

    def block(rows: slice) -> tuple[float, Array, Array]:
        log_p = log_softmax(x[rows] @ weights + bias, axis=1)
        error = np.exp(log_p) - one_hot[rows]
        return -float(np.sum(log_p * one_hot[rows])), error.T @ x[rows], error.sum(axis=0)

    cost, weights_grad, bias_grad = sum_blocks(block, row_blocks(len(x), x.shape[1], weights.size))
    cost += l2 * np.sum(theta[:-1] ** 2) / 2
    return cost, np.vstack([weights_grad.T + l2 * theta[:-1], bias_grad])


def fit_softmax(x: Array, labels: Array, l2: float) -> Softmax:
    """Fit to features x (n, features). They are centred and scaled to a mean squared length of 1,
    so that one `l2` means the same for any kind of feature.
    """
    classes, index = np.unique(labels, return_inverse=True)
    one_hot = np.eye(len(classes), dtype=x.dtype)[index]
    mean = x.mean(axis=0)
    x = x - mean
    scale = float(np.sqrt(np.einsum("ij,ij->i", x, x).mean())) or 1.0
    x /= scale
    cost = partial(softmax_cost, x=x, one_hot=one_hot, l2=l2)
    start = np.zeros((x.shape[1] + 1, len(classes)))
    theta = minimise(cost, start, MAXITER, ftol=1e-5).W.astype(x.dtype)
    weights = theta[:-1] / scale
    return Softmax(weights, theta[-1] - mean @ weights, classes)
