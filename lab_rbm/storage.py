"""Save and load the RBM's model.mat from Python. docs/files.md lists its variables."""

from pathlib import Path
from typing import Any

from lab_common.running.model_file import write_model
from lab_common.running.run_folder import whole_file
from lab_rbm.workbench.models.model_file import load_model, model_variables
from lab_rbm.workbench.models.trained import as_model

__all__ = ["load_model", "save_model"]


def save_model(path: str | Path, model: Any) -> None:
    """Save a model, the lab's bare RBM or a fitted BinaryRBM, as the script does."""
    variables = model_variables(as_model(getattr(model, "model_", model)))
    with whole_file(Path(path)) as file:
        write_model(file, variables)
