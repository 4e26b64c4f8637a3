"""The RBM's model.mat. docs/files.md lists its variables."""

from pathlib import Path
from typing import Any

import numpy as np

from lab_common.errors import InputError
from lab_common.model_file import read_model, write_model
from lab_common.reading.layout import size_text
from lab_common.reading.pixel_format import PixelFormat
from lab_rbm.model import RBM
from lab_rbm.workbench.recipes.method import Method
from lab_rbm.workbench.trained import Model


def save_model(path: str | Path, model: Any) -> None:
    """Save an RBM, or a fitted BinaryRBM, as the script does."""
    model = getattr(model, "model_", model)
    variables = model._asdict()
    if isinstance(model, Model):
        variables |= model.pixel_format.variables()
        if model.method:
            state = model.method._asdict()
            variables["training"] = {n: v for n, v in state.items() if v is not None}
    write_model(Path(path), variables)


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
    model = Model(M.reshape(visible.size, hidden.size), visible.ravel(), hidden.ravel())
    model.pixel_format = PixelFormat.from_variables(variables)
    stored: dict[str, Any] = {}
    for name, default in Method()._asdict().items():
        if (value := variables.get(f"training.{name}")) is not None:
            stored[name] = (int if default is None else type(default))(value.item())
    model.method = Method(**stored) if stored else None
    model.total_errors, model.learning = [], {}
    return model
