"""The binary RBM: its parameters and distributions.

    E(v, h) = -v M h - v . visible_bias - h . hidden_bias        P(v, h) = exp(-E(v, h)) / Z

Shapes: n images, each a row of `nvisible` pixels, and `nhidden` hidden units.
"""

from typing import NamedTuple

import numpy as np

from lab_common.arrays import Array, column_means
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

    Each mean is drawn towards the overall one, as far as chance alone could explain how the pixels
    differ (empirical Bayes). So a pixel that was never on is rare, but not impossible.
    """
    n, p = len(images), column_means(images.astype(np.float32, copy=False))
    overall = (n * p.sum() + 0.5) / (n * len(p) + 1)
    coin_variance = overall * (1 - overall)
    true_variance = max(p.var() - np.mean(p * (1 - p)) / max(n - 1, 1), coin_variance / n / len(p))
    imagined = max(1, coin_variance / true_variance - 1)  # images, all at the overall mean
    p = (n * p + imagined * overall) / (n + imagined)
    log_odds: Array = np.log(p / (1 - p))
    return log_odds.astype(np.float32)


def initial_rbm(data: Array, nhidden: int, zero_biases: bool, rng: np.random.Generator) -> RBM:
    """Small normal weights. Log-odds visible biases spare the weights learning the mean image."""
    nvisible, log_odds = data.shape[1], pixel_log_odds(data)
    # 0.1, or less where so many units are on that the sum of their weights would saturate.
    scale = max(100, sigmoid(log_odds).sum().item(), nhidden) ** -0.5
    M = scale * rng.standard_normal((nvisible, nhidden), dtype=np.float32)
    return RBM(M, np.zeros_like(log_odds) if zero_biases else log_odds, np.zeros_like(M[0]))


def inverted(rbm: RBM) -> RBM:
    """The same model with 0 and 1 swapped in every pixel: it gives 1 - v the probability of v."""
    return RBM(-rbm.M, -rbm.visible_bias, rbm.hidden_bias + rbm.M.sum(axis=0))
