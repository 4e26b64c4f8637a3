"""RICA's model.mat. docs/files.md lists its variables."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from lab_common.errors import InputError
from lab_common.reading.layout import size_text
from lab_common.reading.pixel_format import PixelFormat
from lab_common.running.model_file import read_model
from lab_rica.patches import PATCH_NORM_EPSILON
from lab_rica.workbench.models.trained import FilterBank, Model, Unmixing

# Each stored setting, with its variable in the file and its type.
STORED_SETTINGS: dict[str, tuple[str, type]] = {
    "lam": ("lambda", float),
    "epsilon": ("epsilon", float),
    "zca_epsilon": ("zca_epsilon", float),
    "penalty": ("penalty", str),
    "pooling": ("pooling", int),
    "handout_cost": ("handout_cost", bool),
}


def model_variables(model: Model) -> dict[str, Any]:
    return {
        "W": model.W,
        "patch_width": math.sqrt(len(model.whitening)),
        "patch_norm_epsilon": PATCH_NORM_EPSILON,
        **{variable: model.settings.get(name) for name, (variable, _) in STORED_SETTINGS.items()},
        "reconstruction_gain": model.reconstruction_scale,
        "whitening": model.whitening,
        "sample_mean": model.mean,
        "normalised": isinstance(model, FilterBank),
        "remove_dc": isinstance(model, FilterBank) and model.remove_dc,
        "unwhitening": model.unwhitening if isinstance(model, Unmixing) else None,
        "own_data": model.own_data,
        **model.pixel_format.variables(),
    }


def load_model(path: str | Path) -> Model:
    """Only W is needed, so filters from MATLAB load too."""
    variables = read_model(path, needs=("W",))
    W = np.array(variables["W"], np.float64, order="C", ndmin=2)
    whitening = np.array(variables.get("whitening", np.eye(W.shape[-1])), order="C", ndmin=2)
    mean = variables.get("sample_mean", 0.0)
    if np.size(mean) == whitening.size:  # There is one component, whose axis reading dropped.
        whitening, W = whitening.reshape(-1, 1), W.reshape(-1, 1)
    if whitening.shape[1:] != W.shape[1:]:
        raise InputError(f"{path}: whitening is {size_text(whitening.shape)}, which does not fit W")

    common: dict[str, Any] = {
        "W": W,
        "whitening": whitening,
        "mean": mean,
        "reconstruction_scale": float(variables.get("reconstruction_gain", 1)),
        "pixel_format": PixelFormat.from_variables(variables),
        "own_data": bool(variables["own_data"]) if "own_data" in variables else None,
        "settings": {
            name: kind(variables[variable])
            for name, (variable, kind) in STORED_SETTINGS.items()
            if variable in variables
        },
    }
    if variables.get("normalised", True):
        return FilterBank(**common, remove_dc=bool(variables.get("remove_dc", False)))
    if "unwhitening" not in variables:
        return Unmixing(**common, unwhitening=np.linalg.pinv(whitening))
    return Unmixing(**common, unwhitening=variables["unwhitening"].reshape(whitening.shape[::-1]))
