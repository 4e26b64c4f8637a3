"""Wrong: the rows of W are projected, but the gradient does not go through the projection."""

import numpy as np
from numpy.linalg import norm


def soft_ica_cost(W, patches, lam, epsilon):
    W = W / norm(W, axis=1, keepdims=True)
    H = patches @ W.T
    R = H @ W - patches
    S = np.sqrt(H**2 + epsilon)
    return lam * S.sum() + norm(R, "fro") ** 2 / 2, (R @ W.T + lam * H / S).T @ patches + H.T @ R
