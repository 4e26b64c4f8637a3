"""Wrong: hidden probabilities, not binary samples, drive the chain."""

from scipy.special import expit as sigm


def cd_k(M, visible_bias, hidden_bias, v0, k, rng):
    b, c = visible_bias[:, None], hidden_bias[:, None]
    V0 = v0.T
    H0 = H = sigm(M.T @ V0 + c)
    for _ in range(k):
        V = 1.0 * (sigm(M @ H + b) > rng.random(V0.shape))
        H = sigm(M.T @ V + c)
    return V0 @ H0.T - V @ H.T, (V0 - V).sum(1), (H0 - H).sum(1)
