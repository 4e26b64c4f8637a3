"""The lab from Python: the script's own code, on arrays (n, nvisible) with values in [0, 1].

A model from load_model also takes images as its training file stored them.
"""

import warnings
from collections.abc import Callable
from dataclasses import fields
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lab_common.arrays import Array, as_samples, column_names, positions_of, value_range
from lab_common.blocks import all_cores, map_blocks, row_blocks
from lab_common.errors import InputError, naming_keywords
from lab_common.reading.formats import MAX_VALUES
from lab_common.reading.pixel_format import PixelFormat
from lab_common.running.training_log import Event, Step
from lab_common.settings import RunSettings
from lab_rbm.model import RBM, p_hidden
from lab_rbm.units import sample_independently
from lab_rbm.workbench import training
from lab_rbm.workbench.evaluation.completion import fill_in
from lab_rbm.workbench.evaluation.generate import CHAIN_STEPS, draw_from_model, run_chains
from lab_rbm.workbench.evaluation.likelihood import binarise_for_scoring, log_p_star
from lab_rbm.workbench.evaluation.partition import estimate_log_z
from lab_rbm.workbench.evaluation.scores import check_in_reverse
from lab_rbm.workbench.models.method import Method
from lab_rbm.workbench.models.trained import Model, as_model
from lab_rbm.workbench.recipes.choosing import choose_method
from lab_rbm.workbench.recipes.history import Job

Seed = int | np.random.Generator | None


@naming_keywords()
def fit(
    images: ArrayLike,
    start: Model | RBM | None = None,
    *,
    validation: ArrayLike | None = None,
    callback: Callable[[int, Model], object] | None = None,
    seed: int = 0,
    **given: Any,
) -> Model:
    """Train a model, from `start` if given. The other keywords are the script's training flags.

    With `validation` rows, the model that is best on them is returned. `callback` gets the number
    of each epoch and the model after it, except in the tuned recipe's trials.
    """
    if unknown := sorted(given.keys() - {each.name for each in fields(Method)}):
        raise InputError(f"{unknown[0]} is no setting of fit; it may be a setting of the script")
    before = None if start is None else as_model(start)
    data = _pixels(images, before)
    pixel_format = before.pixel_format if before else PixelFormat(columns=column_names(images))
    held_out = None
    if validation is not None:
        held_out = _pixels(
            as_samples(validation, data.shape[1], names=pixel_format.columns), before
        )

    def report(event: Event[Model]) -> None:
        if callback and isinstance(event, Step):
            callback(event.number, event.state)

    with all_cores(), np.errstate(all="ignore"):  # Training reports overflow itself.
        method, progress = choose_method(given, data, before)
        job = Job(
            data=data,
            held_out=held_out,
            method=method,
            progress=progress,
            rng=np.random.default_rng(RunSettings(seed=seed).seed),
            pixel_format=pixel_format,
            report=report,
        )
        model = training.fit(job, before, in_a_hurry=True)
    if warning := model.record.warning("learning_rate"):
        warnings.warn(warning, stacklevel=3)
    return model


def hidden_features(rbm: Model | RBM, images: ArrayLike) -> Array:
    """P(h = 1 | v) for each image, (n, nhidden)."""
    model = as_model(rbm)
    pixels = _pixels(images, model)
    blocks = row_blocks(len(pixels), max(model.M.shape), model.M.size)
    with all_cores():
        return np.concatenate(map_blocks(lambda rows: p_hidden(model.rbm, pixels[rows]), blocks))


def sample(model: Model | RBM, count: int, seed: Seed = None) -> Array:
    """`count` independent draws from the model, each mode in its true share: (count, nvisible)."""
    model = as_model(model)
    most = MAX_VALUES // len(model.M)
    if not isinstance(count, Integral) or not 1 <= count <= most:
        raise InputError(f"count must be a whole number from 1 to {most:,}, not {count!r}")
    rng = np.random.default_rng(seed)
    p_v = draw_from_model(model.rbm, model.mixture, count, rng)
    return model.pixel_format.restore(sample_independently(p_v, rng))


def complete(model: Model | RBM, rows: ArrayLike) -> Array:
    """`rows`, with each NaN replaced by its probability, given the rest of its row."""
    model = as_model(model)
    trained, given = model.pixel_format.columns, column_names(rows)
    stored = as_samples(rows, len(model.M), finite=False, names=trained)
    if np.isinf(stored).any():
        raise InputError("the rows hold infinity: mark what is missing with NaN")
    pixels = model.pixel_format.prepare(stored, model.pixel_format.shape).astype(np.float32)
    _check_range(np.nan_to_num(pixels))
    filled = model.pixel_format.restore(fill_in(model.rbm, model.mixture, pixels), like=stored)
    completed = np.where(np.isnan(stored), filled, stored)
    if trained and given:  # Back to the order in which the columns were given.
        return completed[:, np.argsort(positions_of(trained, given))]
    return completed


def draw_samples(
    rbm: Model | RBM, start: ArrayLike, steps: int = CHAIN_STEPS, seed: Seed = None
) -> Array:
    """Pixel probabilities at the end of one Gibbs chain from each row of `start`.

    A chain stays in the mode where it starts. For the model's own shares, call `sample`.
    """
    model = as_model(rbm)
    p_v = run_chains(model.rbm, _pixels(start, model), np.random.default_rng(seed), steps)
    return model.pixel_format.restore(p_v)


def log_likelihoods(
    rbm: Model | RBM, images: ArrayLike, ais_steps: int | None = None, seed: int = 0
) -> Array:
    """log P(v) of each row, in nats: exact if a layer has at most 20 units, and otherwise by AIS.

    It warns if reverse AIS disagrees.
    """
    model = as_model(rbm)
    v = binarise_for_scoring(_pixels(images, model))
    return log_p_star(model.rbm, v) - checked_log_z(model, v, ais_steps, seed)


def log_likelihood(
    rbm: Model | RBM, images: ArrayLike, ais_steps: int | None = None, seed: int = 0
) -> float:
    """The mean of log_likelihoods."""
    return float(log_likelihoods(rbm, images, ais_steps, seed).mean())


def checked_log_z(model: Model, v: Array, ais_steps: int | None = None, seed: int = 0) -> float:
    """The model's log Z. The binary rows v only decide whether it comes with a warning."""
    if ais_steps is not None and (not isinstance(ais_steps, Integral) or ais_steps < 1):
        raise InputError(f"ais_steps must be a whole number above 0, not {ais_steps!r}")
    log_z = estimate_log_z(model.rbm, model.mixture, ais_steps, seed)
    if log_z.chains:
        check = check_in_reverse(model.rbm, log_z.chains, v, seed)
        if warning := check.warning("ais_steps in log_likelihoods"):
            warnings.warn(warning, stacklevel=3)
    return log_z.value


def _pixels(images: ArrayLike, model: Model | None) -> Array:
    if model is None:
        pixels = as_samples(images)
    else:
        stored = model.pixel_format
        pixels = stored.prepare(
            as_samples(images, len(model.M), names=stored.columns), stored.shape
        )
    _check_range(pixels)
    return np.ascontiguousarray(pixels, dtype=np.float32)


def _check_range(pixels: Array) -> None:
    low, high = value_range(pixels)
    if low < 0 or high > 1:
        raise InputError(f"binary units need values in [0, 1], not {low} to {high}: scale them")
