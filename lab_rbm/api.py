"""The lab from Python: the script's own code, on arrays (n, nvisible) with values in [0, 1]."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lab_common.arrays import Array
from lab_common.blocks import all_cores, map_blocks, row_blocks
from lab_common.errors import InputError
from lab_common.samples import as_samples
from lab_common.settings import HeldOutSettings
from lab_rbm.generate import CHAIN_STEPS, run_chains
from lab_rbm.model import RBM, initial_rbm, p_hidden
from lab_rbm.rbm import Settings
from lab_rbm.recipes import complete
from lab_rbm.scores import likelihood_scores
from lab_rbm.training import train

SCRIPT_ONLY = {"from_", "binarise", "likelihood", "ais_steps", *vars(HeldOutSettings())} - {"seed"}


def fit(images: ArrayLike, start: RBM | None = None, **given: Any) -> RBM:
    """Train a model, from `start` if given. The keywords are the training settings of rbm.py."""
    if unused := sorted(SCRIPT_ONLY.intersection(given)):
        raise InputError(f"{unused[0]} is a setting of the script, not of fit")
    pixels = _pixels(images, start)
    if start:
        given["nhidden"] = len(start.hidden_bias)
    settings = complete(Settings(**given), given, pixels)
    rng = np.random.default_rng(settings.seed)
    rbm = start or initial_rbm(pixels, settings.nhidden, settings.zero_biases, rng)
    with all_cores():
        for latest, _ in train(rbm, pixels, settings, rng):
            rbm = latest
    return rbm


def hidden_features(rbm: RBM, images: ArrayLike) -> Array:
    """P(h = 1 | v) for each image, (n, nhidden)."""
    pixels = _pixels(images, rbm)
    with all_cores():
        blocks = row_blocks(len(pixels), 1000)
        return np.concatenate(map_blocks(lambda rows: p_hidden(rbm, pixels[rows]), blocks))


def draw_samples(rbm: RBM, start: ArrayLike, steps: int = CHAIN_STEPS, seed: int = 0) -> Array:
    """Pixel probabilities at the end of one Gibbs chain from each row of `start`."""
    return run_chains(rbm, _pixels(start, rbm), np.random.default_rng(seed), steps)


def log_likelihood(
    rbm: RBM, images: ArrayLike, ais_steps: int = Settings.ais_steps, seed: int = 0
) -> float:
    """Mean nats per image: exact up to 20 hidden units, and beyond that by AIS."""
    scores = likelihood_scores(rbm, _pixels(images, rbm), None, ais_steps, seed, reverse=False)
    return float(scores["log_likelihood"])


def _pixels(images: ArrayLike, rbm: RBM | None) -> Array:
    pixels = as_samples(images, len(rbm.M) if rbm else None)
    low, high = pixels.min(), pixels.max()
    if low < 0 or high > 1:
        raise InputError(f"binary units need values in [0, 1], not {low} to {high}: scale them")
    return np.ascontiguousarray(pixels, dtype=np.float32)
