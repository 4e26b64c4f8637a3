"""Time to a good RBM, trained on MNIST and scored on its test set."""

import io
import itertools
import json
import math
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import rbm_peers
from benchmarks.racing import CORES, Row, row, timed, turn
from lab_common.arrays import Array
from lab_common.reading.images import load_images
from lab_common.settings import DataSettings
from lab_rbm import api
from lab_rbm.model import RBM
from lab_rbm.workbench.evaluation.ais import quick_log_z
from lab_rbm.workbench.evaluation.likelihood import binarise_for_scoring, log_p_star
from lab_rbm.workbench.evaluation.scores import likelihood_scores
from lab_rbm.workbench.inputs import DIGITS
from lab_rica.workbench.inputs import MNIST

FIRST_RELEASE = "11d9a74"
SETTINGS = list(itertools.product((20, 100), (0.01, 0.05, 0.2)))  # a batch size and a rate
PEERS = {"scikit-learn": rbm_peers.scikit_learn, "torch": rbm_peers.plain_torch}
SCREENING_SECONDS, SCORED_AT = 5.0, [2.5, 5, 10, 20, 40, 60]
SHORT: dict[int, dict[str, Any]] = {16: {"maxepoch": 24}, 500: {}}
LONGEST: dict[str, Any] = {"maxepoch": 680, "k": 3}


def mnist(nhidden: int) -> tuple[Array, Array]:
    """Thresholded for 16 units, as in the published baselines."""
    train, test = (load_images(DataSettings(), f).rows(nhidden == 16) for f in (MNIST, DIGITS))
    return train, binarise_for_scoring(test)


def quick_score(rbm: RBM, train: Array, test: Array) -> float:
    log_z, _ = quick_log_z(rbm, binarise_for_scoring(train[:1000]), 1500)
    return float(log_p_star(rbm, test).mean()) - log_z


def peers() -> Iterator[Row]:
    """Each peer's best of six settings after 5 s is given 60 s. Ours gets ever more images."""
    for nhidden in (16, 500):
        train, test = mnist(nhidden)
        score = partial(quick_score, train=train, test=test)
        for name, peer in PEERS.items():
            threads = CORES if nhidden > 16 else 1  # Whichever is faster in the table of epochs.
            run = partial(_snapshots, peer, train, nhidden, threads)
            best = max(SETTINGS, key=lambda s: score(run(s, [SCREENING_SECONDS])[0][1]))
            goal, seconds = max((score(rbm), t) for t, rbm in run(best, SCORED_AT))
            for images in (1000 * 2**doublings for doublings in itertools.count()):
                epochs = math.ceil(images / len(train))
                job = partial(api.fit, recipe="tuned", nhidden=nhidden, maxepoch=epochs)
                with turn(CORES):
                    took, model = timed(partial(job, train[:images]))
                if (reached := score(model.rbm)) >= goal:
                    break
            print(f"  {name} at {best} reaches {goal:.1f}; ours {reached:.1f} in {images} images")
            times = {("ours", CORES): [took], (name, threads): [seconds]}
            yield row(f"{nhidden} units, to the peer's best in 60 s, {goal:.1f}", times)


def _snapshots(
    peer: Callable[..., Iterator[RBM]],
    train: Array,
    nhidden: int,
    threads: int,
    setting: tuple[int, float],
    seconds: list[float],
) -> list[tuple[float, RBM]]:
    """The time and the peer's model, as soon as each of the `seconds` has passed."""
    kept: list[tuple[float, RBM]] = []
    with turn(threads):
        began = time.perf_counter()
        for rbm in peer(itertools.cycle(np.split(train, 12)), nhidden, *setting):
            if (now := time.perf_counter() - began) >= seconds[len(kept)]:
                kept.append((now, rbm))
            if len(kept) == len(seconds):
                break
    return kept


def first_release(nhidden: int) -> Iterator[Row]:
    """Training alone. The old recipe's 100 epochs at 500 units are alike, so five are timed."""
    train, test = mnist(nhidden)
    epochs, times = (36, 1) if nhidden == 16 else (5, 20)
    root = Path(__file__).resolve().parents[1]
    archive = subprocess.check_output(["git", "archive", FIRST_RELEASE], cwd=root)
    with tempfile.TemporaryDirectory() as folder, tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall(folder, filter="data")
        np.save(f"{folder}/x.npy", train)
        code = "import numpy, time; from lab_rbm import api; x = numpy.load('x.npy')\n"
        code += f"t = time.time(); api.fit(x, recipe='tuned', nhidden={nhidden}, maxepoch={epochs})"
        code += "; print(time.time() - t)"
        old = times * json.loads(subprocess.check_output([sys.executable, "-c", code], cwd=folder))
    seconds, score = _train_and_score(train, test, nhidden, SHORT[nhidden])
    yield row(
        f"{nhidden} units, to {score:.2f}",
        {("ours", CORES): [seconds], (FIRST_RELEASE, CORES): [old]},
    )


def longest() -> None:
    _train_and_score(*mnist(500), 500, LONGEST)


def _train_and_score(
    train: Array, test: Array, nhidden: int, given: dict[str, Any]
) -> tuple[float, float]:
    with turn(CORES):
        seconds, model = timed(lambda: api.fit(train, recipe="tuned", nhidden=nhidden, **given))
        scores = likelihood_scores(model.rbm, train, test, 20_000, seed=0)
    score, gap = scores["test_log_likelihood"], scores.get("reverse_ais", {}).get("gap", 0)
    print(f"  {nhidden} units, {given}: {score:.2f}, gap {gap:.2f}, in {seconds:.0f} s", flush=True)
    return seconds, score
