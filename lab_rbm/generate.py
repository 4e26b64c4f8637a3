"""Images from a trained model: reconstructions, samples and completions."""

import numpy as np

from lab_common.arrays import Array
from lab_common.blocks import all_cores, map_blocks, row_blocks, streams
from lab_rbm.cd_k import gibbs_step
from lab_rbm.model import RBM
from lab_rbm.units import sample_precisely

CHAIN_STEPS = 1000


def pick_examples(n: int, labels: Array | None, rng: np.random.Generator) -> Array:
    """The index of one random image of each class or, without labels, of ten random images."""
    order = rng.permutation(n)
    return order[:10] if labels is None else order[np.unique(labels[order], return_index=True)[1]]


def reconstruct(rbm: RBM, images: Array, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """One step of CD: the binary input, the reconstruction's probabilities, and its sample."""
    v0 = sample_precisely(images, rng)
    _, _, p_v1, v1 = gibbs_step(rbm, v0, rng, sample_precisely)
    return v0, p_v1, v1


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
        p_v = v = v0 = sample_precisely(start[rows], rng)
        for _step in range(steps):
            _, _, p_v, v = gibbs_step(rbm, v, rng, sample_precisely)
            if clamped is not None:
                np.copyto(v, v0, where=clamped)
        return p_v if clamped is None else np.where(clamped, v0, p_v)

    rows = row_blocks(len(start), 200 if len(start) > 200 else 50)  # Two blocks beyond 50 chains.
    with all_cores():
        return np.concatenate(
            map_blocks(run, list(zip(rows, streams(rng, len(rows)), strict=True)))
        )
