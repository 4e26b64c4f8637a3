"""Wrong: the gradient lacks the decoder term, (Wx)(W'Wx - x)'."""

import numpy as np


def soft_ica_cost(W, patches, lam, epsilon):
    x = patches
    Wx = W @ x
    err = W.T @ Wx - x
    l1 = np.sqrt(Wx**2 + epsilon)
    cost = lam * np.sum(l1) + 0.5 * np.sum(err**2)
    grad = W @ err @ x.T + lam * (Wx / l1) @ x.T
    return cost, grad
