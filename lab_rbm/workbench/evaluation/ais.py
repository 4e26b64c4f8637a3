"""Annealed importance sampling, forwards and in reverse, for models too large to enumerate.

Both walk from a base of independent units (beta = 0), whose Z is known, to the model (beta = 1),
through the RBMs whose parameters are (1 - beta) base + beta model.

Forward AIS (Salakhutdinov and Murray, 2008) tends to underestimate Z, which flatters the model.
Reverse AIS (Burda, Grosse and Salakhutdinov, 2015) starts at an image and errs the other way.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from lab_common.arrays import Array
from lab_common.blocks import all_cores, chain_blocks, map_blocks, split, with_streams
from lab_rbm.model import RBM, p_hidden, pixel_log_odds
from lab_rbm.units import sample_independently, sigmoid
from lab_rbm.workbench.evaluation.likelihood import (
    QUICK_EXACT_UNITS,
    exact_log_z,
    log_p_star,
    softplus,
)

LEGS = 100  # Threads meet this many times on the way, for progress reports and Ctrl-C.
QUICK_CHAINS = 50  # each way, in quick_log_z
OnLeg = Callable[[], object] | None


class Estimate(NamedTuple):
    """A value with its 95% bootstrap interval, which shows sampling noise but not bias."""

    value: float
    low: float
    high: float


def independent_units(rbm: RBM, images: Array) -> RBM:
    """The base: no weights, and every unit on as often as it is for the images (n, nvisible)."""
    some = images[:: math.ceil(len(images) / 10_000)].astype(np.float32, copy=False)
    return RBM(np.zeros_like(rbm.M), pixel_log_odds(images), pixel_log_odds(p_hidden(rbm, some)))


def ais_log_z(
    rbm: RBM, base: RBM, steps: int, rng: np.random.Generator, on_leg: OnLeg = None
) -> Estimate:
    """Estimate log Z from chains that start as exact samples of the base."""
    # Small models mix worse and cost less, so they get more chains.
    chains = int(np.clip(10_000_000 // rbm.M.size, 100, 500))
    log_z = _forwards(rbm, base, chains, steps, rng, on_leg)
    return bootstrap(log_z, lambda x: np.logaddexp.reduce(x, axis=-1) - np.log(chains), rng)


def reverse_ais_log_likelihood(
    rbm: RBM,
    base: RBM,
    v: Array,
    steps: int,
    rng: np.random.Generator,
    on_leg: OnLeg = None,
) -> Array:
    """A pessimistic log P(v) for each binary image in v (n, nvisible), from one chain each."""
    log_weights = _anneal(rbm, base, v.astype(np.float32), _betas(steps)[::-1], rng, on_leg)
    log_p: Array = log_p_star(rbm, v) - _base_log_z(base) + log_weights
    return log_p


def quick_log_z(rbm: RBM, v: Array, steps: int) -> tuple[float, float]:
    """log Z and its error: exact if that is quick, or else from a few chains each way, where the
    reverse ones start at binary training rows v.

    Short forward chains flatter a model that mixes badly, so this is halfway to what the reverse
    ones say, unless the forward ones have found more mass than those.
    """
    if rbm.M.shape[1] <= QUICK_EXACT_UNITS:
        return exact_log_z(rbm, np.float32), 0.0
    base, some = independent_units(rbm, v), v[np.linspace(0, len(v) - 1, QUICK_CHAINS).astype(int)]

    def direction(back: bool) -> Array:
        rng = np.random.default_rng(back)
        if back:
            return log_p_star(rbm, some) - reverse_ais_log_likelihood(rbm, base, some, steps, rng)
        return _forwards(rbm, base, len(some), steps, rng)

    with all_cores():
        forwards, backwards = map_blocks(direction, [False, True])
    low, high = np.logaddexp.reduce(forwards) - np.log(len(some)), backwards.mean()
    error = np.hypot(forwards.std(), backwards.std()) / np.sqrt(len(some))
    return float(max(low, (low + high) / 2)), float(error)


def _forwards(
    rbm: RBM, base: RBM, chains: int, steps: int, rng: np.random.Generator, on_leg: OnLeg = None
) -> Array:
    """Each chain's estimate of log Z. What they estimate without bias is Z itself."""
    v = sample_independently(sigmoid(np.tile(base.visible_bias, (chains, 1))), rng)
    return _base_log_z(base) + _anneal(rbm, base, v, _betas(steps), rng, on_leg)


def _betas(steps: int) -> Array:
    """Crowded towards 1: nine tenths of the variance arises above 0.9, where the modes separate."""
    return (1 - np.linspace(1, 0, steps + 1) ** 3).astype(np.float32)


def _base_log_z(base: RBM) -> float:
    return float(softplus(np.concatenate(base[1:], dtype=np.float64)).sum())


def _anneal(
    rbm: RBM,
    base: RBM,
    v: Array,
    betas: Array,
    rng: np.random.Generator,
    on_leg: OnLeg = None,
) -> Array:
    """Move the chains v (n, nvisible) through `betas`, in place. Returns their log weights (n,).

    Each step adds log P*_new(v) - log P*_old(v) to the weight, then takes a Gibbs step at the new
    beta. That step is written out here because it shares v M with the weight.
    """
    log_weights = np.zeros(len(v))
    visible_gap = rbm.visible_bias - base.visible_bias
    hidden_gap = rbm.hidden_bias - base.hidden_bias

    def walk(leg: slice, block: tuple[slice, np.random.Generator]) -> None:
        rows, rng = block
        for old, new in zip(betas[:-1][leg], betas[1:][leg], strict=True):
            drive = v[rows] @ rbm.M + hidden_gap
            to_hidden = base.hidden_bias + new * drive
            change = softplus(to_hidden) - softplus(base.hidden_bias + old * drive)
            log_weights[rows] += (new - old) * (v[rows] @ visible_gap) + change.sum(axis=1)
            h = sample_independently(sigmoid(to_hidden), rng)
            to_visible = new * h @ rbm.M.T + (base.visible_bias + new * visible_gap)
            v[rows] = sample_independently(sigmoid(to_visible), rng)

    blocks = with_streams(chain_blocks(len(v)), rng)
    with all_cores():
        for leg in split(len(betas) - 1, LEGS):
            map_blocks(partial(walk, leg), blocks)
            if on_leg:
                on_leg()
    return log_weights


def bootstrap(
    values: Array, statistic: Callable[[Array], Array], rng: np.random.Generator
) -> Estimate:
    resampled = statistic(rng.choice(values, (1000, len(values))))
    low, high = np.percentile(resampled, [2.5, 97.5])
    return Estimate(float(statistic(values)), float(low), float(high))
