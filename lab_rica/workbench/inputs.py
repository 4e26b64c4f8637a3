"""Everything that a run reads, checked before any work starts."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lab_common.arrays import Array
from lab_common.errors import InputError
from lab_common.reading.images import Images, bundled, load_images
from lab_common.running.settings import DataSettings, flag
from lab_rica.storage import load_model
from lab_rica.workbench.model import Whitener

MNIST = bundled("mnist_train.mat", str(Path(__file__).parent))

# The values at the top of run_soft_ica.py that give way to a model, as long as they are unedited.
HANDOUT: dict[str, Any] = {"features": 50, "patch_width": 9, "remove_dc": False}
HANDOUT |= {"lambda_": 0.05, "epsilon": 0.01, "zca_epsilon": 1e-4}
HANDOUT |= {"penalty": "l1", "pooling": 1, "handout_cost": False}


class Start(NamedTuple):
    W: Array
    whitener: Whitener | None  # None if it is to be fitted anew.
    whole_images: bool  # A model from api.fit may take the rows of the data, not patches of them.


def load_inputs(
    files: DataSettings, given: Mapping[str, Any]
) -> tuple[Images, Start | None, dict[str, Any]]:
    """The images and, if a model is named, the place to start from and that model's settings."""
    if given.get("from_") is None:
        return load_images(files, MNIST, any_range=True), None, {}
    model = load_model(given["from_"])
    stored = {n: model.settings[n.rstrip("_")] for n in HANDOUT if n.rstrip("_") in model.settings}
    for name in ("features", "patch_width"):
        if given.get(name, stored[name]) != stored[name]:
            raise InputError(f"{flag(name)} is {given[name]}, but the model has {stored[name]}")
    changed = any(n in given and given[n] != stored.get(n) for n in ("zca_epsilon", "remove_dc"))
    whitens = not np.array_equal(model.whitener.whitening, np.eye(*model.whitener.whitening.shape))
    images = load_images(files, MNIST, any_range=True, like=model.pixel_format)
    pixels, shape = len(model.whitener.whitening), images.pixel_format.shape
    whole = bool(shape and not model.whitener.normalised and shape[0] * shape[1] == pixels)
    if not whole and stored["patch_width"] ** 2 != pixels:
        raise InputError(f"the model takes rows of {pixels} values, which these images do not give")
    if changed and not model.whitener.normalised:
        raise InputError("--zca-epsilon and --remove-dc do not apply to a model from api.fit")
    whitener = model.whitener if whitens and not changed else None
    return images, Start(model.W, whitener, whole), stored
