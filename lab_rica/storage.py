"""RICA's model.mat. docs/files.md lists its variables."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from lab_common.errors import InputError
from lab_common.model_file import read_model, write_model
from lab_common.reading.images import PixelFormat
from lab_common.reading.layout import size_text
from lab_rica.model import RICA, Whitener
from lab_rica.patches import PATCH_NORM_EPSILON

STORED_SETTINGS = {"lambda": float, "epsilon": float, "zca_epsilon": float, "remove_dc": bool}


def save_model(path: str | Path, model: RICA) -> None:
    variables = {
        "W": model.W,
        "patch_width": math.sqrt(len(model.whitener.whitening)),
        "patch_norm_epsilon": PATCH_NORM_EPSILON,
        **{name: model.settings[name] for name in STORED_SETTINGS if name in model.settings},
        **model.whitener._asdict(),
        **(model.pixel_format.variables() if model.pixel_format else {}),
    }
    write_model(Path(path), variables)


def load_model(path: str | Path) -> RICA:
    variables = read_model(path, needs=("W",))
    W = np.array(variables["W"], np.float64, order="C", ndmin=2)
    width = math.isqrt(W.shape[-1])
    if W.ndim != 2 or width**2 != W.shape[1]:
        raise InputError(f"{path}: W is {size_text(W.shape)}, so its rows are not square patches")
    settings: dict[str, Any] = {"features": len(W), "patch_width": width}
    settings |= {n: kind(variables[n]) for n, kind in STORED_SETTINGS.items() if n in variables}
    whitening = variables.get("whitening", np.eye(width**2))
    if whitening.shape != (width**2, width**2):
        raise InputError(f"{path}: whitening is {size_text(whitening.shape)}, which does not fit W")
    whitener = Whitener(whitening, settings.get("remove_dc", False))
    return RICA(W, whitener, PixelFormat.from_variables(variables), settings)
