"""The lab from Python: the script's own code, on arrays (n, nvisible) with values in [0, 1].

A model from load_model also takes images as its training file stored them.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lab_common.arrays import Array, as_samples, value_range
from lab_common.errors import InputError, naming_keywords
from lab_common.reading.pixel_format import PixelFormat, transpose_each
from lab_common.running.blocks import all_cores, map_blocks, row_blocks
from lab_rbm import rbm as lab
from lab_rbm.model import RBM, p_hidden
from lab_rbm.workbench.evaluation.generate import CHAIN_STEPS, run_chains
from lab_rbm.workbench.evaluation.likelihood import binarise_for_scoring, log_p_star
from lab_rbm.workbench.evaluation.scores import estimate_log_z
from lab_rbm.workbench.recipes.method import Method, choose_method
from lab_rbm.workbench.trained import Model

Seed = int | np.random.Generator | None


@naming_keywords()
def fit(
    images: ArrayLike,
    start: RBM | None = None,
    *,
    validation: ArrayLike | None = None,
    callback: Callable[[int, Model], object] | None = None,
    seed: int = 0,
    **given: Any,
) -> Model:
    """Train a model, from `start` if given. The other keywords are the settings of rbm.py.

    With `validation` rows, the model that is best on them is returned. `callback` gets the number
    of each epoch and the model after it, except in the tuned recipe's trials.
    """
    if unknown := sorted(given.keys() - Method().settings()):
        raise InputError(f"{unknown[0]} is no setting of fit; it may be a setting of the script")
    lab.Settings(seed=seed, **{name: value for name, value in given.items() if value is not None})
    data = _pixels(images, start)
    held_out = None if validation is None else _pixels(as_samples(validation, data.shape[1]), start)

    def watch(model: Model) -> None:
        model.pixel_format = _format(start)
        if callback and model.total_errors and not model.learning.get("trials"):
            callback(len(model.total_errors), model)

    with all_cores(), np.errstate(over="ignore", invalid="ignore"):  # Training reports overflow.
        method = choose_method(given, data, start)
        model = lab.fit(data, method, np.random.default_rng(seed), start, held_out, watch)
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


def log_likelihoods(rbm: RBM, images: ArrayLike, ais_steps: int = 10_000, seed: int = 0) -> Array:
    """log P(v) of each row, in nats: exact up to 20 hidden units, and beyond that by AIS."""
    v = binarise_for_scoring(_pixels(images, rbm))
    return log_p_star(rbm, v) - float(
        estimate_log_z(rbm, v, ais_steps, np.random.default_rng(seed))["log_z"]
    )


def log_likelihood(rbm: RBM, images: ArrayLike, ais_steps: int = 10_000, seed: int = 0) -> float:
    """The mean of log_likelihoods."""
    return float(log_likelihoods(rbm, images, ais_steps, seed).mean())


def _pixels(images: ArrayLike, rbm: RBM | None) -> Array:
    stored = _format(rbm)
    pixels = stored.prepare(as_samples(images, len(rbm.M) if rbm else None), stored.shape)
    low, high = value_range(pixels)
    if low < 0 or high > 1:
        raise InputError(f"binary units need values in [0, 1], not {low} to {high}: scale them")
    return np.ascontiguousarray(pixels, dtype=np.float32)


def _format(rbm: RBM | None) -> PixelFormat:
    return rbm.pixel_format if isinstance(rbm, Model) else PixelFormat()
