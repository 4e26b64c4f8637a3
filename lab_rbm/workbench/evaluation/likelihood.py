"""Exact likelihood: log P(v) = log P*(v) - log Z, with Z summed over every hidden state."""

from typing import Any

import numpy as np

from lab_common.arrays import Array
from lab_common.blocks import all_cores, map_blocks, row_blocks
from lab_common.errors import InputError
from lab_rbm.model import RBM
from lab_rbm.units import sample_independently

MAX_EXACT_UNITS = 20
QUICK_EXACT_UNITS = 16  # Up to here enumeration is quick enough for every run.
SCORING_SEED = 2008  # Fixed, so that every model is scored on the same binary images.


def softplus(x: Array) -> Array:
    """log(1 + exp(x)), as max(x, 0) + log(1 + exp(-|x|)) so that it cannot overflow."""
    y: Array = np.abs(x)
    np.negative(y, out=y)
    np.exp(y, out=y)
    np.log1p(y, out=y)
    y += np.maximum(x, 0)
    return y


def binarise_for_scoring(images: Array) -> Array:
    """One fixed binary sample of each image, as uint8. Binary images stay as they are."""
    rng = np.random.default_rng(SCORING_SEED)
    binary = np.empty(images.shape, np.uint8)
    for rows in row_blocks(*images.shape):
        binary[rows] = sample_independently(images[rows], rng)
    return binary


def _sum_out(states: Array, own_bias: Array, weights: Array, other_bias: Array) -> Array:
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
        parts = map_blocks(lambda rows: _sum_out(v[rows], visible_bias, M, hidden_bias), blocks)
    return np.concatenate(parts)


def hidden_states(numbers: slice, nhidden: int) -> Array:
    """The binary digits of each number in the slice, (numbers, nhidden)."""
    return np.arange(numbers.start, numbers.stop)[:, None] >> np.arange(nhidden) & 1


def exact_log_z(rbm: RBM, precision: type[np.floating[Any]] = np.float64) -> float:
    """log Z, a block of the 2^nhidden hidden states at a time."""
    M, visible_bias, hidden_bias = (parameter.astype(precision) for parameter in rbm)
    nvisible, nhidden = M.shape
    if nhidden > MAX_EXACT_UNITS:
        raise InputError(f"enumeration stops at {MAX_EXACT_UNITS} hidden units, not {nhidden}")

    def log_sum(states: slice) -> float:
        log_p = _sum_out(hidden_states(states, nhidden), hidden_bias, M.T, visible_bias)
        return float(np.logaddexp.reduce(log_p, dtype=np.float64))

    with all_cores():
        blocks = row_blocks(2**nhidden, nvisible, M.size)
        return float(np.logaddexp.reduce(map_blocks(log_sum, blocks)))


def independent_pixels(log_odds: Array, v: Array) -> float:
    """Mean log-likelihood of binary v (n, nvisible) with no hidden units: the baseline to beat."""
    return float(v.mean(axis=0) @ log_odds - softplus(log_odds.astype(np.float64)).sum())
