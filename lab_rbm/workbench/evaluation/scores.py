"""How good a model is: the measures that a run reports."""

from typing import Any

import numpy as np

from lab_common.arrays import Array
from lab_common.blocks import all_cores, map_blocks, row_blocks
from lab_rbm.model import RBM, p_hidden, pixel_log_odds
from lab_rbm.workbench.evaluation.ais import (
    OnLeg,
    ais_log_z,
    bootstrap,
    independent_units,
    reverse_ais_log_likelihood,
)
from lab_rbm.workbench.evaluation.likelihood import (
    MAX_EXACT_UNITS,
    SCORING_SEED,
    binarise_for_scoring,
    exact_log_z,
    independent_pixels,
    log_p_star,
)

REVERSE_IMAGES = 100
AGREEMENT = 0.3  # nats between AIS and reverse AIS
ROUNDS = (1, 3, 9)  # The multiples of --ais-steps that are tried until they agree.
STUCK = 0.01  # A unit is always off if it never fires with more than this probability.


def estimate_log_z(
    rbm: RBM, images: Array, ais_steps: int, rng: np.random.Generator, on_leg: OnLeg = None
) -> dict[str, Any]:
    """Exact or, for a large model, by AIS from a base that suits `images`."""
    if rbm.M.shape[1] <= MAX_EXACT_UNITS:
        return {"log_z_method": "exact", "log_z": exact_log_z(rbm)}
    log_z, *interval = ais_log_z(rbm, independent_units(rbm, images), ais_steps, rng, on_leg)
    return {
        "log_z_method": "AIS",
        "ais_steps": ais_steps,
        "log_z_interval": interval,
        "log_z": log_z,
    }


def likelihood_scores(
    rbm: RBM,
    images: Array,
    test_images: Array | None,
    ais_steps: int,
    seed: int,
    on_leg: OnLeg = None,
    reverse: bool = True,
) -> dict[str, Any]:
    """log Z and mean log-likelihoods in nats, under their names in results.json (docs/files.md)."""
    rng = np.random.default_rng(seed)
    scores = estimate_log_z(rbm, images, ais_steps, rng, on_leg)
    log_z, log_odds = scores["log_z"], pixel_log_odds(images)

    for prefix, grey in (("", images), ("test_", test_images)):
        if grey is not None:
            v = binarise_for_scoring(grey)
            scores[f"{prefix}log_likelihood"] = float(log_p_star(rbm, v).mean()) - log_z
            scores[f"{prefix}baseline_log_likelihood"] = independent_pixels(log_odds, v)

    if reverse and "ais_steps" in scores:
        # From the set scored last, and the same images for every model.
        v = v[np.random.default_rng(SCORING_SEED).permutation(len(v))[:REVERSE_IMAGES]]
        forwards, base = log_p_star(rbm, v) - log_z, independent_units(rbm, images)
        backwards = reverse_ais_log_likelihood(rbm, base, v, ais_steps, rng, on_leg)
        gap, *interval = bootstrap(forwards - backwards, lambda x: x.mean(axis=-1), rng)
        scores["reverse_ais"] = {
            "images": len(v),
            "log_likelihood": float(backwards.mean()),
            "ais_log_likelihood": float(forwards.mean()),
            "gap": gap,
            "gap_interval": interval,
        }
    return scores


def disagree(scores: dict[str, Any]) -> bool:
    return "reverse_ais" in scores and abs(scores["reverse_ais"]["gap"]) > AGREEMENT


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
