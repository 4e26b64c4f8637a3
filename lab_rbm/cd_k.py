"""Contrastive divergence: the handout's steps, for a block of images at a time.

Names that start with p_ are probabilities; v and h are sampled zeros and ones.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lab_common.arrays import Array
from lab_rbm.model import RBM, p_hidden, p_visible
from lab_rbm.units import sample


class Statistics(NamedTuple):
    """Sums over images. The first three are data minus reconstruction, <.>_0 - <.>_k."""

    delta_M: Array  # (nvisible, nhidden)
    delta_visible: Array  # (nvisible,)
    delta_hidden: Array  # (nhidden,)
    hidden_activity: Array  # (nhidden,) <h>_0 alone, for the centred gradient
    error: float  # of each image's mean |v0 - v1|


def gibbs_step(
    rbm: RBM,
    v: Array,
    rng: np.random.Generator,
    sample: Callable[[Array, np.random.Generator], Array] = sample,
) -> tuple[Array, Array, Array, Array]:
    """Up to the hidden units and down again. Returns p_h, h, p_v and the new v, a row per image."""
    p_h = p_hidden(rbm, v)
    h = sample(p_h, rng)
    p_v = p_visible(rbm, h)
    return p_h, h, p_v, sample(p_v, rng)


def cd_k(
    rbm: RBM,
    v0: Array,
    k: int,
    rng: np.random.Generator,
    chains: Array | None = None,
    sampled_statistics: bool = False,
) -> Statistics:
    """sum_n <v_i h_j>_0 - <v_i h_j>_k for the binary images v0 (n, nvisible).

    With `chains` (n, nvisible) this is persistent CD: the k steps go on from there instead of
    from the images, and `chains` is overwritten with where they end.
    """
    p_h0, h0, _, v1 = gibbs_step(rbm, v0, rng)

    vk, steps_left = (v1, k - 1) if chains is None else (chains, k)
    for _step in range(steps_left):
        *_, vk = gibbs_step(rbm, vk, rng)
    p_hk = p_hidden(rbm, vk)
    if chains is not None:
        chains[:] = vk

    # Probabilities, not samples: same mean, less variance. Samples are there to compare.
    first, last = (h0, sample(p_hk, rng)) if sampled_statistics else (p_h0, p_hk)
    delta_M = v0.T @ first
    delta_M -= vk.T @ last
    return Statistics(
        delta_M,
        delta_visible=column_sums(v0) - column_sums(vk),
        delta_hidden=column_sums(first - last),
        hidden_activity=column_sums(first),
        error=np.count_nonzero(v0 != v1) / v0.shape[1],
    )


def column_sums(x: Array) -> Array:
    """x.sum(axis=0) as a matrix product, which is faster, above all for a few columns."""
    return np.ones(len(x), x.dtype) @ x
