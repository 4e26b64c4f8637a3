"""Exact likelihood: log P(v) = log P*(v) - log Z, with Z summed over every state of one layer."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lab_common.arrays import Array
from lab_common.blocks import all_cores, map_blocks, row_blocks
from lab_rbm.model import RBM
from lab_rbm.workbench.models.log_sums import log_sum_exp, softplus
from lab_rbm.workbench.models.mixture import Mixture

MAX_EXACT_UNITS = 20  # in the smaller layer
QUICK_EXACT_UNITS = 16  # Up to here enumeration is quick enough for every run.
SCORING_SEED = 2008  # Fixed, so that every model is scored on the same binary images.
STRETCHES = 250_007  # of random numbers. A prime, so that the hash reaches them all.

Precision = type[np.floating[Any]]


def binarise_for_scoring(images: Array) -> Array:
    """One fixed binary sample of each image, as uint8. Binary images stay as they are.

    A hash of an image's own pixels picks its stretch of one long sequence of random numbers. So
    images get different numbers, but an image gets the same ones in any company.
    """
    nvisible = images.shape[1]
    rng = np.random.default_rng(SCORING_SEED)
    stretches = sliding_window_view(rng.random(STRETCHES + nvisible, np.float32), nvisible)
    multipliers = rng.integers(STRETCHES, size=nvisible)
    binary = np.empty(images.shape, np.uint8)
    for rows in row_blocks(*images.shape):
        levels = np.rint(images[rows] * np.float32(255)).astype(np.int64)
        binary[rows] = stretches[levels @ multipliers % STRETCHES] < images[rows]
    return binary


def sum_out(states: Array, own_bias: Array, weights: Array, other_bias: Array) -> Array:
    """log sum exp(-E) over the other layer: s . own_bias + sum softplus(s weights + other_bias)."""
    states = states.astype(weights.dtype)
    activation = states @ weights
    activation += other_bias
    log_p: Array = states @ own_bias + softplus(activation).sum(axis=1)
    return log_p


def log_p_star(rbm: RBM, v: Array) -> Array:
    """Unnormalised log-probability, minus the free energy, of binary v (n, nvisible) -> (n,)."""
    M, visible_bias, hidden_bias = (parameter.astype(np.float64) for parameter in rbm)
    with all_cores():
        blocks = row_blocks(len(v), max(M.shape), M.size)
        parts = map_blocks(lambda rows: sum_out(v[rows], visible_bias, M, hidden_bias), blocks)
    return np.concatenate(parts)


def jump_chance(rbm: RBM, mixture: Mixture, v: Array, proposed: Array) -> Array:
    """Metropolis's rule for a jump from v to a draw v' from the mixture q, which adds no bias:
    min(1, P*(v') q(v) / (P*(v) q(v'))).
    """
    both = np.concatenate([v, proposed])
    log_ratio = sum_out(both, rbm.visible_bias, rbm.M, rbm.hidden_bias) - mixture.log_q(both)
    return np.asarray(np.exp(np.minimum(log_ratio[len(v) :] - log_ratio[: len(v)], 0)))


def hidden_states(numbers: slice | Array, nhidden: int) -> Array:
    """The binary digits of each number, (numbers, nhidden)."""
    if isinstance(numbers, slice):
        numbers = np.arange(numbers.start, numbers.stop)
    return numbers[:, None] >> np.arange(nhidden) & 1


def with_small_hidden_layer(rbm: RBM) -> RBM:
    """Swap the layers if the visible one is smaller. The energy treats them alike, so Z stays."""
    nvisible, nhidden = rbm.M.shape
    if nhidden <= nvisible:
        return rbm
    return RBM(rbm.M.T, visible_bias=rbm.hidden_bias, hidden_bias=rbm.visible_bias)


def log_p_star_of_hidden_states(rbm: RBM, precision: Precision = np.float64) -> Array:
    """log P*(h) for all 2^nhidden states, in the order of hidden_states."""
    M, visible_bias, hidden_bias = (parameter.astype(precision) for parameter in rbm)
    nvisible, nhidden = M.shape

    def of_block(states: slice) -> Array:
        h = hidden_states(states, nhidden)
        return sum_out(h, hidden_bias, M.T, visible_bias)

    with all_cores():
        parts = map_blocks(of_block, row_blocks(2**nhidden, nvisible, M.size))
    return np.concatenate(parts, dtype=np.float64)


def exact_log_z(rbm: RBM, precision: Precision = np.float64) -> float:
    return float(log_sum_exp(log_p_star_of_hidden_states(with_small_hidden_layer(rbm), precision)))


def independent_pixels(log_odds: Array, v: Array) -> float:
    """Mean log-likelihood of binary v (n, nvisible) with no hidden units: the baseline to beat."""
    return float(v.mean(axis=0) @ log_odds - softplus(log_odds.astype(np.float64)).sum())
