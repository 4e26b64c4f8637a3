"""Contrastive divergence. A row is an image, p_ marks probabilities, and v and h are samples."""

import math
from typing import Any

import numpy as np
from numpy.random import SFC64, Generator

from lab_rbm.model import RBM, p_hidden, p_visible
from lab_rbm.units import Array, column_sums, sample

BLOCK = 640  # The most images in a block. So few stay in the processor's cache.


def cd_k(rbm: RBM, block: Array, k: int, rng: Generator) -> tuple[RBM, float]:
    """delta_M = sum_n <v_i h_j>_0 - <v_i h_j>_k, the same for the biases, and the total error.
    All are sums, not means, because `block` (n, nvisible) is only some of the images."""
    v0 = sample(block, rng)
    p_h0 = p_hidden(rbm, v0)
    v1, vk, p_hk = gibbs_chain(rbm, p_h0, k, rng)

    # Probabilities, not samples: same mean, less variance.
    delta_M = v0.T @ p_h0 - vk.T @ p_hk
    delta_visible = column_sums(v0) - column_sums(vk)
    delta_hidden = column_sums(p_h0 - p_hk)
    return RBM(delta_M, delta_visible, delta_hidden), total_error(v0, v1)


def gibbs_chain(rbm: RBM, p_h0: Array, k: int, rng: Generator) -> tuple[Array, Array, Array]:
    """k steps from P(h | v0). Returns the first reconstruction v1, the last vk, and P(h | vk)."""
    _, v1, p_hk = gibbs_step(rbm, p_h0, rng)
    vk = v1
    for _step in range(k - 1):
        _, vk, p_hk = gibbs_step(rbm, p_hk, rng)
    return v1, vk, p_hk


def gibbs_step(rbm: RBM, p_h: Array, rng: Generator, sample: Any = sample) -> tuple[Array, ...]:
    """Down and up again: from P(h | v), the reconstruction's P(v' | h), v' and P(h | v')."""
    h = sample(p_h, rng)
    p_v = p_visible(rbm, h)
    v = sample(p_v, rng)
    return p_v, v, p_hidden(rbm, v)


def total_error(v0: Array, v1: Array) -> float:
    """Each image's mean |v0 - v1| over its pixels, summed over the images."""
    difference = v0 - v1
    pixel_totals = column_sums(np.abs(difference, out=difference))
    return float(pixel_totals.sum(dtype=np.float64) / len(pixel_totals))


def sum_over_images(
    cd_k: Any, rbm: RBM, data: Array, k: int, rng: Generator, mapper: Any = map
) -> tuple[RBM, float]:
    """cd_k on each block of the images, added up. `mapper` is map, or one that uses all cores."""
    count = 1 if len(data) <= 100 else 2 * math.ceil(len(data) / BLOCK / 2)  # even, for two cores
    blocks = np.array_split(data, count)
    seeds = rng.integers(2**63, size=count)  # One each, so that their order changes nothing.
    results = mapper(lambda i: cd_k(rbm, blocks[i], k, Generator(SFC64(seeds[i]))), range(count))
    delta, error = next(results)
    for block_delta, block_error in results:
        for total, part in zip(delta, block_delta, strict=True):
            total += part
        error += block_error
    return delta, error
