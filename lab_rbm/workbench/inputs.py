"""Everything that a run reads, checked before any work starts."""

from pathlib import Path
from typing import NamedTuple

from lab_common.arrays import Array
from lab_common.errors import InputError
from lab_common.reading.images import bundled, load_held_out, load_images
from lab_common.reading.layout import size_text
from lab_common.reading.pixel_format import PixelFormat
from lab_common.running.settings import HeldOutSettings
from lab_rbm.storage import load_model
from lab_rbm.workbench.trained import Model

DIGITS = bundled("digitRBM.mat", str(Path(__file__).parent))


class Inputs(NamedTuple):
    data: Array  # (n, nvisible) float32 in [0, 1]
    targets: Array | None  # (n,) each image's class
    pixel_format: PixelFormat
    test: Array | None
    validation: Array | None
    start: Model | None
    descriptions: list[str]


def load_inputs(files: HeldOutSettings, model: str | None, binarise: str | None) -> Inputs:
    """The images, any test and validation images, and the model to start from, if one is named."""
    start = None if model is None else load_model(model)
    like = start.pixel_format if start else None
    images = load_images(files, DIGITS, like=like)
    if start and like:
        nvisible = len(start.M)
        if nvisible != images.shape[0] * images.shape[1] or like.shape not in (None, images.shape):
            raise InputError(
                f"the model is for images of {size_text(like.shape or (nvisible,))} pixels, "
                f"but these are {size_text(images.shape)}"
            )
    thresholded = binarise == "threshold" if binarise else bool(like and like.thresholded)
    pixel_format = images.pixel_format._replace(thresholded=thresholded)
    others = {role: load_held_out(files, role, DIGITS, images) for role in ("test", "validation")}
    test, validation = (other.rows(thresholded) if other else None for other in others.values())
    described = [f"{role} data {other.description}" for role, other in others.items() if other]
    data, descriptions = images.rows(thresholded), [images.description, *described]
    return Inputs(data, images.labels, pixel_format, test, validation, start, descriptions)
