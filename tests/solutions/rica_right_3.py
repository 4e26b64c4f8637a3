"""Right: rows, a Python loop per patch, scipy sqrtm, a projection Jacobian per filter."""

import math

import numpy as np
from scipy import linalg


def zca2(patches, epsilon=1e-4):
    n, d = patches.shape
    sigma = np.zeros((d, d))
    for p in patches:
        sigma += np.outer(p, p) / n
    whitening = linalg.inv(linalg.sqrtm(sigma + epsilon * np.eye(d)).real)
    return np.array([whitening.dot(p) for p in patches]), whitening


def soft_ica_cost(W, patches, lam, epsilon):
    lengths = [math.sqrt(w.dot(w)) for w in W]
    unit = np.array([W[j] / lengths[j] for j in range(len(W))])
    cost = 0.0
    grad = np.zeros(W.shape)
    for x in patches:
        a = unit.dot(x)
        r = unit.T.dot(a) - x
        cost += 0.5 * r.dot(r)
        for j in range(len(W)):
            s = math.sqrt(a[j] * a[j] + epsilon)
            cost += lam * s
            grad[j] += a[j] * r + (unit[j].dot(r) + lam * a[j] / s) * x
    for j in range(len(W)):
        jacobian = (np.eye(W.shape[1]) - np.outer(unit[j], unit[j])) / lengths[j]
        grad[j] = jacobian.dot(grad[j])
    return cost, grad
