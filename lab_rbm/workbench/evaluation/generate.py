"""Rows from a trained model: independent draws, and Gibbs chains from given rows."""

import numpy as np

from lab_common.arrays import Array
from lab_common.blocks import all_cores, chain_blocks, map_blocks, with_streams
from lab_rbm.cd_k import gibbs_step
from lab_rbm.model import RBM, p_hidden, p_visible
from lab_rbm.units import sample_independently
from lab_rbm.workbench.evaluation.ais import forward_ais
from lab_rbm.workbench.evaluation.likelihood import (
    QUICK_EXACT_UNITS,
    hidden_states,
    log_p_star_of_hidden_states,
    with_small_hidden_layer,
)
from lab_rbm.workbench.evaluation.partition import ais_rounds
from lab_rbm.workbench.models.log_sums import normalised
from lab_rbm.workbench.models.mixture import Mixture, spread_over

CHAIN_STEPS = 1000
ANNEALED_CHAINS = 200  # at the least, to weigh the modes against each other
ANNEALING_STEPS = 1600  # at the most
EVEN_WEIGHTS = 0.7  # Annealing is long enough once the weights' spread over their mean is less.
LOPSIDED_WEIGHTS = 2  # Beyond this spread, the chains are worth under a fifth of their number.
PARTING_STEPS = 100  # Gibbs steps, in which draws from the same annealed chain go their own ways


def draw_from_model(
    rbm: RBM,
    mixture: Mixture | None,
    count: int,
    rng: np.random.Generator,
    most_steps: int = ANNEALING_STEPS,
) -> Array:
    """P(v | h), (count, nvisible), for h drawn from the model. Sampled, each row is a draw of v."""
    nvisible, nhidden = rbm.M.shape
    if min(nvisible, nhidden) > QUICK_EXACT_UNITS:
        return _draw_by_annealing(rbm, mixture, count, most_steps, rng)

    p = normalised(log_p_star_of_hidden_states(with_small_hidden_layer(rbm), np.float32))
    small_layer = hidden_states(rng.choice(len(p), count, p=p), min(nvisible, nhidden))
    if nhidden <= nvisible:
        return p_visible(rbm, small_layer.astype(np.float32))
    return run_chains(rbm, small_layer, rng, steps=1)


def _draw_by_annealing(
    rbm: RBM, mixture: Mixture | None, count: int, most_steps: int, rng: np.random.Generator
) -> Array:
    """Take the ends of AIS chains as often as their weights say, and move them on."""
    for chains in ais_rounds(rbm, mixture, ANNEALED_CHAINS, most_steps, rng):
        spread = chains.error() * np.sqrt(ANNEALED_CHAINS)
        if spread < EVEN_WEIGHTS:
            break
    if count > ANNEALED_CHAINS:
        chains = forward_ais(rbm, chains.base, count, chains.steps, rng)

    weights, steps = normalised(chains.log_weights), PARTING_STEPS
    if spread > LOPSIDED_WEIGHTS:  # Most draws would be copies of a few chains.
        weights, steps = chains.capped_weights(), CHAIN_STEPS
    taken = rng.permutation(spread_over(weights, count, rng))
    return run_chains(rbm, chains.v[taken], rng, steps)


def run_chains(rbm: RBM, start: Array, rng: np.random.Generator, steps: int = CHAIN_STEPS) -> Array:
    """P(v | h) after Gibbs sampling from each row of `start` (n, nvisible), in [0, 1]."""

    def run(block: tuple[slice, np.random.Generator]) -> Array:
        rows, rng = block
        p_v = sample_independently(start[rows], rng)
        p_h = p_hidden(rbm, p_v)
        for _step in range(steps):
            p_v, _, p_h = gibbs_step(rbm, p_h, rng, sample_independently)
        return p_v

    with all_cores():
        return np.concatenate(map_blocks(run, with_streams(chain_blocks(len(start)), rng)))
