"""The one estimator of log Z. It sees only the model, never the rows that are to be scored."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lab_common.arrays import Array
from lab_common.blocks import all_cores, chain_blocks, map_blocks, with_streams
from lab_rbm.cd_k import gibbs_step
from lab_rbm.model import RBM
from lab_rbm.units import sample_independently
from lab_rbm.workbench.evaluation.ais import LEGS, Chains, OnLeg, forward_ais
from lab_rbm.workbench.evaluation.likelihood import (
    MAX_EXACT_UNITS,
    QUICK_EXACT_UNITS,
    exact_log_z,
)
from lab_rbm.workbench.models.mixture import Mixture, fit_mixture

SEARCH_CHAINS = 500  # at the most, to look for the model's own modes
SEARCH_STEPS = 50  # A chain falls into a mode within a few dozen,
LONG_SEARCH_STEPS = 800  # but finds the deep ones late, which matters if the data is not known.
PILOT_STEPS = (100, 400, 1600)  # Each of these rounds finds the base's shares for the next.
MOST_STEPS = 6400  # unless the user says how many
LARGE_MODEL = 200_000  # weights. Its steps are slow, so it takes at most
LARGE_MODEL_STEPS = 3200
KEPT_SHARE = 0.2  # of the first shares stays in the base, in case a pilot has underrated a mode.
GOOD_ERROR = 0.025  # nats. No longer round is needed, because 0.1 is four times this.
POOR_ERROR = 0.1  # Beyond this, a last round starts from the data's mean alone,
PLAIN_STEPS = 16_000  # with this many steps.
MISSED_MODE = 3  # standard errors. If it finds a Z that is lower by more, it has missed a mode.

# Small models have more distinct modes for their size and cost less, so they get more chains.
FEWEST_CHAINS = 200
MOST_CHAINS = 1000
CHAINS_TIMES_WEIGHTS = 40_000_000
QUICK_CHAINS = 100


class LogZ(NamedTuple):
    value: float
    error: float = 0.0  # its standard error
    chains: Chains | None = None  # None if it is exact


def estimate_log_z(
    rbm: RBM, mixture: Mixture | None, steps: int | None, seed: int, on_leg: OnLeg = None
) -> LogZ:
    """Exact if a layer is small, or else by AIS: with `steps`, or with as many as it needs."""
    if min(rbm.M.shape) <= MAX_EXACT_UNITS:
        return LogZ(exact_log_z(rbm))
    count = int(np.clip(CHAINS_TIMES_WEIGHTS // rbm.M.size, FEWEST_CHAINS, MOST_CHAINS))
    rng = np.random.default_rng(seed)
    for chains in ais_rounds(rbm, mixture, count, steps or _most_steps(rbm), rng, on_leg):
        if steps is None and chains.steps > PILOT_STEPS[0] and chains.error() < GOOD_ERROR:
            break
    if mixture and chains.error() > POOR_ERROR:
        # Where chains cross between the modes anyway, as on digits, components only add noise.
        plain = forward_ais(rbm, mixture.merged(), count, steps or PLAIN_STEPS, rng, on_leg)
        allowed = MISSED_MODE * np.hypot(chains.error(), plain.error())
        if plain.error() < chains.error() and plain.log_z() > chains.log_z() - allowed:
            chains = plain
    return LogZ(chains.log_z(), chains.error(), chains)


def quick_log_z(rbm: RBM, mixture: Mixture | None, steps: int) -> LogZ:
    """The same with less work, for the many models along a run."""
    if min(rbm.M.shape) <= QUICK_EXACT_UNITS:
        return LogZ(exact_log_z(rbm, np.float32))
    count = min(QUICK_CHAINS, steps)  # Where few steps can be afforded, so can few chains.
    *_, chains = ais_rounds(rbm, mixture, count, steps, np.random.default_rng(0))
    return LogZ(chains.log_z(), chains.error(), chains)


def ais_rounds(
    rbm: RBM,
    mixture: Mixture | None,
    count: int,
    steps: int,
    rng: np.random.Generator,
    on_leg: OnLeg = None,
) -> Iterator[Chains]:
    """Ever longer runs of `count` chains, up to `steps`. Each puts its chains where the run before
    it found the model's mass.
    """
    search_steps = min(LONG_SEARCH_STEPS if mixture is None else SEARCH_STEPS, 1 + steps // 4)
    first = base = map_modes(rbm, mixture, rng, min(count, SEARCH_CHAINS), search_steps)
    for length in _round_lengths(steps):
        chains = forward_ais(rbm, base, count, length, rng, on_leg)
        yield chains
        found = chains.reweighted_base().shares
        base = first._replace(shares=KEPT_SHARE * first.shares + (1 - KEPT_SHARE) * found)


def _most_steps(rbm: RBM) -> int:
    return LARGE_MODEL_STEPS if rbm.M.size > LARGE_MODEL else MOST_STEPS


def _round_lengths(steps: int) -> list[int]:
    pilots = [pilot for pilot in PILOT_STEPS if 3 * pilot <= steps]  # They must cost little.
    return [*pilots, steps]


def most_legs(rbm: RBM, steps: int | None) -> int:
    """How often estimate_log_z may call on_leg."""
    if min(rbm.M.shape) <= MAX_EXACT_UNITS:
        return 0
    return LEGS * (len(_round_lengths(steps or _most_steps(rbm))) + 1)


def map_modes(
    rbm: RBM,
    mixture: Mixture | None,
    rng: np.random.Generator,
    count: int = SEARCH_CHAINS,
    steps: int = SEARCH_STEPS,
) -> Mixture:
    """The `mixture` of the training data, if it is known, and one of the places where Gibbs chains
    settle from random starts: a model can have modes that its data has not.
    """

    def settle(block: tuple[slice, np.random.Generator]) -> Array:
        rows, rng = block
        p_h = np.tile(share_on[rows, None], len(rbm.hidden_bias))
        seen = []
        for steps_left in reversed(range(steps)):
            _, v, p_h = gibbs_step(rbm, p_h, rng, sample_independently)
            if steps_left % SEARCH_STEPS == 0 and steps_left < steps / 2:
                seen.append(v)
        return np.concatenate(seen)

    share_on = np.linspace(0, 1, count, dtype=np.float32)
    with all_cores():
        ends = np.concatenate(map_blocks(settle, with_streams(chain_blocks(count), rng)))
        own = fit_mixture(ends)
    if mixture is None:
        return own
    return Mixture(
        shares=np.concatenate([mixture.shares, own.shares]) / 2,
        log_odds=np.concatenate([mixture.log_odds, own.log_odds]),
    )
