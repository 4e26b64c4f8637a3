"""Right: vectorised, hidden probabilities in the statistics, summed over images."""

from scipy.special import expit


def cd_k(M, visible_bias, hidden_bias, v0, k, rng):
    p0 = expit(v0 @ M + hidden_bias)
    v, p = v0, p0
    for _ in range(k):
        h = (rng.random(p.shape) < p).astype(float)
        v = (rng.random(v0.shape) < expit(h @ M.T + visible_bias)).astype(float)
        p = expit(v @ M + hidden_bias)
    return v0.T @ p0 - v.T @ p, (v0 - v).sum(axis=0), (p0 - p).sum(axis=0)
