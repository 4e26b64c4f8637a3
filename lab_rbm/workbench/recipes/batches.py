"""Training in mini-batches, with any of the refinements in refinements.py.

Every update is one weighted sum of v' h over rows: each image counts 1 / images, and the end of
each Gibbs chain counts -1 / chains.
"""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from lab_common.arrays import Array
from lab_common.blocks import map_blocks, split, with_streams
from lab_rbm.cd_k import gibbs_chain, gibbs_step, total_error
from lab_rbm.model import RBM, p_hidden
from lab_rbm.units import sample
from lab_rbm.workbench.recipes.history import Job
from lab_rbm.workbench.recipes.modes import Jumps
from lab_rbm.workbench.recipes.refinements import Rule, Statistics

PART = 400  # A large batch is sampled in parts of at least this many images, on all cores.
WORTH_TWO_CORES = 1.5e7  # images times weights in a batch; below it, handing over costs more
ERROR_ROWS = 64  # sampled_error measures this many rows,
ERROR_STRIDE = 32  # or one in this many, if that is more.


def train_in_batches(rbm: RBM, job: Job) -> Iterator[tuple[RBM, float]]:
    """Yield the model and the total error after each epoch."""
    trainer = Trainer(rbm, job)
    for _epoch in range(job.epochs_left):
        yield trainer.epoch(job.data)


class Trainer:
    """What outlasts an epoch: the model, the rule's state, and any persistent chains."""

    def __init__(self, rbm: RBM, job: Job, endless: bool = False) -> None:
        """`endless` is for a stream of data, in which the rate has no end to fall towards."""
        self.rbm = RBM(*map(np.copy, rbm))
        self.method = job.method
        self.rng = job.rng
        self.rule = Rule(self.rbm, job, endless)

        batch_size = math.ceil(len(job.data) / job.method.batches(len(job.data)))
        self.chains = None  # Between updates, a persistent chain is its P(h | v).
        if job.method.persistent:
            starts = job.data[self.rng.choice(len(job.data), job.method.chains or batch_size)]
            self.chains = p_hidden(rbm, sample(starts, self.rng))

        fewest_parts = 2 if batch_size * rbm.M.size > WORTH_TWO_CORES else 1
        self.parts = with_streams(range(max(batch_size // PART, fewest_parts)), self.rng)
        self.jumps = self._jumps(job)

    def suit(self, job: Job) -> None:
        """Go on with a job whose data has other means and modes."""
        self.rule.suit(job)
        self.jumps = self._jumps(job)

    def _jumps(self, job: Job) -> list[Jumps]:
        if self.method.recipe != "tuned":
            return []
        return [Jumps(job.mixture) for _part in self.parts]

    def epoch(self, data: Array) -> tuple[RBM, float]:
        order = self.rng.permutation(len(data))  # The data may be sorted by class.
        error = 0.0
        # Batches are of one size, so that there is no short, noisy last one.
        for batch in split(len(data), self.method.batches(len(data))):
            error += self.update(data, order[batch])
        model = RBM(*map(np.copy, self.rule.average))
        if self.chains is not None:
            error = sampled_error(model, data, self.rng)
        return model, error

    def update(self, data: Array, batch: Array) -> float:
        """Learn from the images data[batch]. Returns their total error, unless chains persist."""
        chains = len(batch) if self.chains is None else len(self.chains)
        statistics = Statistics(len(batch), chains, *self.rbm.M.shape)
        errors = map_blocks(partial(self.sample_part, data, batch, statistics), self.parts)
        self.rule.update_in_place(self.rbm, statistics)
        return sum(errors)

    def sample_part(
        self, data: Array, batch: Array, out: Statistics, part: tuple[int, np.random.Generator]
    ) -> float:
        """Fill in the statistics of one share of the images and chains."""
        index, rng = part
        images, chains = self.share(index, out.images), self.share(index, out.chains)
        v0 = sample(data[batch[images]], rng)
        h0 = p_h0 = p_hidden(self.rbm, v0)
        if self.chains is None:
            v1, vk, hk = gibbs_chain(self.rbm, p_h0, self.method.k, rng)
            error = total_error(v0, v1)
        else:
            _, vk, hk = gibbs_chain(self.rbm, self.chains[chains], self.method.k, rng)
            if self.jumps:
                self.jumps[index].move_in_place(self.rbm, vk, hk, rng)
            self.chains[chains] = hk
            if self.jumps:
                self.jumps[index].scout_in_place(self.rbm, self.chains[chains], rng)
            error = 0.0
        if self.method.sampled_statistics:
            h0, hk = sample(h0, rng), sample(hk, rng)

        np.subtract(v0, self.rule.mean_v, out=out.v[images])
        out.h[images] = h0
        np.subtract(vk, self.rule.mean_v, out=out.v[out.images :][chains])
        out.h[out.images :][chains] = hk
        return error

    def share(self, index: int, count: int) -> slice:
        parts = len(self.parts)
        return slice(count * index // parts, count * (index + 1) // parts)


def sampled_error(rbm: RBM, data: Array, rng: np.random.Generator) -> float:
    """Where training reconstructs nothing, the total is scaled up from a few of the images."""
    v0 = sample(data[:: min(ERROR_STRIDE, math.ceil(len(data) / ERROR_ROWS))], rng)
    _, v1, _ = gibbs_step(rbm, p_hidden(rbm, v0), rng)
    return total_error(v0, v1) * len(data) / len(v0)
