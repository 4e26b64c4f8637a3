"""The flags that are not about training, and what a run starts from, checked before any work."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from lab_common.arrays import Array
from lab_common.errors import InputError
from lab_common.reading.images import Images, bundled, load_images
from lab_common.running.model_file import check_bundled_data_fits
from lab_common.settings import DataSettings, flag, setting
from lab_rica import run_soft_ica as lab
from lab_rica.workbench.fitting.costs import Variant, choose_variant, ica_variant
from lab_rica.workbench.models.method import SCRIPT_VARIABLES, Method
from lab_rica.workbench.models.model_file import load_model
from lab_rica.workbench.models.trained import FilterBank, Model, Unmixing, random_filters
from lab_rica.workbench.preparing import cut_patches, whiten

MNIST = bundled("mnist_train.mat")
ONLY_FOR_BANKS = ("zca_epsilon", "remove_dc", "penalty", "pooling", "handout_cost")


@dataclass(frozen=True, kw_only=True)
class Options(DataSettings):
    seed: int = setting(lab.seed, "the same seed gives the same result")
    start: str | None = setting(None, "a model.mat to go on from", name="from")
    export_features: bool = setting(False, "save the features of every image in features.mat")


class Problem(NamedTuple):
    images: Images
    method: Method
    samples: Array  # (n, pixels): patches or, for some models from api.fit, whole images
    x: Array  # the samples, whitened
    start: Model
    variant: Variant

    def model(self, W: Array) -> Model:
        """The start, with the optimiser's filters as the cost sees them."""
        return replace(self.start, W=self.variant.filters(W))


def set_up(
    asked: dict[str, Any], options: Options, script: Mapping[str, Any], rng: np.random.Generator
) -> Problem:
    """The settings are those `asked` for, over a saved model's, over the script's variables."""
    Method(**asked)  # Checks the values before any file is read.
    saved = None if options.start is None else load_model(options.start)
    defaults = {name: script[name] for name in SCRIPT_VARIABLES}
    method = Method(**defaults | _kept_from(saved, asked) | asked)
    if "epsilon" in asked and method.penalty == "logcosh":
        raise InputError("--epsilon plays no part in --penalty logcosh: leave it out")
    if saved and options.start and options.data is None:
        check_bundled_data_fits(options.start, saved.own_data, trains=method.maxiter > 0)
    images = load_images(options, MNIST, any_range=True, like=saved.pixel_format if saved else None)

    start: Model
    if isinstance(saved, Unmixing):
        samples = _samples_to_unmix(saved, images, method, asked, rng)
        x, start = saved.whiten(samples), saved
        variant = ica_variant(x, saved.W, method.epsilon)
    else:
        samples = cut_patches(images, method, rng)
        if isinstance(saved, FilterBank) and _keeps_its_whitening(saved, asked):
            x, start = saved.whiten(samples), saved
        else:
            W = saved.W if saved else random_filters(method.features, samples.shape[1], rng)
            x, start = whiten(samples, W, method)
        variant = choose_variant(x, method)

    start = replace(
        start,
        reconstruction_scale=variant.reconstruction_scale,
        pixel_format=images.pixel_format,
        settings=vars(method),
        own_data=saved.own_data if saved and not method.maxiter else options.data is not None,
    )
    return Problem(images, method, samples, x, start, variant)


def _kept_from(saved: Model | None, asked: dict[str, Any]) -> dict[str, Any]:
    if saved is None:
        return {}
    sizes = {"features": len(saved.W)}
    width = math.isqrt(len(saved.whitening))
    if width**2 == len(saved.whitening) and width > 1:
        sizes["patch_width"] = width
    elif isinstance(saved, FilterBank):
        raise InputError(f"the model's filters have {len(saved.whitening)} pixels: no square patch")
    for name, size in sizes.items():
        if asked.get(name, size) != size:
            raise InputError(f"{flag(name)} is {asked[name]}, but the model has {size}")
    remove_dc = isinstance(saved, FilterBank) and saved.remove_dc
    return {**saved.settings, **sizes, "remove_dc": remove_dc}


def _keeps_its_whitening(bank: FilterBank, asked: dict[str, Any]) -> bool:
    """Not if the file had only W, nor if a flag asks for another whitening."""
    has_one = not np.array_equal(bank.whitening, np.eye(len(bank.whitening)))
    stored = {"zca_epsilon": bank.settings.get("zca_epsilon"), "remove_dc": bank.remove_dc}
    return has_one and all(asked.get(name, value) == value for name, value in stored.items())


def _samples_to_unmix(
    model: Unmixing, images: Images, method: Method, asked: dict[str, Any], rng: np.random.Generator
) -> Array:
    for name in ONLY_FOR_BANKS:
        if name in asked:
            raise InputError(f"{flag(name)} does not apply to a model from api.fit")
    columns, shape = len(model.whitening), images.pixel_format.shape
    if shape and math.prod(shape) == columns:
        if asked.keys() & {"npatches", "patch_width"}:
            raise InputError("the model takes whole images: leave out --patches and --patch-width")
        return images.rows()
    if method.patch_width**2 != columns:
        raise InputError(
            f"the model takes rows of {columns} values, which these images do not give"
        )
    return cut_patches(images, method, rng)
