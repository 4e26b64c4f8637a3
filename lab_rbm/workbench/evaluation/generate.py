"""Images from a trained model: samples and completions."""

import numpy as np

from lab_common.arrays import Array
from lab_common.blocks import all_cores, chain_blocks, map_blocks, with_streams
from lab_rbm.cd_k import gibbs_step
from lab_rbm.model import RBM, p_hidden
from lab_rbm.units import sample_independently

CHAIN_STEPS = 1000


def run_chains(
    rbm: RBM,
    start: Array,
    rng: np.random.Generator,
    steps: int = CHAIN_STEPS,
    clamped: Array | None = None,
) -> Array:
    """P(v | h) after Gibbs sampling from each row of `start` (n, nvisible), in [0, 1].

    Pixels where `clamped` (nvisible,) is true keep their starting state, so that the others are
    drawn given those.
    """

    def run(block: tuple[slice, np.random.Generator]) -> Array:
        rows, rng = block
        p_v = v0 = sample_independently(start[rows], rng)
        model = rbm
        if clamped is not None:  # An infinite bias holds a pixel where it is.
            held = np.where(v0, np.inf, -np.inf).astype(np.float32)
            model = rbm._replace(visible_bias=np.where(clamped, held, rbm.visible_bias))
        p_h = p_hidden(model, v0)
        for _step in range(steps):
            p_v, _, p_h = gibbs_step(model, p_h, rng, sample_independently)
        return p_v

    with all_cores():
        return np.concatenate(map_blocks(run, with_streams(chain_blocks(len(start)), rng)))
