"""Wrong: the sign is flipped, reconstruction minus data."""

import numpy as np
from scipy.special import expit


def cd_k(M, visible_bias, hidden_bias, v0, k, rng):
    vk = v0
    for _ in range(k):
        h = rng.binomial(1, expit(vk @ M + hidden_bias))
        vk = rng.binomial(1, expit(h @ M.T + visible_bias))
    p0, pk = expit(v0 @ M + hidden_bias), expit(vk @ M + hidden_bias)
    dM = np.einsum("ni,nj->ij", vk, pk) - np.einsum("ni,nj->ij", v0, p0)
    return dM, np.sum(vk - v0, axis=0), np.sum(pk - p0, axis=0)
