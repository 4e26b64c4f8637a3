"""Contrastive divergence, step by step as in the handout.

Names that start with p_ are probabilities; v and h are sampled zeros and ones. A row is an image.
"""

import numpy as np

from lab_common.arrays import Array, column_sums
from lab_rbm.in_blocks import summed_over_blocks
from lab_rbm.model import RBM, p_hidden, p_visible
from lab_rbm.units import sample


@summed_over_blocks
def cd_k(rbm: RBM, data: Array, k: int, rng: np.random.Generator) -> tuple[RBM, float]:
    """delta_M = sum_n <v_i h_j>_0 - <v_i h_j>_k, the same for the biases, and the total error.

    `data` is (n, nvisible), in [0, 1]. The three deltas have the shapes of the parameters.
    """
    v0 = sample(data, rng)
    p_h0 = p_hidden(rbm, v0)

    vk, p_hk = gibbs_step(rbm, p_h0, rng)
    error = total_error(v0, vk)  # Always after one step, so that it compares across k.
    for _step in range(k - 1):
        vk, p_hk = gibbs_step(rbm, p_hk, rng)

    # Probabilities, not samples: same mean, less variance.
    delta_M = v0.T @ p_h0 - vk.T @ p_hk
    delta_visible = column_sums(v0) - column_sums(vk)
    delta_hidden = column_sums(p_h0 - p_hk)
    return RBM(delta_M, delta_visible, delta_hidden), error


def gibbs_step(rbm: RBM, p_h: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Down and up again: from P(h | v), the reconstruction v' and P(h | v')."""
    h = sample(p_h, rng)
    v = sample(p_visible(rbm, h), rng)
    return v, p_hidden(rbm, v)


def total_error(v0: Array, v1: Array) -> float:
    """Each image's mean |v0 - v1| over its pixels, summed over the images."""
    return float(np.count_nonzero(v0 != v1) / v0.shape[1])
