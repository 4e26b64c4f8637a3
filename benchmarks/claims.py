"""The manual's claims about quality that take too long for the tests, each beside its bound."""

import json
import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest.mock import patch

from scipy.io import loadmat
from sklearn.decomposition import FastICA
from sklearn.linear_model import LogisticRegression

from benchmarks.density import data_sets
from benchmarks.racing import timed
from lab_common.running.comparison import markdown_table
from lab_rbm import api as rbm_api
from lab_rbm.storage import load_model
from lab_rbm.workbench.evaluation import partition
from lab_rbm.workbench.evaluation.likelihood import exact_log_z
from lab_rbm.workbench.inputs import DIGITS
from lab_rica import api as rica_api
from lab_rica import compare, self_taught
from lab_rica.workbench.inputs import MNIST

REFERENCE = Path(__file__).resolve().parents[2] / "shared" / "reference"  # not part of the project

Claim = tuple[str, float, float, float]  # What is measured, its value, and its lowest and highest.


def claims() -> None:
    rows = [
        {
            "claim": name,
            "value": value,
            "bounds": f"{low:g} to {high:g}",
            "holds": str(low <= value <= high),
        }
        for name, value, low, high in (*_likelihood(), *_rica())
    ]
    print(markdown_table(rows, {key: (key, ".4g" if key == "value" else "") for key in rows[0]}))
    if any(row["holds"] == "False" for row in rows):
        sys.exit("A claim does not hold.")


def _likelihood() -> Iterator[Claim]:
    """AIS is made to run where enumeration would be used."""
    sets = {data.name: data.train for data in data_sets()} | {"digits": loadmat(DIGITS)["data"]}
    for name, rows in sets.items():
        model = rbm_api.fit(rows, nhidden=16, recipe="tuned")
        with patch.object(partition, "MAX_EXACT_UNITS", 0):
            found = [partition.estimate_log_z(model.rbm, model.mixture, None, s) for s in range(10)]
        exact = exact_log_z(model.rbm)
        worst = max(abs(log_z.value - exact) for log_z in found)
        bound = 0.15 if name == "digits" else 0.1  # as docs/likelihood.md says
        yield f"AIS's worst error in log Z, of ten seeds: {name}", worst, 0, bound
    if REFERENCE.is_dir():
        model = load_model(REFERENCE / "rbm_cd25_500.mat")
        v = loadmat(REFERENCE / "mnist_test_binarised.mat")["data"]
        seconds, score = timed(lambda: rbm_api.log_likelihood(model, v))
        yield "the published CD-25 model", score, -86.65, -86.05
        yield "seconds to score it", seconds, 0, 30


def _rica() -> Iterator[Claim]:
    accuracy = _results(self_taught, "--labelled", "1000")["accuracy"]
    yield "accuracy from 1,000 labels", accuracy["rica"], 0.97, 1
    yield "its lead over random filters", accuracy["rica"] - accuracy["random"], 0, 1

    rows = {row["name"]: row for row in _results(compare)["experiments"]}
    for size in (2, 4, 8):
        row = rows[f"{size}x, overcomplete cost"]
        yield f"largest cosine, {size} times overcomplete", row["largest_cosine"], 0, 0.8
        yield "its reconstruction error", row["reconstruction_error"], 0, 0.01

    mnist = loadmat(MNIST)
    x, y = mnist["data"][:15_000] / 255, mnist["targets"][:15_000].argmax(axis=1)
    varying = x[:, x[:5000].any(axis=0)]  # FastICA loses components if column 0 is constant.
    warnings.filterwarnings("ignore", "FastICA did not converge")
    peer = FastICA(50, random_state=0).fit(varying[:5000])
    ours, theirs = (
        LogisticRegression(max_iter=999).fit(z[:5000], y[:5000]).score(z[5000:], y[5000:])
        for z in (rica_api.fit(x[:5000], 50).transform(x), peer.transform(varying))
    )
    yield "accuracy of 50 components, less FastICA's", ours - theirs, -0.002, 1


def _results(script: Any, *flags: str) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        script.main([*flags, "--out", folder])
        return json.loads(Path(folder, "results.json").read_text())
