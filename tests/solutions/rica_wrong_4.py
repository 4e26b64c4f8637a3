"""Wrong: the L1 slope is sign(Wx) although the cost uses sqrt((Wx)^2 + epsilon)."""

import numpy as np


def soft_ica_cost(W, patches, lam, epsilon):
    cost, grad = 0.0, np.zeros(W.shape)
    for i in range(patches.shape[1]):
        x = patches[:, i]
        z = W @ x
        e = W.T @ z - x
        cost += lam * sum(np.sqrt(z**2 + epsilon)) + e @ e / 2
        grad += np.outer(W @ e, x) + np.outer(z, e) + lam * np.outer(np.sign(z), x)
    return cost, grad
