"""The RBM's model.mat. docs/files.md lists its variables."""

from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np

from lab_common.arrays import Array
from lab_common.errors import InputError
from lab_common.reading.layout import size_text
from lab_common.reading.pixel_format import PixelFormat
from lab_common.running.model_file import read_model
from lab_rbm.model import RBM
from lab_rbm.workbench.models.method import Method, Progress
from lab_rbm.workbench.models.mixture import Mixture
from lab_rbm.workbench.models.trained import Model


def model_variables(model: Model) -> dict[str, Any]:
    variables = model.rbm._asdict() | model.pixel_format.variables() | {"own_data": model.own_data}
    if model.mixture:
        variables["mixture_shares"], variables["mixture_log_odds"] = model.mixture
    if model.method:
        training = model.method.settings() | asdict(model.progress)
        variables["training"] = {
            name: value for name, value in training.items() if value is not None
        }
    return variables


def load_model(path: str | Path) -> Model:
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
    training = {
        name.removeprefix("training."): value.item()
        for name, value in variables.items()
        if name.startswith("training.") and value.size == 1
    }
    return Model(
        rbm=RBM(M.reshape(visible.size, hidden.size), visible.ravel(), hidden.ravel()),
        pixel_format=PixelFormat.from_variables(variables),
        method=_method(training),
        progress=Progress(
            rows=int(training.get("rows", 0)),
            epochs_done=int(training.get("epochs_done", 0)),
            open_to_trial=bool(training.get("open_to_trial")),
        ),
        own_data=bool(variables["own_data"]) if "own_data" in variables else None,
        mixture=_mixture(path, variables, nvisible=visible.size),
    )


def _mixture(path: str | Path, variables: dict[str, Array], nvisible: int) -> Mixture | None:
    if "mixture_shares" not in variables:
        return None
    shares = np.array(variables["mixture_shares"], np.float32).ravel()
    log_odds = np.array(variables.get("mixture_log_odds", []), np.float32)
    is_sound = (shares > 0).all() and np.isfinite(shares).all() and np.isfinite(log_odds).all()
    if log_odds.size != shares.size * nvisible or not is_sound:
        raise InputError(
            f"{path}: mixture_shares and mixture_log_odds do not describe a mixture of "
            f"{nvisible} bits. Delete both, and the model can still be used"
        )
    return Mixture(shares, log_odds.reshape(shares.size, nvisible).copy())


def _method(training: dict[str, Any]) -> Method | None:
    stored = Method.own(training)
    for each in fields(Method):  # MATLAB may have saved whole numbers as doubles.
        if each.type in (int, int | None) and each.name in stored:
            stored[each.name] = int(stored[each.name])
    if stored.get("learning_rate") == 0:  # The exact recipe has none.
        del stored["learning_rate"]
    return Method(**stored) if stored else None
