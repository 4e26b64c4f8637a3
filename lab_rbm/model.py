"""The binary RBM, in which P(v, h) = exp(v M h + v . visible_bias + h . hidden_bias) / Z."""

from typing import NamedTuple

import numpy as np

from lab_rbm.units import Array, column_sums, sigmoid


class RBM(NamedTuple):
    M: Array  # (nvisible, nhidden)
    visible_bias: Array  # (nvisible,)
    hidden_bias: Array  # (nhidden,)


def p_hidden(rbm: RBM, v: Array) -> Array:
    """P(h_j = 1 | v) for n images. (n, nvisible) -> (n, nhidden)."""
    activation = v @ rbm.M
    activation += rbm.hidden_bias
    return sigmoid(activation)


def p_visible(rbm: RBM, h: Array) -> Array:
    """P(v_i = 1 | h). (n, nhidden) -> (n, nvisible)."""
    activation = h @ rbm.M.T
    activation += rbm.visible_bias
    return sigmoid(activation)


def initial_rbm(data: Array, nhidden: int, zero_biases: bool, rng: np.random.Generator) -> RBM:
    """Small normal weights. Log-odds visible biases spare the weights learning the mean image."""
    log_odds = pixel_log_odds(data)
    # 0.1, or less where so many units are on that the sum of their weights would saturate.
    scale = max(100, sigmoid(log_odds).sum().item(), nhidden) ** -0.5
    M = scale * rng.standard_normal((data.shape[1], nhidden), dtype=np.float32)
    return RBM(M, np.zeros_like(log_odds) if zero_biases else log_odds, np.zeros_like(M[0]))


def pixel_log_odds(images: Array) -> Array:
    """log(p / (1 - p)) for each pixel's mean p. So that none is impossible, each mean is drawn
    towards the overall one, as far as chance could explain how they differ (empirical Bayes)."""
    n = len(images)
    p = column_sums(images.astype(np.float32, copy=False)).astype(np.float64) / n
    overall = (n * p.sum() + 0.5) / (n * len(p) + 1)
    coin_variance = overall * (1 - overall)
    true_variance = max(p.var() - np.mean(p * (1 - p)) / max(n - 1, 1), coin_variance / n / len(p))
    imagined = max(1, coin_variance / true_variance - 1)  # images, all at the overall mean
    p = (n * p + imagined * overall) / (n + imagined)
    return np.asarray(np.log(p / (1 - p)), dtype=np.float32)


def stable_rate(mean_image: Array, nhidden: int) -> float:
    """0.3, or less where a step would move the units' inputs too far: a pixel's input moves in
    proportion to nhidden, and a hidden unit's in proportion to |mean image|^2."""
    return float(f"{min(0.3, 50 / nhidden, 40 / max(np.sum(mean_image**2), 1)):.2g}")
