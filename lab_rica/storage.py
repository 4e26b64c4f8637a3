"""RICA's model.mat. docs/files.md lists its variables."""

from __future__ import annotations

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from lab_common.arrays import Array
from lab_common.errors import InputError
from lab_common.images import Preparation
from lab_common.layout import size_text
from lab_common.model_file import read_model, write_model
from lab_rica.model import PATCH_NORM_EPSILON, RICA, Preprocessing

if TYPE_CHECKING:
    from lab_rica.run_soft_ica import Settings

STORED_SETTINGS = {"lambda_": float, "epsilon": float, "zca_epsilon": float, "remove_dc": bool}


class SavedRICA(NamedTuple):
    W: Array
    preprocessing: Preprocessing | None  # None if it is to be fitted anew
    preparation: Preparation
    settings: dict[str, Any]


def save_model(path: Path, model: RICA, preparation: Preparation, settings: Settings) -> None:
    variables = {
        "W": model.W,
        "whitening": model.preprocessing.whitening,
        "patch_width": float(settings.patch_width),
        "patch_norm_epsilon": PATCH_NORM_EPSILON,
        **{name.rstrip("_"): getattr(settings, name) for name in STORED_SETTINGS},
        **preparation.variables(),
    }
    write_model(path, variables)


def load_model(path: str | Path) -> SavedRICA:
    variables = read_model(path, needs=("W",))
    W = np.array(variables["W"], np.float64, order="C", ndmin=2)
    width = math.isqrt(W.shape[-1])
    if W.ndim != 2 or width**2 != W.shape[1]:
        raise InputError(f"{path}: W is {size_text(W.shape)}, so its rows are not square patches")
    settings: dict[str, Any] = {"features": len(W), "patch_width": width}
    for name, kind in STORED_SETTINGS.items():
        if name.rstrip("_") in variables:
            settings[name] = kind(variables[name.rstrip("_")])
    preprocessing = None
    if (whitening := variables.get("whitening")) is not None:
        if whitening.shape != (width**2, width**2):
            raise InputError(
                f"{path}: whitening is {size_text(whitening.shape)}, which does not fit W"
            )
        preprocessing = Preprocessing(whitening, settings.get("remove_dc", False))
    return SavedRICA(W, preprocessing, Preparation.from_variables(variables), settings)
