"""How good a model is: the measures that a run reports."""

from typing import Any, NamedTuple

import numpy as np

from lab_common.arrays import Array
from lab_common.blocks import all_cores, map_blocks, row_blocks
from lab_rbm.model import RBM, p_hidden, pixel_log_odds
from lab_rbm.workbench.evaluation.ais import Chains, OnLeg, log_mean_weight, reverse_ais
from lab_rbm.workbench.evaluation.likelihood import (
    SCORING_SEED,
    binarise_for_scoring,
    independent_pixels,
    log_p_star,
)
from lab_rbm.workbench.evaluation.partition import LogZ

MOST_REVERSE_CHAINS = 400  # Otherwise there are half as many as went forwards.
CHAINS_PER_ROW = 4  # at the least. One alone would make every row look worse than it is.
AGREEMENT = 0.3  # nats between AIS and reverse AIS
Z_95 = 1.96  # standard errors, on each side of a 95% interval
STUCK = 0.01  # A unit is always off if it never fires with more than this probability.


class ReverseCheck(NamedTuple):
    """Both estimates of some rows' mean log-likelihood, under their names in results.json."""

    images: int
    log_likelihood: float
    ais_log_likelihood: float
    gap: float
    gap_interval: list[float]

    def warning(self, steps_name: str) -> str | None:
        """What to tell the user, if the gap is wide and is not just noise."""
        low, high = self.gap_interval
        if abs(self.gap) <= AGREEMENT or low < 0 < high:
            return None
        doubt = "the truth probably lies between them"
        if self.gap < 0:
            doubt = "the model probably has a mode far from these rows, so trust the lower"
        return (
            f"AIS gives {self.ais_log_likelihood:.2f} and reverse AIS {self.log_likelihood:.2f} "
            f"on the same rows. They disagree: {doubt}. Try more {steps_name}."
        )


def check_in_reverse(
    rbm: RBM, forward: Chains, v: Array, seed: int, on_leg: OnLeg = None
) -> ReverseCheck:
    """Score some of the binary rows v again, by a method that errs the other way."""
    chains = min(len(forward.v) // 2, MOST_REVERSE_CHAINS)
    v = v[np.random.default_rng(SCORING_SEED).permutation(len(v))[: chains // CHAINS_PER_ROW]]
    starts = np.repeat(v, chains // len(v), axis=0)
    rng = np.random.default_rng(seed)
    log_weights = reverse_ais(rbm, forward.reweighted_base(), starts, forward.steps, rng, on_leg)
    estimates, errors = log_mean_weight(log_weights.reshape(len(v), -1))

    backwards = float(estimates.mean())
    forwards = float(log_p_star(rbm, v).mean()) - forward.log_z()
    gap = forwards - backwards
    error = float(np.hypot(np.linalg.norm(errors) / len(v), forward.error()))
    return ReverseCheck(len(v), backwards, forwards, gap, _interval(gap, error))


def likelihood_scores(
    rbm: RBM, log_z: LogZ, images: Array, test_images: Array | None
) -> dict[str, Any]:
    """log Z and mean log-likelihoods in nats, under their names in results.json (docs/files.md)."""
    scores: dict[str, Any] = {"log_z_method": "exact", "log_z": log_z.value}
    if log_z.chains:
        scores["log_z_method"] = "AIS"
        scores["ais_steps"] = log_z.chains.steps
        scores["log_z_interval"] = _interval(log_z.value, log_z.error)

    log_odds = pixel_log_odds(images)
    for prefix, grey in (("", images), ("test_", test_images)):
        if grey is not None:
            v = binarise_for_scoring(grey)
            scores[f"{prefix}log_likelihood"] = float(log_p_star(rbm, v).mean()) - log_z.value
            scores[f"{prefix}baseline_log_likelihood"] = independent_pixels(log_odds, v)
    return scores


def _interval(value: float, error: float) -> list[float]:
    return [value - Z_95 * error, value + Z_95 * error]


def stuck_units(rbm: RBM, images: Array) -> tuple[int, int]:
    """How many hidden units are on for every image, and how many are off for every image."""

    def extremes(rows: slice) -> Array:
        p_h = p_hidden(rbm, images[rows])
        return np.array([p_h.min(axis=0), p_h.max(axis=0)])

    with all_cores():
        ends = np.concatenate(
            map_blocks(extremes, row_blocks(len(images), max(rbm.M.shape), rbm.M.size))
        )
    return int(np.sum(ends.min(axis=0) > 1 - STUCK)), int(np.sum(ends.max(axis=0) < STUCK))
