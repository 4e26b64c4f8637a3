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
from lab_rbm.units import sample
from lab_rbm.workbench.recipes.method import Method
from lab_rbm.workbench.recipes.refinements import Rule


def train_in_batches(
    rbm: RBM, data: Array, method: Method, rng: np.random.Generator
) -> Iterator[tuple[RBM, float]]:
    """Yield the model and the total error after each epoch. `data` is (n, nvisible), in [0, 1]."""
    trainer = Trainer(rbm, data, method, rng)
    for _epoch in range(method.epochs_done, method.maxepoch):
        yield trainer.epoch(data)


class Trainer:
    """What outlasts an epoch: the model, the rule's state, and any persistent chains."""

    def __init__(self, rbm: RBM, data: Array, method: Method, rng: np.random.Generator) -> None:
        self.rbm, self.method, self.rng = RBM(*map(np.copy, rbm)), method, rng
        self.rule = Rule(self.rbm, data, method)
        size = math.ceil(len(data) / method.batches(len(data)))
        self.chains = None  # Between updates, a chain is its P(h | v).
        if method.persistent:
            starts = data[rng.choice(len(data), method.chains or size)]
            self.chains = p_hidden(rbm, sample(starts, rng))
        worth_two = size * rbm.M.size > 10**7
        self.parts = with_streams(range(max(size // 400, 2 if worth_two else 1)), rng)

    def epoch(self, data: Array) -> tuple[RBM, float]:
        order, error = self.rng.permutation(len(data)), 0.0  # The data may be sorted by class.
        # Batches are of one size, so that there is no short, noisy last one.
        for batch in split(len(data), self.method.batches(len(data))):
            error += self.update(data, order[batch])
        model = RBM(*map(np.copy, self.rule.average))
        return model, error if self.chains is None else sampled_error(model, data, self.rng)

    def update(self, data: Array, batch: Array) -> float:
        """Learn from the images data[batch]. Returns their total error, unless chains persist."""
        rbm, persistent, n = self.rbm, self.chains, len(batch)
        nchains = n if persistent is None else len(persistent)
        # The images' states fill the first n rows, and the chains' the rest.
        v, h = (np.empty((n + nchains, units), np.float32) for units in rbm.M.shape)

        def run(part: tuple[int, np.random.Generator]) -> float:
            (i, rng), parts = part, len(self.parts)
            images, chains = (slice(c * i // parts, c * (i + 1) // parts) for c in (n, nchains))
            v0 = sample(data[batch[images]], rng)
            p_h0 = p_hidden(rbm, v0)
            vk, p_hk = gibbs_step(rbm, p_h0 if persistent is None else persistent[chains], rng)
            error = total_error(v0, vk) if persistent is None else 0
            for _step in range(self.method.k - 1):
                vk, p_hk = gibbs_step(rbm, p_hk, rng)
            if persistent is not None:
                persistent[chains] = p_hk
            for first, rows, states, p_h in (0, images, v0, p_h0), (n, chains, vk, p_hk):
                np.subtract(states, self.rule.mean_v, out=v[first:][rows])
                h[first:][rows] = sample(p_h, rng) if self.method.sampled_statistics else p_h
            return error

        error = sum(map_blocks(run, self.parts))
        weights = np.array([1 / n, -1 / nchains], np.float32).repeat([n, nchains])
        self.rule.update_in_place(rbm, v, h, weights)
        return error


def sampled_error(rbm: RBM, data: Array, rng: np.random.Generator) -> float:
    """Where training reconstructs nothing, the total is scaled up from a few of the images."""
    v0 = sample(data[:: min(20, math.ceil(len(data) / 100))], rng)
    v1 = sample(p_visible(rbm, sample(p_hidden(rbm, v0), rng)), rng)
    return total_error(v0, v1) * len(data) / len(v0)
