"""Right: MATLAB-like columns, global np.random (rng is ignored), mean over images."""

import numpy as np


def rand(m, n):
    return np.random.rand(m, n)  # noqa: NPY002


def cd_k(M, visible_bias, hidden_bias, v0, k, rng):
    numvis, numhid = M.shape
    numcases = v0.shape[0]
    B = np.tile(visible_bias.reshape(-1, 1), (1, numcases))
    C = np.tile(hidden_bias.reshape(-1, 1), (1, numcases))

    data = 1.0 * (rand(numvis, numcases) < v0.T)
    posprobs = 1.0 / (1 + np.exp(-M.T @ data - C))
    negprobs = posprobs
    for _step in range(1, k + 1):
        hidstates = 1.0 * (negprobs > rand(numhid, numcases))
        visprobs = 1.0 / (1 + np.exp(-M @ hidstates - B))
        negdata = 1.0 * (visprobs > rand(numvis, numcases))
        negprobs = 1.0 / (1 + np.exp(-M.T @ negdata - C))

    dM = (data @ posprobs.T - negdata @ negprobs.T) / numcases
    return dM, np.mean(data - negdata, 1), np.mean(posprobs - negprobs, 1)
