"""Check your own cd_k, and learn the likely cause if it is wrong.

  cd_k(M, visible_bias, hidden_bias, v0, k, rng) -> (delta_M, delta_visible, delta_hidden)

M is (visible, hidden), v0 is binary with an image to a row, and rng is a NumPy Generator. Each
delta is <.>_0 - <.>_k, as a sum or a mean over the images, from samples or from probabilities.
"""

import inspect
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

if not __package__:
    sys.path.insert(1, str(Path(__file__).resolve().parents[1]))

from lab_common.arrays import Array
from lab_common.running.checking import Mistake, Theirs, as_shape, check_file, difference
from lab_common.running.console import script
from lab_rbm.model import RBM, p_hidden, p_visible
from lab_rbm.workbench.evaluation.likelihood import hidden_states

# A model whose chains move slowly, so that every mistake below shifts some mean by 0.14 or more.
MODEL = RBM(
    np.array([[9, 3, -1], [0, 0, 5], [1, 5, -9], [-3, -1, -7]], float),
    np.array([9, 1, -6, 6], float),
    np.array([-3, -7, 3], float),
)
IMAGES = np.array([[1, 0, 1, 0], [1, 1, 1, 0]], float)
NAMES = ("delta_M", "delta_visible", "delta_hidden")


def expectation(
    rbm: RBM, k: int, sample_h: bool = True, sample_v: bool = True, p_v_at_end: bool = False
) -> Array:
    """The exact mean of CD-k per image, flattened: each row of the chain has a probability."""

    def settle(p: Array, sampled: bool) -> tuple[Array, Array]:
        """The states that rows of probabilities can lead to, and how likely each is."""
        states = hidden_states(slice(0, 2 ** p.shape[1]), p.shape[1]).astype(float)
        chances = np.where(states, p[:, None], 1 - p[:, None]).prod(axis=2)
        return (states, chances) if sampled else (p, np.eye(len(p)))

    def means(v: Array, p_h: Array, weights: Array) -> Array:
        return np.concatenate([((weights * v.T) @ p_h).ravel(), weights @ v, weights @ p_h])

    v, weights = IMAGES, np.full(len(IMAGES), 1 / len(IMAGES))
    first = last = means(v, p_hidden(rbm, v), weights)
    for _step in range(k):
        h, up = settle(p_hidden(rbm, v), sample_h)
        v, down = settle(p_v := p_visible(rbm, h), sample_v)
        with_p_v = means(p_v, down @ p_hidden(rbm, v), weights @ up)
        weights = weights @ up @ down
        last = with_p_v if p_v_at_end else means(v, p_hidden(rbm, v), weights)
    return np.asarray(first - last)


def slips(k: int) -> dict[str, list[Array]]:
    M, b, c = MODEL
    return {
        "The sign is flipped: it gives reconstruction minus data.": [-expectation(MODEL, k)],
        "It takes one step too many: k is off by one.": [expectation(MODEL, k + 1)],
        "It takes one step too few: k is off by one.": [expectation(MODEL, k - 1)],
        "It takes one step, whatever k is.": [expectation(MODEL, 1)],
        "Biases are left out of the units' inputs.": [
            expectation(RBM(M, i * b, j * c), k) for i, j in ((0, 0), (0, 1), (1, 0))
        ],
        "Probabilities drive the chain, where a layer should see the other's samples.": [
            expectation(MODEL, k, h, v) for h, v in ((False, False), (False, True), (True, False))
        ],
    }


def their_mean(cd_k: Theirs, k: int) -> tuple[Array, float]:
    """The mean per image, and a margin for luck.

    An entry's standard deviation is about 0.5 at most, so the margin is five standard errors.
    """
    v0, rng = np.tile(IMAGES, (500 // len(IMAGES), 1)), np.random.default_rng(k)
    results: list[Array] = []
    takes_a_model = len(inspect.signature(cd_k).parameters) == 4  # As the lab's own does.
    deadline = time.monotonic() + 0.7
    while len(results) < 4 or (len(results) < 200 and time.monotonic() < deadline):
        model = RBM(*map(np.copy, MODEL))
        deltas = (
            cd_k(model, v0.copy(), k, rng)[0] if takes_a_model else cd_k(*model, v0.copy(), k, rng)
        )
        if not isinstance(deltas, tuple | list) or len(deltas) != 3:
            raise Mistake(f"It must return {', '.join(NAMES)}: the biases learn too.")
        parts = [
            as_shape(d, p.shape, name) for d, p, name in zip(deltas, MODEL, NAMES, strict=True)
        ]
        results.append(np.concatenate([part.ravel() for part in parts]))
    mean = np.mean(results, axis=0)
    are_sums = np.abs(results).max() > 2
    return mean / len(v0) if are_sums else mean, 2.5 / np.sqrt(len(results) * len(v0))


def check_cd_k(cd_k: Theirs) -> str:
    for k in (1, 3):
        found, margin = their_mean(cd_k, k)
        right = [expectation(MODEL, k), expectation(MODEL, k, p_v_at_end=True)]
        if any(np.abs(found - wanted).max() < margin for wanted in right):
            continue
        distance, cause = min(
            (np.abs(found - wrong).max(), cause)
            for cause, means in slips(k).items()
            for wrong in means
        )
        if distance < margin:
            raise Mistake(cause)
        ends = np.cumsum([parameter.size for parameter in MODEL])
        if not np.any(found[ends[0] :]):
            raise Mistake("The biases' deltas are zero: the biases learn too.")
        i = int(np.searchsorted(ends, np.abs(found - right[0]).argmax(), side="right"))
        theirs, ours = (np.split(x, ends)[i].reshape(MODEL[i].shape) for x in (found, right[0]))
        raise difference(theirs, ours, f"With k = {k}, the mean per image of {NAMES[i]}")
    return "its mean is the exact expectation of CD-1 and CD-3"


@script()
def main(argv: Sequence[str] | None = None) -> None:
    check_file(argv, __doc__, {"cd_k": check_cd_k})


if __name__ == "__main__":
    main()
