"""The flags that are not about training, and everything that a run reads."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from lab_common.arrays import Array
from lab_common.errors import InputError
from lab_common.reading.images import bundled, load_held_out, load_images
from lab_common.reading.layout import Shape, size_text
from lab_common.reading.pixel_format import PixelFormat
from lab_common.running.model_file import check_bundled_data_fits
from lab_common.settings import HeldOutSettings, setting
from lab_rbm import rbm as lab
from lab_rbm.workbench.models.model_file import load_model
from lab_rbm.workbench.models.trained import Model

DIGITS = bundled("digitRBM.mat")


@dataclass(frozen=True, kw_only=True)
class Options(HeldOutSettings):
    seed: int = setting(lab.seed, "the same seed gives the same result")
    start: str | None = setting(None, "a model.mat to go on from", name="from")
    export_features: bool = setting(False, "save P(h | v) of every image in features.mat")
    binarise: Literal["sample", "threshold"] = setting("sample", "how grey pixels become 0 or 1")
    validation_data: str | None = setting(None, "held-out images, to choose the model that is kept")
    validation_variable: str | None = setting(None, "--variable for them")
    validation_labels: str | None = setting(None, "--labels for them")
    likelihood: bool = setting(False, "score even a model of over 16 units, which takes longer")
    ais_steps: int | None = setting(None, "score by AIS, with this many steps", 100, 10_000_000)


class Inputs(NamedTuple):
    data: Array  # (n, nvisible) float32 in [0, 1]
    labels: Array | None  # (n,) each image's class
    shape: Shape
    pixel_format: PixelFormat
    test: Array | None
    validation: Array | None
    start: Model | None
    descriptions: list[str]


def load_inputs(options: Options, binarise: str | None, trains: bool) -> Inputs:
    """The images, any test and validation images, and the model to start from, if one is named.

    `binarise` is None unless its flag was given, and a model's own way then holds.
    """
    start, like = None, None
    if options.start is not None:
        start = load_model(options.start)
        like = start.pixel_format
        if options.data is None:
            check_bundled_data_fits(options.start, start.own_data, trains)
    images = load_images(options, DIGITS, like=like)
    if start is not None:
        _check_shape(start, images.shape)

    thresholded = binarise == "threshold"
    if binarise is None and like is not None:
        thresholded = like.thresholded
    test = load_held_out(options, "test", DIGITS, images)
    validation = load_held_out(options, "validation", DIGITS, images)
    descriptions = [images.description]
    if test:
        descriptions.append(f"test data {test.description}")
    if validation:
        descriptions.append(f"validation data {validation.description}")
    return Inputs(
        data=images.rows(thresholded),
        labels=images.labels,
        shape=images.shape,
        pixel_format=images.pixel_format._replace(thresholded=thresholded),
        test=test.rows(thresholded) if test else None,
        validation=validation.rows(thresholded) if validation else None,
        start=start,
        descriptions=descriptions,
    )


def _check_shape(model: Model, shape: Shape) -> None:
    nvisible, trained = len(model.M), model.pixel_format.shape
    if nvisible != shape[0] * shape[1] or trained not in (None, shape):
        raise InputError(
            f"the model is for images of {size_text(trained or (nvisible,))} pixels, "
            f"but these are {size_text(shape)}"
        )
