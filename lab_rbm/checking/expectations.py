"""The exact mean of CD-k on a tiny model, done rightly or with some of the usual mistakes."""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from lab_common.arrays import Array
from lab_rbm.model import RBM, p_hidden, p_visible

# Found by a search, so that each slip below shifts some mean by 0.14 or more, in its own way.
MODEL = RBM(
    np.array([[7, 8, 1], [1, 0, 6], [2, 3, -15], [0, -3, -7]], float),
    np.array([9, -3, -4, 2], float),
    np.array([-7, -9, 6], float),
)
IMAGES = np.array([[1, 0, 1, 0], [1, 1, 1, 0]], float)

# From a unit's probability to the chance that it comes on. None passes the probability along.
Sampler = Callable[[Array], Array] | None


def fair(p: Array) -> Array:
    return p


def normal_below(p: Array) -> Array:
    return np.asarray((1 + np.vectorize(math.erf)(p / math.sqrt(2))) / 2)


class Chain(NamedTuple):
    """How CD is carried out. The defaults are right."""

    steps: int
    sample_input: Sampler = fair
    sample_hidden: Sampler = fair
    sample_visible: Sampler = fair
    visible_bias: bool = True
    hidden_bias: bool = True
    sign: int = 1


class Slip(NamedTuple):
    sentence: str
    changes: dict[str, Any]  # to the fields of a Chain


WRONG_SAMPLERS: dict[str, Sampler] = {
    "Probabilities drive the chain, where a layer should see the other's samples.": None,
    "Units are thresholded, as in p > 0.5, where they should be sampled.": lambda p: p > 0.5,
    "Units are sampled with normal numbers (randn), not uniform ones (rand).": normal_below,
    "The comparison in sampling is flipped: a unit is on if rand < p.": lambda p: 1 - p,
}
SAMPLED_LAYERS = [
    ("sample_hidden", "sample_visible"),
    ("sample_hidden",),
    ("sample_visible",),
    ("sample_input", "sample_hidden", "sample_visible"),
]


def slips(k: int) -> Iterator[Slip]:
    yield Slip("The sign is flipped: it gives reconstruction minus data.", dict(sign=-1))
    yield Slip("It takes one step too many: k is off by one.", dict(steps=k + 1))
    yield Slip("It takes one step too few: k is off by one.", dict(steps=k - 1))
    if k > 2:
        yield Slip("It takes one step, whatever k is.", dict(steps=1))
    for biases in (["visible_bias", "hidden_bias"], ["visible_bias"], ["hidden_bias"]):
        yield Slip("Biases are left out of the units' inputs.", dict.fromkeys(biases, False))
    for (sentence, sampler), layers in itertools.product(WRONG_SAMPLERS.items(), SAMPLED_LAYERS):
        yield Slip(sentence, dict.fromkeys(layers, sampler))


def expectations(chain: Chain, images: Array = IMAGES) -> list[RBM]:
    """The mean deltas per image, for each fair choice of samples or probabilities in them.

    The chain is followed as a list of all its possible states, each with its chance.
    """
    rbm = RBM(
        MODEL.M, MODEL.visible_bias * chain.visible_bias, MODEL.hidden_bias * chain.hidden_bias
    )

    def statistics(v: Array, h: Array, chances: Array) -> RBM:
        return RBM((chances * v.T) @ h, chances @ v, chances @ h)

    def hidden_values(v: Array) -> list[Array]:
        """The probabilities and the mean samples, which differ only if the sampler is wrong."""
        p_h = p_hidden(rbm, v)
        return (
            [p_h] if chain.sample_hidden in (fair, None) else [p_h, 1.0 * chain.sample_hidden(p_h)]
        )

    v, moves = _outcomes(images, chain.sample_input)
    chances = moves.mean(axis=0)
    firsts = lasts = [statistics(v, h, chances) for h in hidden_values(v)]
    for _step in range(chain.steps):
        h, moves = _outcomes(p_hidden(rbm, v), chain.sample_hidden)
        chances, p_v = chances @ moves, p_visible(rbm, h)
        v, moves = _outcomes(p_v, chain.sample_visible)
        lasts = [statistics(p_v, moves @ h, chances) for h in hidden_values(v)]
        chances = chances @ moves
        lasts += [statistics(v, h, chances) for h in hidden_values(v)]
    return [
        RBM(*(chain.sign * (a - b) for a, b in zip(first, last, strict=True)))
        for first, last in itertools.product(firsts, lasts)
    ]


def _outcomes(p: Array, sampler: Sampler) -> tuple[Array, Array]:
    """The states that rows of probabilities can lead to, and the chance (row, state) of each."""
    if sampler is None:
        return p, np.eye(len(p))
    states = np.array(list(itertools.product((0.0, 1.0), repeat=p.shape[1])))
    on = 1.0 * sampler(p)[:, None]
    return states, np.where(states, on, 1 - on).prod(axis=2)
