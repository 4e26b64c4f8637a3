"""Slow, obvious forms of the maths, as oracles."""

import itertools

import numpy as np
from scipy.special import logsumexp

from lab_rbm.model import RBM


def random_rbm(nvisible, nhidden, rng, scale=1.0):
    shapes = (nvisible, nhidden), nvisible, nhidden
    return RBM(*(scale * rng.standard_normal(shape, dtype=np.float32) for shape in shapes))


def states(units):
    return np.array(list(itertools.product([0.0, 1.0], repeat=units)))


def log_joint(rbm):
    """-E(v, h) for every v (rows) and h (columns)."""
    M, b, c = (p.astype(float) for p in rbm)
    return np.array([[v @ M @ h + v @ b + h @ c for h in states(len(c))] for v in states(len(b))])


def joint(rbm):
    return np.exp(log_joint(rbm) - logsumexp(log_joint(rbm)))


def expected_statistics(rbm, p_v):
    """<v h>, <v> and <h> when v has the distribution p_v over all its states."""
    p = joint(rbm)
    both = p_v[:, None] * p / p.sum(axis=1, keepdims=True)
    V, H = states(len(rbm.visible_bias)), states(len(rbm.hidden_bias))
    return V.T @ both @ H, both.sum(axis=1) @ V, both.sum(axis=0) @ H


def transition(rbm):
    """P(v' | v) of one Gibbs step."""
    p = joint(rbm)
    return (p / p.sum(axis=1, keepdims=True)) @ (p / p.sum(axis=0)).T


def rica_cost(W, patches, lam, epsilon):
    """The handout's formulas, one patch at a time."""
    lengths = np.sqrt((W**2).sum(axis=1) + 1e-5)
    U = W / lengths[:, None]
    cost, grad = 0.0, np.zeros_like(W)
    for x in patches:
        z, r = U @ x, U.T @ U @ x - x
        cost += lam * np.sqrt(z**2 + epsilon).sum() + r @ r / 2
        grad += lam * np.outer(z / np.sqrt(z**2 + epsilon), x) + np.outer(U @ r, x) + np.outer(z, r)
    jacobians = [(np.eye(len(u)) - np.outer(u, u)) / n for u, n in zip(U, lengths, strict=True)]
    return cost, np.array([J @ g for J, g in zip(jacobians, grad, strict=True)])
