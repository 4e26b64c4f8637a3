"""The probability of each missing bit, given the rest of its row."""

import numpy as np

from lab_common.arrays import Array
from lab_common.blocks import all_cores, map_blocks, row_blocks
from lab_rbm.model import RBM, p_hidden, p_visible
from lab_rbm.units import sigmoid
from lab_rbm.workbench.evaluation.likelihood import jump_chance
from lab_rbm.workbench.evaluation.partition import map_modes
from lab_rbm.workbench.models.log_sums import normalised, softplus
from lab_rbm.workbench.models.mixture import Mixture

SETTLING_STEPS = 40  # let a chain forget the mixture that it came from
COUNTED_STEPS = 120
JUMP_STEPS = 4  # A jump costs as much as a Gibbs step, so one is tried only once in this many.
FEWEST_CHAINS = 8  # for each row. Small models cost less, so they get more.
MOST_CHAINS = 64
CHAINS_TIMES_WEIGHTS = 500_000


def fill_in(rbm: RBM, mixture: Mixture | None, pixels: Array) -> Array:
    """Replace each NaN in pixels (n, nvisible) by P(v_i = 1 | the row's other pixels)."""
    filled = pixels.copy()
    incomplete = np.flatnonzero(np.isnan(pixels).any(axis=1))
    if len(incomplete) == 0:
        return filled
    modes = map_modes(rbm, mixture, np.random.default_rng(0))
    chains = int(np.clip(CHAINS_TIMES_WEIGHTS // rbm.M.size, FEWEST_CHAINS, MOST_CHAINS))

    def fill_block(block: slice) -> None:
        rows = pixels[incomplete[block]]
        means = _conditional_means(rbm, modes, rows, chains)
        filled[incomplete[block]] = np.where(np.isnan(rows), means, rows)

    with all_cores():
        map_blocks(fill_block, row_blocks(len(incomplete), chains * max(rbm.M.shape), rbm.M.size))
    return filled


def _conditional_means(rbm: RBM, modes: Mixture, rows: Array, chains: int) -> Array:
    """The mean of P(v | h) along `chains` Gibbs chains for each row, in which the known pixels are
    held still. The chains start in the modes that fit those pixels, and can jump between them.
    """
    # Every row gets the same random numbers, so that its result does not depend on the others.
    rng = np.random.default_rng(0)

    def uniform(width: int) -> Array:
        return np.tile(rng.random((chains, width), np.float32), (len(rows), 1))

    def sample(p: Array) -> Array:
        return (uniform(p.shape[1]) < p).astype(np.float32)

    repeated = np.repeat(rows, chains, axis=0)
    missing = np.isnan(repeated).astype(np.float32)
    known = sample(np.nan_to_num(repeated))  # 0 where it is missing
    log_fits = modes.log_joint(known) + missing @ softplus(modes.log_odds).T
    cumulative_shares = normalised(log_fits).cumsum(axis=1)
    p_of_modes = sigmoid(modes.log_odds)

    def propose() -> Array:
        components = (uniform(1) > cumulative_shares[:, :-1]).sum(axis=1)
        return np.asarray(known + missing * sample(p_of_modes[components]))

    v, total = propose(), np.zeros_like(known)
    for step in range(SETTLING_STEPS + COUNTED_STEPS):
        if step % JUMP_STEPS == 0:
            proposed = propose()
            jumps = uniform(1)[:, 0] < jump_chance(rbm, modes, v, proposed)
            v[jumps] = proposed[jumps]
        p_v = p_visible(rbm, sample(p_hidden(rbm, v)))
        v = known + missing * sample(p_v)
        if step >= SETTLING_STEPS:
            total += p_v
    return np.asarray(total.reshape(len(rows), chains, -1).mean(axis=1) / COUNTED_STEPS)
