"""Annealed importance sampling, forwards and in reverse, for models too large to enumerate.

Chains walk between a base (beta = 0), whose Z is 1, and the model (beta = 1), through

    log P*(v, h, c) = (1 - beta) log base(v, h, c) + beta log model*(v, h).

The base is a mixture of independent units, so that chains start inside every mode. Its component c
is one more unit to sample. At beta = 1 it is uniform, and only multiplies Z by their number.

Forward AIS (Salakhutdinov and Murray, 2008) tends to underestimate Z, which flatters the model.
Reverse AIS (Burda, Grosse and Salakhutdinov, 2015) starts at an image and errs the other way.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from lab_common.arrays import Array
from lab_common.blocks import all_cores, chain_blocks, map_blocks, split, with_streams
from lab_rbm.model import RBM, p_hidden
from lab_rbm.units import sample_independently, sigmoid
from lab_rbm.workbench.evaluation.likelihood import log_p_star
from lab_rbm.workbench.models.log_sums import log_sum_exp, normalised, softplus
from lab_rbm.workbench.models.mixture import Mixture, spread_over

LEGS = 100  # Threads meet this many times on the way, for progress reports and Ctrl-C.
DRAWS = 20  # from each component, to see how often it turns each hidden unit on
RAREST = 0.01  # A base that all but rules out a hidden state would never let chains reach it.
COMPONENT_STEPS = 4  # c seldom changes, so it is drawn again only once in this many steps.
CAP = 0.95  # the quantile of the weights, beyond which capped_weights counts them alike
CROWDING = 2.5  # 1 - beta falls as the share of the steps that are left, to this power.
LONG_RUN = 2000  # steps. The early ones are then small anyway, so more can go to the end:
LONG_CROWDING = 5
OnLeg = Callable[[], object] | None


class Chains(NamedTuple):
    """Where the forward chains began and ended. Resampled by weight, v is drawn from the model."""

    base: Mixture
    steps: int
    components: Array  # (n,) of the base
    v: Array  # (n, nvisible)
    log_weights: Array  # (n,), each of which estimates Z without bias

    def log_z(self) -> float:
        return float(log_mean_weight(self.log_weights)[0])

    def error(self) -> float:
        """The standard error of log_z, which shows sampling noise but not bias."""
        return float(log_mean_weight(self.log_weights)[1])

    def capped_weights(self) -> Array:
        """Weights that add up to 1, in which no lucky chain outweighs all the others."""
        return normalised(np.minimum(self.log_weights, np.quantile(self.log_weights, CAP)))

    def reweighted_base(self) -> Mixture:
        """The base with the shares that the model gives to its components."""
        weights, shares = self.capped_weights(), self.base.shares
        masses = np.bincount(self.components, weights, minlength=len(shares))
        shares = np.where(masses > 0, masses, shares)  # A small one may have had no chain.
        return self.base._replace(shares=(shares / shares.sum()).astype(np.float32))


def log_mean_weight(log_weights: Array) -> tuple[Array, Array]:
    """The log of the mean weight along the last axis, and its standard error."""
    count = log_weights.shape[-1]
    error = np.sqrt(count) * normalised(log_weights).std(axis=-1)
    return log_sum_exp(log_weights) - np.log(count), error


def forward_ais(
    rbm: RBM,
    mixture: Mixture,
    count: int,
    steps: int,
    rng: np.random.Generator,
    on_leg: OnLeg = None,
) -> Chains:
    components = spread_over(mixture.shares, count, rng)
    v = sample_independently(sigmoid(mixture.log_odds)[components], rng)
    log_weights = _anneal(rbm, mixture, v, components.copy(), _betas(steps), rng, on_leg)
    return Chains(mixture, steps, components, v, log_weights - np.log(len(mixture.shares)))


def reverse_ais(
    rbm: RBM,
    mixture: Mixture,
    v: Array,
    steps: int,
    rng: np.random.Generator,
    on_leg: OnLeg = None,
) -> Array:
    """A pessimistic log P(v) for each binary image in v (n, nvisible), from one chain each."""
    components = rng.integers(len(mixture.shares), size=len(v))
    backwards = _betas(steps)[::-1]
    log_weights = _anneal(rbm, mixture, v.astype(np.float32), components, backwards, rng, on_leg)
    return np.asarray(log_p_star(rbm, v) + np.log(len(mixture.shares)) + log_weights)


def _betas(steps: int) -> Array:
    """Crowded towards 1, where the chains are slowest and most of the variance arises."""
    crowding = LONG_CROWDING if steps > LONG_RUN else CROWDING
    return (1 - np.linspace(1, 0, steps + 1) ** crowding).astype(np.float32)


def _hidden_log_odds(rbm: RBM, mixture: Mixture) -> Array:
    """(components, nhidden): the base turns each unit on as often as the component's rows do."""
    p_v = np.repeat(sigmoid(mixture.log_odds), DRAWS, axis=0)
    p_h = p_hidden(rbm, sample_independently(p_v, np.random.default_rng(0)))
    p = np.clip(p_h.reshape(len(mixture.shares), DRAWS, -1).mean(axis=1), RAREST, 1 - RAREST)
    return np.asarray(np.log(p / (1 - p)))


def _row_dots(a: Array, b: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->i", a, b))


def _anneal(
    rbm: RBM,
    mixture: Mixture,
    v: Array,
    components: Array,
    betas: Array,
    rng: np.random.Generator,
    on_leg: OnLeg,
) -> Array:
    """Move the chains' v and components through `betas`, in place. Returns their log weights.

    Each step draws h, adds log P*_new - log P*_old to the weight, and draws v at the new beta.
    The Gibbs step is written out here because it shares v M with the weight.
    """
    base_v, base_h = mixture.log_odds, _hidden_log_odds(rbm, mixture)
    base_c = np.log(mixture.shares) - softplus(base_v).sum(axis=1) - softplus(base_h).sum(axis=1)
    gap_v, gap_h = rbm.visible_bias - base_v, rbm.hidden_bias - base_h
    log_weights = np.zeros(len(v))

    def walk(leg: slice, block: tuple[slice, np.random.Generator]) -> None:
        rows, rng = block
        x, c = v[rows], components[rows]
        for step in range(leg.start, leg.stop):
            old, new = betas[step], betas[step + 1]
            own_gap_v = gap_v[c]
            drive = x @ rbm.M + gap_h[c]
            h = sample_independently(sigmoid(base_h[c] + old * drive), rng)
            model_less_base = _row_dots(x, own_gap_v) + _row_dots(h, drive) - base_c[c]
            log_weights[rows] += (new - old) * model_less_base

            to_visible = new * h @ rbm.M.T + (rbm.visible_bias - (1 - new) * own_gap_v)
            x = sample_independently(sigmoid(to_visible), rng)
            if step % COMPONENT_STEPS == 0:
                to_component = (1 - new) * (x @ base_v.T + h @ base_h.T + base_c)
                c = (to_component + rng.gumbel(size=to_component.shape)).argmax(axis=1)
        v[rows], components[rows] = x, c

    blocks = with_streams(chain_blocks(len(v)), rng)
    with all_cores():
        for leg in split(len(betas) - 1, LEGS):
            map_blocks(partial(walk, leg), blocks)
            if on_leg:
                on_leg()
    return log_weights
