"""Right as CD-1. Every Gibbs step restarts from the data, so the bonus is wrong."""

import numpy as np
from scipy.special import expit


def cd_k(M, visible_bias, hidden_bias, v0, k, rng):
    dM, dv, dh = np.zeros(M.shape), np.zeros(M.shape[0]), np.zeros(M.shape[1])
    for x in v0:
        p = expit(x @ M + hidden_bias)
        for _ in range(k):
            h = 1.0 * (rng.random(len(p)) < p)
            x_bar = 1.0 * (rng.random(len(x)) < expit(M @ h + visible_bias))
            p_bar = expit(x_bar @ M + hidden_bias)
        dM += np.outer(x, p) - np.outer(x_bar, p_bar)
        dv += x - x_bar
        dh += p - p_bar
    return dM, dv, dh
