import json
import os
import subprocess
import sys
import warnings
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import settings
from scipy.io import loadmat

from lab_common.reading.images import load_images
from lab_common.settings import DataSettings

ROOT = Path(__file__).resolve().parents[1]
RBM_SCRIPT = ROOT / "lab_rbm" / "rbm.py"
RICA_SCRIPT = ROOT / "lab_rica" / "run_soft_ica.py"

settings.register_profile("seeded", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("seeded")


def shared(name):
    path = ROOT.parent / "shared" / name
    if not path.exists():
        pytest.skip(f"needs {name}, which is not part of the project")
    return path


def run_python(*arguments, cwd, **environment):
    """Run as a grader would: a new process, no display, and the project not on the path."""
    env = {
        k: v for k, v in os.environ.items() if k not in ("DISPLAY", "WAYLAND_DISPLAY", "PYTHONPATH")
    }
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env=env | {"PYTHONUTF8": "1"} | environment,
        capture_output=True,
        encoding="utf-8",
        check=False,
        timeout=600,
    )


def read_images(path, any_range=False, **flags):
    return load_images(DataSettings(data=str(path), **flags), Path(), any_range=any_range)


def saved(folder):
    return json.loads((folder / "results.json").read_text()), loadmat(folder / "model.mat")


def figures(folder):
    return {path.stem for path in folder.glob("*.png")}


@pytest.fixture
def no_figures(monkeypatch):
    """For tests of other things: drawing is most of a short run's time."""
    monkeypatch.setattr("lab_rbm.workbench.plots.save_figures", lambda *arguments: None)
    monkeypatch.setattr("lab_rica.workbench.plots.model_figures", lambda *arguments: {})


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture(scope="session")
def digits():
    """200 digits as uint8 rows, 20 of each class, and their labels."""
    course = loadmat(ROOT / "data" / "digitRBM.mat")
    return np.rint(course["data"][::50] * 255).astype(np.uint8), course["targets"][::50].argmax(1)


@pytest.fixture(scope="session")
def small(digits):
    """The digits as 10 x 10 bits."""
    return digits[0].reshape(-1, 28, 28)[:, 4:24:2, 4:24:2].reshape(-1, 100) > 100


@pytest.fixture(scope="session")
def few(tmp_path_factory, digits):
    """A small data file."""
    path = tmp_path_factory.mktemp("data") / "few.npz"
    np.savez(path, images=digits[0], labels=digits[1])
    return path


@pytest.fixture
def call(monkeypatch, capsys, tmp_path):
    """Call a script's main() in this process and in an empty folder."""
    folder = tmp_path / "cwd"
    folder.mkdir()
    monkeypatch.chdir(folder)

    def call(module, *arguments):
        try:
            with warnings.catch_warnings():
                module.main(list(map(str, arguments)))
            status = 0
        except SystemExit as stop:
            status = stop.code
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err, folder=folder)

    return call
