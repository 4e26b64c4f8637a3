"""Where the data is, and what a run leaves in its folder."""

import json
import sys
from datetime import datetime
from pathlib import Path
from typing import Any

from scipy.io import savemat

from lab_rbm.model import RBM

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT / "lab_data" if (ROOT / "lab_data").is_dir() else ROOT / "data"  # pip uses the first.


def new_folder() -> Path:
    folder = Path("results", f"rbm-{datetime.now():%Y%m%d-%H%M%S-%f}")
    try:
        folder.mkdir(parents=True)
    except OSError as error:
        sys.exit(f"{error}. To save elsewhere, run the script from a folder that you can write to.")
    return folder


def save_run(folder: Path, rbm: RBM, settings: dict[str, Any], errors: list[float]) -> None:
    variables = {"format_version": 1, **rbm._asdict(), "image_shape": [28.0, 28.0]}
    variables |= {"own_data": False, "training": {**settings, "epochs_done": len(errors)}}
    savemat(folder / "model.mat", variables)
    status = "finished" if len(errors) == settings["maxepoch"] else "interrupted"
    results = {"format_version": 1, "status": status, "settings": settings, "total_error": errors}
    (folder / "results.json").write_text(json.dumps(results, indent=2))


def show_in_notebook(folder: Path) -> None:
    ipython = sys.modules.get("IPython")
    if ipython and hasattr(ipython.get_ipython(), "kernel"):
        for path in sorted(folder.glob("*.png")):
            ipython.display.display(ipython.display.Image(path.read_bytes()))
