"""Right: a Python loop per image, binomial draws, hidden samples in the statistics, summed."""

import numpy as np


def sigmoid(a):
    return 0.5 * (1 + np.tanh(a / 2))


def cd_k(M, visible_bias, hidden_bias, v0, k, rng):
    dM = np.zeros(M.shape)
    db = np.zeros(len(visible_bias))
    dc = np.zeros(len(hidden_bias))
    for image in v0:
        vs = [image]
        hs = [rng.binomial(1, sigmoid(image.dot(M) + hidden_bias))]
        while len(vs) <= k:
            vs.append(rng.binomial(1, sigmoid(M.dot(hs[-1]) + visible_bias)))
            hs.append(rng.binomial(1, sigmoid(vs[-1].dot(M) + hidden_bias)))
        dM += np.outer(vs[0], hs[0]) - np.outer(vs[k], hs[k])
        db += vs[0] - vs[k]
        dc += hs[0] - hs[k]
    return dM, db, dc
