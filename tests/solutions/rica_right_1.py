"""Right: MATLAB-like columns, svd, no centring, rows of W projected to unit length."""

import numpy as np


def zca2(patches, epsilon=1e-4):
    x = patches
    sigma = x @ x.T / x.shape[1]
    U, S, _ = np.linalg.svd(sigma)
    xRot = U.T @ x
    xPCAWhite = np.diag(1.0 / np.sqrt(S + epsilon)) @ xRot
    Z = U @ xPCAWhite
    V = U @ np.diag(1.0 / np.sqrt(S + epsilon)) @ U.T
    return Z, V


def soft_ica_cost(W, patches, lam, epsilon):
    x = patches
    Wold = W
    len_ = np.sqrt(np.sum(Wold**2, 1)).reshape(-1, 1)
    W = Wold / len_

    err = W.T @ W @ x - x
    l1 = np.sqrt((W @ x) ** 2 + epsilon)
    cost = lam * np.sum(l1) + 0.5 * np.sum(err**2)

    Wgrad = W @ err @ x.T + (W @ x) @ err.T + lam * ((W @ x) / l1) @ x.T
    grad = Wgrad / len_ - Wold * np.sum(Wgrad * Wold, 1).reshape(-1, 1) / len_**3
    return cost, grad
