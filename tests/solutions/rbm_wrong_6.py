"""Wrong: units are sampled against normal noise (randn) instead of uniform noise (rand)."""

import numpy as np
from scipy.special import expit


class Layer:
    def __init__(self, weights, bias):
        self.weights, self.bias = weights, bias

    def prob(self, x):
        return expit(x @ self.weights + self.bias)

    def sample(self, x, rng):
        p = self.prob(x)
        return (p > rng.standard_normal(p.shape)).astype(np.float32)


def cd_k(M, visible_bias, hidden_bias, v0, k, rng):
    hidden, visible = Layer(M, hidden_bias), Layer(M.T, visible_bias)
    v = v0
    for _ in range(k):
        v = visible.sample(hidden.sample(v, rng), rng)
    p0, pk = hidden.prob(v0), hidden.prob(v)
    return v0.T @ p0 - v.T @ pk, (v0 - v).sum(axis=0), (p0 - pk).sum(axis=0)
