"""model.mat and features.mat: MATLAB v5 files, which MATLAB, Octave and SciPy all open."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from scipy.io import savemat

from lab_common.arrays import Array
from lab_common.errors import InputError
from lab_common.reading.formats import read_arrays
from lab_common.running.run_folder import whole_file

MODEL_FORMAT = 1
MAX_FEATURE_VALUES = 500_000_000  # MATLAB reads at most 2 GB in one variable of such a file.


def write_model(file: BinaryIO, variables: dict[str, Any]) -> None:
    """Variables that are None are left out."""
    present = {name: value for name, value in variables.items() if value is not None}
    savemat(file, {"format_version": MODEL_FORMAT, **present}, oned_as="row")
    file.flush()
    os.fsync(file.fileno())  # On disk before it replaces the previous model.


def check_feature_count(values: int) -> None:
    if values > MAX_FEATURE_VALUES:
        raise InputError(
            f"features.mat holds at most {MAX_FEATURE_VALUES:,} values, not {values:,}"
        )


def write_features(folder: Path, features: Array, labels: Array | None) -> None:
    variables = {"features": features}
    if labels is not None:  # A column of numbers, or of cells with words.
        variables["labels"] = labels.astype(object if labels.dtype.kind == "U" else float)[:, None]
    with whole_file(folder / "features.mat") as file:
        savemat(file, variables)


def read_model(path: str | Path, needs: tuple[str, ...]) -> dict[str, Array]:
    """The variables of a model file, or of the model.mat in a run's folder."""
    path = _model_path(path)
    variables = {n: a for n, a in read_arrays(path).items() if a.dtype.kind != "O"}
    if np.any(variables.get("format_version", MODEL_FORMAT) > np.array(MODEL_FORMAT)):
        raise InputError(f"{path} was saved by a newer release of these labs: update them")
    if missing := [name for name in needs if name not in variables]:
        raise InputError(f"{path} is not a model for this lab: it has no {', '.join(missing)}")
    if broken := [name for name in needs if not (np.abs(variables[name]) < np.float64(1e30)).all()]:
        raise InputError(f"{path}: {broken[0]} holds NaN, infinity or values beyond 1e30")
    return variables


def check_bundled_data_fits(path: str, own_data: bool | None, trains: bool) -> None:
    """For --from without --data. Only a model of the bundled digits may go on with them.

    `own_data` is what the model's file says. One that does not say may have results.json beside it.
    """
    source = None
    with suppress(OSError, ValueError, KeyError, TypeError):
        results = json.loads(_model_path(path).with_name("results.json").read_text())
        source = results["settings"].get("data")
        if own_data is None:
            own_data = source is not None
    if own_data:
        raise InputError(f"{path} was trained on {source or 'your own data'}: name it with --data")
    if own_data is None and trains:
        raise InputError(f"{path} does not say what it was trained on: name that with --data")


def _model_path(path: str | Path) -> Path:
    return Path(path) / "model.mat" if Path(path).is_dir() else Path(path)
