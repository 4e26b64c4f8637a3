"""RICA's model.mat. docs/files.md lists its variables."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from lab_common.errors import InputError
from lab_common.model_file import read_model, write_model
from lab_common.reading.layout import size_text
from lab_common.reading.pixel_format import PixelFormat
from lab_rica.patches import PATCH_NORM_EPSILON
from lab_rica.workbench.model import RICA, Whitener

STORED_SETTINGS: dict[str, type] = {"lambda": float, "epsilon": float, "zca_epsilon": float}
STORED_SETTINGS |= {"remove_dc": bool, "handout_cost": bool, "pooling": int, "penalty": str}


def save_model(path: str | Path, model: Any) -> None:
    """Save a RICA model, or a fitted ReconstructionICA, as the script does."""
    model = getattr(model, "model_", model)
    whitening, remove_dc, normalised, mean, unwhitening = model.whitener
    variables = {
        "W": model.W,
        "patch_width": math.sqrt(len(model.whitener.whitening)),
        "patch_norm_epsilon": PATCH_NORM_EPSILON,
        **{name: model.settings[name] for name in STORED_SETTINGS if name in model.settings},
        "reconstruction_gain": model.gain,
        "whitening": whitening,
        "remove_dc": remove_dc,
        "normalised": normalised,
        "sample_mean": mean,
        **({} if unwhitening is None else {"unwhitening": unwhitening}),
        **model.pixel_format.variables(),
    }
    write_model(Path(path), variables)


def load_model(path: str | Path) -> RICA:
    variables = read_model(path, needs=("W",))
    W = np.array(variables["W"], np.float64, order="C", ndmin=2)
    whitening = np.array(variables.get("whitening", np.eye(W.shape[-1])), order="C", ndmin=2)
    mean = variables.get("sample_mean", 0.0)
    if np.size(mean) == whitening.size:  # There is one component, whose axis reading dropped.
        whitening, W = whitening.reshape(-1, 1), W.reshape(-1, 1)
    if whitening.shape[1:] != W.shape[1:]:
        raise InputError(f"{path}: whitening is {size_text(whitening.shape)}, which does not fit W")
    settings: dict[str, Any] = {"features": len(W), "patch_width": math.isqrt(len(whitening))}
    settings |= {n: kind(variables[n]) for n, kind in STORED_SETTINGS.items() if n in variables}
    normalised = bool(variables.get("normalised", True))
    if (unwhitening := variables.get("unwhitening")) is not None:
        unwhitening = unwhitening.reshape(whitening.shape[::-1])
    whitener = Whitener(whitening, settings.get("remove_dc", False), normalised, mean, unwhitening)
    gain = float(variables.get("reconstruction_gain", 1))
    return RICA(W, whitener, PixelFormat.from_variables(variables), gain, settings)
