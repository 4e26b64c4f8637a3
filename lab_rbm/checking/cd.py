"""The check of cd_k. It is random, so its mean over many images is compared with the exact one."""

import itertools
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from lab_common.arrays import Array
from lab_common.checking.results import UNUSUAL, as_shape, furthest_off
from lab_common.checking.verdicts import Conventions, Mistake, Theirs, require_arguments, takes
from lab_rbm.checking.expectations import IMAGES, MODEL, Chain, Slip, expectations, slips
from lab_rbm.model import RBM

NAMES = ("delta_M", "delta_visible", "delta_hidden")
BONUS_K = 3
ROWS = 500  # in a call
LEAST_CALLS, MOST_CALLS = 8, 200  # A slow function gets fewer calls, and so a wider margin.
SECONDS = 0.25  # of the processor's time, after which the least is enough
MARGIN = 3.0  # over sqrt(images): six standard errors, as an entry's deviation is about 0.5
GREY_IMAGES = 0.3 + 0.4 * IMAGES


class Mean(NamedTuple):
    deltas: RBM  # per image
    margin: float  # for luck
    summed: list[bool]  # for each delta: it came as a sum over the images, not as a mean


def is_like_the_labs(cd_k: Theirs) -> bool:
    """cd_k(rbm, block, k, rng) -> (deltas, total_error), which samples its own input."""
    return takes(cd_k, 4) and not takes(cd_k, 6)


def call_cd_k(cd_k: Theirs, rbm: RBM, v: Array, k: int, rng: np.random.Generator) -> Any:
    """The deltas, from either signature. It gets copies, since some change what they are given."""
    rbm, v = RBM(*(np.array(part, np.float64) for part in rbm)), np.array(v, np.float64)
    if not is_like_the_labs(cd_k):
        return cd_k(*rbm, v, k, rng)
    result = cd_k(rbm, v, k, rng)
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise Mistake("It must return two things: an RBM of the deltas, and the total error.")
    return result[0]


def check_cd(cd_k: Theirs, k: int) -> Conventions:
    require_arguments(cd_k, 6, 4)
    mean = _their_mean(cd_k, k, IMAGES)
    mistakes = _causes(mean, k)
    if not mistakes and k == 1 and is_like_the_labs(cd_k):
        grey = _their_mean(cd_k, k, GREY_IMAGES)
        if _distance(grey.deltas, expectations(Chain(k), GREY_IMAGES)) > grey.margin:
            mistakes.append("A grey image is not sampled to bits before the chain starts.")
    # A delta that is near zero looks the same as a sum and as a mean.
    clear = [np.abs(delta).max() > mean.margin for delta in mean.deltas]
    sums = [name for name, s, c in zip(NAMES, mean.summed, clear, strict=True) if c and s]
    means = [name for name, s, c in zip(NAMES, mean.summed, clear, strict=True) if c and not s]
    if sums and means:
        mistakes.append(
            f"It sums {' and '.join(sums)} over the images but averages {' and '.join(means)}, "
            "so the weights and biases learn at different rates."
        )
    if mistakes:
        raise Mistake(*mistakes)
    return Conventions(f"k = {k}, a {'mean' if means else 'sum'} over images", mean=bool(means))


def _their_mean(cd_k: Theirs, k: int, images: Array) -> Mean:
    v0, rng = np.tile(images, (ROWS // len(images), 1)), np.random.default_rng(k)
    results: list[list[Array]] = []
    deadline = time.process_time() + SECONDS
    while len(results) < (MOST_CALLS if time.process_time() < deadline else LEAST_CALLS):
        deltas = call_cd_k(cd_k, MODEL, v0, k, rng)
        if not isinstance(deltas, tuple | list) or len(deltas) != len(NAMES):
            raise Mistake(f"It must return {', '.join(NAMES)}: the biases learn too.")
        results.append(list(map(as_shape, deltas, [part.shape for part in MODEL], NAMES)))
    by_delta = [np.array(values) for values in zip(*results, strict=True)]
    summed = [bool(np.abs(values).max() > 2) for values in by_delta]  # No mean is over 1.
    means = (v.mean(axis=0) / (ROWS if s else 1) for v, s in zip(by_delta, summed, strict=True))
    return Mean(RBM(*means), MARGIN / np.sqrt(len(results) * ROWS), summed)


def _distance(found: RBM, fair_choices: Sequence[RBM]) -> float:
    """The largest difference of any entry, where each delta may make its own fair choice."""
    by_delta = zip(found, zip(*fair_choices, strict=True), strict=True)
    return float(
        max(min(np.abs(d - wanted).max() for wanted in options) for d, options in by_delta)
    )


def _causes(mean: Mean, k: int) -> list[str]:
    """The fewest slips that explain the mean, which is none if it is right."""

    def distance(made: Sequence[Slip]) -> float:
        changes = {field: value for slip in made for field, value in slip.changes.items()}
        return _distance(mean.deltas, expectations(Chain(k)._replace(**changes)))

    for count in (0, 1, 2):
        candidates = filter(_can_go_together, itertools.combinations(slips(k), count))
        fitting = sorted((m for m in candidates if distance(m) < mean.margin), key=distance)
        if fitting:  # A chain that is not random can hide which of several slips it also makes.
            as_near = [m for m in fitting if np.isclose(distance(m), distance(fitting[0]))]
            stories = [[slip.sentence for slip in made] for made in as_near]
            sure = [each for each in stories[0] if all(each in story for story in stories)]
            if 0 < len(sure) < count:
                return [*sure, "Something else is wrong too: correct this, and check again."]
            return stories[0]

    right = expectations(Chain(k))[-1]
    if not (mean.deltas.visible_bias.any() and mean.deltas.hidden_bias.any()):
        return ["A bias's delta is zero: the biases learn too."]
    factor = np.vdot(mean.deltas.M, right.M) / np.vdot(right.M, right.M)
    if factor and _distance(RBM(*(d / factor for d in mean.deltas)), [right]) < mean.margin:
        factor *= ROWS if mean.summed[0] else 1
        return [
            f"The deltas are {factor:.2g} times the mean over {ROWS} images. "
            "Return a sum or a mean, and leave the learning rate to the update."
        ]
    worst = max(range(len(NAMES)), key=lambda i: np.abs(mean.deltas[i] - right[i]).max())
    name = f"With k = {k}, the mean per image of {NAMES[worst]}"
    return [UNUSUAL, furthest_off(mean.deltas[worst], right[worst], name)]


def _can_go_together(made: Sequence[Slip]) -> bool:
    fields = [field for slip in made for field in slip.changes]
    return len(set(fields)) == len(fields) and len({slip.sentence for slip in made}) == len(made)
