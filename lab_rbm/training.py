"""The one training loop, for the handout's full batch and for mini-batches alike."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from lab_common.arrays import Array
from lab_common.blocks import map_ahead, row_blocks, split, streams, sum_blocks
from lab_common.errors import InputError
from lab_rbm.cd_k import Statistics, cd_k
from lab_rbm.model import RBM
from lab_rbm.units import sample
from lab_rbm.updates import UpdateRule

if TYPE_CHECKING:
    from lab_rbm.rbm import Settings

LARGEST_PARAMETER = 1e30  # Beyond this, the next sum of weights could overflow float32.


def train(
    rbm: RBM, images: Array, settings: Settings, rng: np.random.Generator
) -> Iterator[tuple[RBM, float]]:
    """Yield the model and the total error after each epoch. `images` is (n, nvisible), in [0, 1].

    A yielded model is never changed afterwards, so an interrupted run can keep the last one.
    """
    n = len(images)
    batches = split_batches(n, settings.batch_size)
    size = math.ceil(n / len(batches))
    rule = UpdateRule(rbm, images, settings, updates=settings.maxepoch * len(batches))
    block_rngs = streams(rng, count_blocks(size, rbm))
    chains = sample(images[rng.choice(n, size)], rng) if settings.persistent else None

    def statistics(rbm: RBM, batch: Array, block: tuple[slice, np.random.Generator]) -> Statistics:
        rows, rng = block
        # The full batch is binarised afresh here, a block at a time. Mini-batches come binary.
        v0 = sample(batch[rows], rng) if batch is images else batch[rows]
        own_chains = None if chains is None else chains[rows]
        return cd_k(rbm, v0, settings.k, rng, own_chains, settings.sampled_statistics)

    for epoch in range(1, settings.maxepoch + 1):
        total_error = 0.0
        for batch in [images] if len(batches) == 1 else binary_batches(images, batches, rng):
            blocks = list(zip(split(len(batch), len(block_rngs)), block_rngs, strict=False))
            sums = Statistics(*sum_blocks(partial(statistics, rbm, batch), blocks))
            rbm = rule.apply(rbm, sums, len(batch))
            total_error += sums.error
        if not all(np.abs(parameter).max() < LARGEST_PARAMETER for parameter in rbm):
            also = " or --weight-decay" if settings.weight_decay else ""
            raise InputError(f"training overflowed in epoch {epoch}: lower --learning-rate{also}")
        yield rbm, total_error


def split_batches(n: int, batch_size: int | None) -> list[slice]:
    """Batches that differ by one image at most, so that there is no short, noisy last one."""
    return split(n, math.ceil(n / (batch_size or n)))


def binary_batches(
    images: Array, batches: list[slice], rng: np.random.Generator
) -> Iterator[Array]:
    """One epoch's mini-batches, binarised, and shuffled because the data may be sorted by class.

    They are prepared a few at a time on a second core, which small batches would leave idle.
    """
    order = rng.permutation(len(images))

    def prepare(group: slice) -> list[Array]:
        first, last = batches[group.start], batches[group.stop - 1]
        binary = sample(images[order[first.start : last.stop]], rng)
        return np.split(binary, [rows.start - first.start for rows in batches[group][1:]])

    for group in map_ahead(prepare, split(len(batches), math.ceil(len(images) / 500))):
        yield from group


def count_blocks(size: int, rbm: RBM) -> int:
    """Blocks of a batch should fit in a core's cache, yet be worth waking a second thread for."""
    worth_two = size >= 200 or size * rbm.M.size >= 10**7
    return max(len(row_blocks(size, 420)), 2 if worth_two else 1)
