"""Wrong: the biases are left out of the activations."""

import numpy as np


def logistic(x):
    return 1 / (1 + np.exp(-x))


def cd_k(M, visible_bias, hidden_bias, v0, k, rng):
    pos = neg = logistic(np.dot(v0, M))
    for _ in range(k):
        hidden = np.where(rng.uniform(size=neg.shape) < neg, 1.0, 0.0)
        recon = np.where(rng.uniform(size=v0.shape) < logistic(np.dot(hidden, M.T)), 1.0, 0.0)
        neg = logistic(np.dot(recon, M))
    dM = (np.dot(v0.T, pos) - np.dot(recon.T, neg)) / len(v0)
    return dM, (v0 - recon).mean(0), (pos - neg).mean(0)
