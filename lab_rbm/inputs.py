"""Everything that a run reads, checked before any work starts."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from lab_common.arrays import Array
from lab_common.errors import InputError
from lab_common.images import Images, Preparation, load_images, load_test_images
from lab_common.layout import Shape, size_text
from lab_rbm.model import RBM
from lab_rbm.recipes import complete
from lab_rbm.storage import load_model

if TYPE_CHECKING:
    from lab_rbm.rbm import Settings


class Inputs(NamedTuple):
    images: Array  # (n, nvisible) float32 in [0, 1]
    labels: Array | None  # (n,)
    shape: Shape
    preparation: Preparation
    test_images: Array | None
    start: RBM | None
    descriptions: list[str]


def load_inputs(settings: Settings, given: Collection[str]) -> tuple[Settings, Inputs]:
    """Read the model, images and test images, and complete the settings to suit them."""
    saved = None if settings.from_ is None else load_model(settings.from_)
    if saved:
        nhidden = saved.rbm.M.shape[1]
        if "nhidden" in given and settings.nhidden != nhidden:
            raise InputError(f"--nhidden is {settings.nhidden}, but the model has {nhidden} units")
        binarise = settings.binarise if "binarise" in given else saved.binarise
        settings = replace(settings, nhidden=nhidden, binarise=binarise)

    data = load_images(settings, like=saved.preparation if saved else None)
    if saved:
        nvisible, shape = len(saved.rbm.M), saved.preparation.shape
        if nvisible != data.shape[0] * data.shape[1] or shape not in (None, data.shape):
            raise InputError(
                f"the model is for images of {size_text(shape or (nvisible,))} pixels, "
                f"but these are {size_text(data.shape)}"
            )
    images = _pixels(data, settings.binarise)
    settings = complete(settings, given, images)
    descriptions = [data.description]

    test_images = None
    if settings.test_data is not None:
        test = load_test_images(settings, data)
        test_images = _pixels(test, settings.binarise)
        descriptions.append(f"test data {test.description}")
    start = saved.rbm if saved else None
    return settings, Inputs(
        images, data.labels, data.shape, data.preparation, test_images, start, descriptions
    )


def _pixels(data: Images, binarise: str) -> Array:
    images = data.rows()
    return np.rint(images, out=images) if binarise == "threshold" else images
