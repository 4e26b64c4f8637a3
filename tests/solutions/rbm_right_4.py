"""Right: a helper class, float32, einsum, sampling by logistic noise, recursion, summed."""

import numpy as np
from scipy.special import expit


class Machine:
    def __init__(self, weights, b, c, rng):
        self.weights, self.b, self.c = (np.asarray(a, np.float32) for a in (weights, b, c))
        self.rng = rng

    def up(self, v):
        return np.einsum("ni,ij->nj", v, self.weights) + self.c

    def down(self, h):
        return np.einsum("nj,ij->ni", h, self.weights) + self.b

    def fire(self, logits):
        return (logits > self.rng.logistic(size=logits.shape)).astype(np.float32)

    def gibbs(self, v, steps):
        if steps == 0:
            return v
        return self.gibbs(self.fire(self.down(self.fire(self.up(v)))), steps - 1)

    def statistics(self, v):
        p = expit(self.up(v))
        return np.einsum("ni,nj->ij", v, p), v.sum(0), p.sum(0)


def cd_k(M, visible_bias, hidden_bias, v0, k, rng):
    machine = Machine(M, visible_bias, hidden_bias, rng)
    data = np.asarray(v0, np.float32)
    wake = machine.statistics(data)
    dream = machine.statistics(machine.gibbs(data, k))
    return tuple(a - b for a, b in zip(wake, dream, strict=True))
