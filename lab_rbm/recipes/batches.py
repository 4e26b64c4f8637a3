"""Training in mini-batches, with any of the refinements in refinements.py.

Every update is one weighted sum of v' h over rows: each image counts 1 / images, and the end of
each Gibbs chain counts -1 / chains.
"""

import math
from collections.abc import Iterator

import numpy as np

from lab_common.arrays import Array
from lab_common.running.blocks import map_blocks, split, with_streams
from lab_rbm.cd_k import gibbs_step, total_error
from lab_rbm.model import RBM, p_hidden, p_visible
from lab_rbm.recipes.method import Method
from lab_rbm.recipes.refinements import Rule
from lab_rbm.units import sample


def train_in_batches(
    rbm: RBM, data: Array, method: Method, rng: np.random.Generator
) -> Iterator[tuple[RBM, float]]:
    """Yield the model and the total error after each epoch. `data` is (n, nvisible), in [0, 1]."""
    n, rbm = len(data), RBM(*map(np.copy, rbm))
    batches = split(n, math.ceil(n / (method.batch_size or n)))  # Equal: no short, noisy last one.
    rule = Rule(rbm, data, method, updates=method.maxepoch * len(batches))
    phases = Phases(rbm, data, math.ceil(n / len(batches)), method, rule.mean_v, rng)

    for _epoch in range(method.maxepoch):
        order, error = rng.permutation(n), 0.0  # The data may be sorted by class.
        for batch in batches:
            error += phases.run(rbm, order[batch])
            rule.update_in_place(rbm, phases.v, phases.h, phases.weights)
        error = _sampled_error(rbm, data, rng) if method.persistent else error
        yield RBM(*map(np.copy, rbm)), error


class Phases:
    """The states that an update learns from: a batch's images in the first rows, then the chains.

    v (rows, nvisible) is less mean_v; h (rows, nhidden); weights (rows,).
    """

    def __init__(
        self,
        rbm: RBM,
        data: Array,
        size: int,
        method: Method,
        mean_v: Array,
        rng: np.random.Generator,
    ) -> None:
        self.data, self.size, self.method, self.mean_v = data, size, method, mean_v
        # Between updates, a persistent chain is its P(h | v).
        self.chains = p_hidden(rbm, sample(data[rng.choice(len(data), size)], rng))
        rows = size + len(self.chains)
        self.v, self.h = (np.zeros((rows, units), np.float32) for units in rbm.M.shape)
        self.weights = np.zeros(rows, np.float32)
        worth_two = size * (rbm.M.size + 100 * len(rbm.M)) > 10**7
        self.parts = with_streams(range(max(size // 400, 2 if worth_two else 1)), rng)

    def run(self, rbm: RBM, batch: Array) -> float:
        """Fill v, h and weights for the images data[batch]. Returns CD's total error."""
        persistent, k = self.method.persistent, self.method.k
        nchains = len(self.chains) if persistent else len(batch)
        self.weights[:] = 0
        self.weights[: len(batch)] = 1 / len(batch)
        self.weights[self.size :][:nchains] = -1 / nchains

        def run_part(part: tuple[int, np.random.Generator]) -> float:
            i, rng = part
            images, chains = (
                slice(count * i // len(self.parts), count * (i + 1) // len(self.parts))
                for count in (len(batch), nchains)
            )
            v0 = sample(self.data[batch[images]], rng)
            p_h0 = p_hidden(rbm, v0)
            vk, p_hk = gibbs_step(rbm, self.chains[chains] if persistent else p_h0, rng)
            error = 0 if persistent else total_error(v0, vk)
            for _step in range(k - 1):
                vk, p_hk = gibbs_step(rbm, p_hk, rng)
            self.chains[chains] = p_hk
            for first, rows, v, p_h in (0, images, v0, p_h0), (self.size, chains, vk, p_hk):
                np.subtract(v, self.mean_v, out=self.v[first:][rows])
                self.h[first:][rows] = sample(p_h, rng) if self.method.sampled_statistics else p_h
            return error

        return sum(map_blocks(run_part, self.parts))


def _sampled_error(rbm: RBM, data: Array, rng: np.random.Generator) -> float:
    """Persistent chains reconstruct nothing, so the total is scaled up from a few of the images."""
    v0 = sample(data[:: min(20, math.ceil(len(data) / 100))], rng)
    v1 = sample(p_visible(rbm, sample(p_hidden(rbm, v0), rng)), rng)
    return total_error(v0, v1) * len(data) / len(v0)
