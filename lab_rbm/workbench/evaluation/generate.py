"""Images from a trained model: reconstructions, samples and completions."""

import numpy as np

from lab_common.arrays import Array
from lab_common.running.blocks import all_cores, map_blocks, row_blocks, with_streams
from lab_rbm.model import RBM, p_hidden, p_visible
from lab_rbm.units import sample_independently

CHAIN_STEPS = 1000


def reconstruct(rbm: RBM, images: Array, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """One step of CD: the binary input, the reconstruction's probabilities, and its sample."""
    v0 = sample_independently(images, rng)
    return v0, *_up_and_down(rbm, v0, rng)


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
        p_v = v = v0 = sample_independently(start[rows], rng)
        for _step in range(steps):
            p_v, v = _up_and_down(rbm, v, rng)
            if clamped is not None:
                np.copyto(v, v0, where=clamped)
        return p_v if clamped is None else np.where(clamped, v0, p_v)

    rows = row_blocks(len(start), 200 if len(start) > 200 else 50)  # Two blocks beyond 50 chains.
    with all_cores():
        return np.concatenate(map_blocks(run, with_streams(rows, rng)))


def _up_and_down(rbm: RBM, v: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    p_v = p_visible(rbm, sample_independently(p_hidden(rbm, v), rng))
    return p_v, sample_independently(p_v, rng)
