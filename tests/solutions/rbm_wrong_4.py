"""Wrong: k is off by one, so the chain runs k + 1 steps."""

import numpy as np
from scipy.special import expit


def sample(p):
    return (np.random.random(p.shape) < p).astype(float)  # noqa: NPY002


def cd_k(M, visible_bias, hidden_bias, v0, k, rng):
    ph0 = expit(v0 @ M + hidden_bias)
    v = sample(expit(sample(ph0) @ M.T + visible_bias))
    for _ in range(k):
        h = sample(expit(v @ M + hidden_bias))
        v = sample(expit(h @ M.T + visible_bias))
    phk = expit(v @ M + hidden_bias)
    return v0.T @ ph0 - v.T @ phk, v0.sum(0) - v.sum(0), ph0.sum(0) - phk.sum(0)
