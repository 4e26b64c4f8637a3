"""The binary RBM: its parameters and distributions.

    E(v, h) = -v M h - v . visible_bias - h . hidden_bias        P(v, h) = exp(-E(v, h)) / Z

Shapes: n images, each a row of `nvisible` pixels, and `nhidden` hidden units.
"""

from typing import NamedTuple

import numpy as np

from lab_common.arrays import Array
from lab_rbm.units import sigmoid


class RBM(NamedTuple):
    M: Array  # (nvisible, nhidden)
    visible_bias: Array  # (nvisible,)
    hidden_bias: Array  # (nhidden,)


def p_hidden(rbm: RBM, v: Array) -> Array:
    """P(h_j = 1 | v) = sigmoid(v M + hidden_bias). (n, nvisible) -> (n, nhidden)."""
    activation = v @ rbm.M
    activation += rbm.hidden_bias
    return sigmoid(activation, out=activation)


def p_visible(rbm: RBM, h: Array) -> Array:
    """P(v_i = 1 | h) = sigmoid(h M' + visible_bias). (n, nhidden) -> (n, nvisible)."""
    activation = h @ rbm.M.T
    activation += rbm.visible_bias
    return sigmoid(activation, out=activation)


def pixel_log_odds(images: Array) -> Array:
    """log(p / (1 - p)) for each pixel's mean p. (n, nvisible) -> (nvisible,).

    One more image on and one more off keep it finite for a pixel that never changes.
    """
    on = images.sum(axis=0, dtype=np.float64)
    log_odds: Array = np.log((on + 1) / (len(images) - on + 1))
    return log_odds.astype(np.float32)


def initial_rbm(data: Array, nhidden: int, zero_biases: bool, rng: np.random.Generator) -> RBM:
    """Small normal weights. Log-odds visible biases spare the weights learning the mean image."""
    nvisible, log_odds = data.shape[1], pixel_log_odds(data)
    # 0.1, or less where so many units are on that the sum of their weights would saturate.
    scale = max(100, sigmoid(log_odds).sum().item(), nhidden) ** -0.5
    M = scale * rng.standard_normal((nvisible, nhidden), dtype=np.float32)
    return RBM(M, np.zeros_like(log_odds) if zero_biases else log_odds, np.zeros_like(M[0]))
