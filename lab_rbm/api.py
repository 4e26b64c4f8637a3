"""The lab from Python: the script's own code, on arrays (n, nvisible) with values in [0, 1].

A model from load_model also takes images as its training file stored them.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lab_common.arrays import Array, as_samples
from lab_common.errors import InputError, naming_keywords
from lab_common.reading.pixel_format import PixelFormat, transpose_each
from lab_common.running.blocks import all_cores, map_blocks, row_blocks
from lab_rbm import rbm as lab
from lab_rbm.evaluation.generate import CHAIN_STEPS, run_chains
from lab_rbm.evaluation.scores import likelihood_scores
from lab_rbm.model import RBM, p_hidden
from lab_rbm.recipes.method import Method, choose_method
from lab_rbm.trained import Model

Seed = int | np.random.Generator | None


@naming_keywords()
def fit(images: ArrayLike, start: RBM | None = None, seed: int = 0, **given: Any) -> Model:
    """Train a model, from `start` if given. The keywords are the training settings of rbm.py."""
    lab.Settings(seed=seed, **given)
    if unused := sorted(given.keys() - Method._fields):
        raise InputError(f"{unused[0]} is a setting of the script, not of fit")
    data = _pixels(images, start)
    with all_cores():
        model = lab.fit(data, choose_method(given, data, start), np.random.default_rng(seed), start)
    model.pixel_format = _format(start)
    return model


def hidden_features(rbm: RBM, images: ArrayLike) -> Array:
    """P(h = 1 | v) for each image, (n, nhidden)."""
    pixels = _pixels(images, rbm)
    with all_cores():
        blocks = row_blocks(len(pixels), 1000)
        return np.concatenate(map_blocks(lambda rows: p_hidden(rbm, pixels[rows]), blocks))


def draw_samples(rbm: RBM, start: ArrayLike, steps: int = CHAIN_STEPS, seed: Seed = None) -> Array:
    """Pixel probabilities at the end of one Gibbs chain from each row of `start`."""
    p_v = run_chains(rbm, _pixels(start, rbm), np.random.default_rng(seed), steps)
    stored = _format(rbm)
    return transpose_each(p_v, stored.shape) if stored.transposed and stored.shape else p_v


def log_likelihood(
    rbm: RBM, images: ArrayLike, ais_steps: int = lab.Settings.ais_steps, seed: int = 0
) -> float:
    """Mean nats per image: exact up to 20 hidden units, and beyond that by AIS."""
    scores = likelihood_scores(rbm, _pixels(images, rbm), None, ais_steps, seed, reverse=False)
    return float(scores["log_likelihood"])


def _pixels(images: ArrayLike, rbm: RBM | None) -> Array:
    stored = _format(rbm)
    pixels = stored.prepare(as_samples(images, len(rbm.M) if rbm else None), stored.shape)
    low, high = pixels.min(), pixels.max()
    if low < 0 or high > 1:
        raise InputError(f"binary units need values in [0, 1], not {low} to {high}: scale them")
    return np.ascontiguousarray(pixels, dtype=np.float32)


def _format(rbm: RBM | None) -> PixelFormat:
    return rbm.pixel_format if isinstance(rbm, Model) else PixelFormat()
