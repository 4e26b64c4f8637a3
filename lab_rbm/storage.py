"""The RBM's model.mat. docs/files.md lists its variables."""

import time
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from lab_common.errors import InputError
from lab_common.images import Preparation
from lab_common.layout import size_text
from lab_common.model_file import read_model, write_model
from lab_common.run_folder import Run
from lab_rbm.model import RBM

CHECKPOINT_SECONDS = 30


class SavedRBM(NamedTuple):
    rbm: RBM
    preparation: Preparation
    binarise: Literal["sample", "threshold"]


def load_model(path: str | Path) -> SavedRBM:
    """Only M, visible_bias and hidden_bias are needed, so a model from MATLAB loads too."""
    variables = read_model(path, needs=RBM._fields)
    M, visible, hidden = (
        np.array(variables[name], np.float32, order="C", ndmin=1) for name in RBM._fields
    )
    # Reading drops axes of length one, as with a single hidden unit.
    if M.squeeze().shape != tuple(n for n in (*visible.shape, *hidden.shape) if n > 1):
        raise InputError(
            f"{path}: M is {size_text(M.shape)}, but the biases call for "
            f"{visible.size} x {hidden.size} (visible x hidden)"
        )
    rbm = RBM(M.reshape(visible.size, hidden.size), visible.ravel(), hidden.ravel())
    binarise: Literal["sample", "threshold"] = (
        "threshold" if variables.get("thresholded") else "sample"
    )
    return SavedRBM(rbm, Preparation.from_variables(variables), binarise)


class ModelSaver:
    """Saves the model and its errors: at the end, and now and then in case the run is killed."""

    def __init__(self, run: Run, preparation: Preparation, binarise: str) -> None:
        self.run = run
        self.choices = {**preparation.variables(), "thresholded": binarise == "threshold"}
        self.saved_at = time.monotonic()

    def save(self, rbm: RBM, total_errors: list[float]) -> None:
        write_model(self.run.folder / "model.mat", {**rbm._asdict(), **self.choices})
        self.run.save_results(total_error=total_errors)
        self.saved_at = time.monotonic()

    def save_if_due(self, rbm: RBM, total_errors: list[float]) -> None:
        if time.monotonic() - self.saved_at >= CHECKPOINT_SECONDS:
            self.save(rbm, total_errors)
