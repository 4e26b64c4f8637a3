"""The two labs as the grader and users run them, each in a process of its own."""

import json
import signal
import subprocess
import sys

import numpy as np
import pytest
from conftest import RBM_SCRIPT, RICA_SCRIPT, ROOT, run_python, saved
from scipy.io import loadmat

from lab_rbm import api
from lab_rbm.storage import load_model

RBM_FIGURES = {"error", "weights", "reconstructions", "samples", "completions"}
RICA_FIGURES = {"patches", "cost", "filters", "bases", "reconstructions"}
QUICK = {RBM_SCRIPT: ["--maxepoch", 2], RICA_SCRIPT: ["--maxiter", 2]}
both_scripts = pytest.mark.parametrize("script", QUICK, ids=["rbm", "rica"])


def figures(folder):
    return {path.stem for path in folder.glob("*.png")}


def default_run(script, cwd):
    run = run_python(script, cwd=cwd)
    assert (run.returncode, run.stderr) == (0, "")
    assert len(run.stdout.splitlines()) < 20
    [folder] = (cwd / "results").iterdir()
    return folder


def test_rbm_defaults(tmp_path):
    folder = default_run(RBM_SCRIPT, tmp_path)
    results, model = saved(folder)
    assert figures(folder) == RBM_FIGURES
    assert figures(folder / "units") == {f"unit_{j:03d}" for j in range(1, 11)}
    assert model["M"].shape == (784, 10)
    assert len(results["total_error"]) == 200
    assert results["total_error"][-1] < 0.8 * results["total_error"][0]
    unseen = loadmat(ROOT / "data" / "mnist_train.mat")["data"][:20_000] / 255
    assert api.log_likelihood(load_model(folder).rbm, unseen) >= -182


def test_rica_defaults(tmp_path):
    folder = default_run(RICA_SCRIPT, tmp_path)
    results, model = saved(folder)
    assert figures(folder) == RICA_FIGURES
    assert results["gradient_error"] < 1e-6
    assert results["cost"][-1] / 10_000 == pytest.approx(0.473, abs=0.005)
    np.testing.assert_allclose(model["W"] @ model["W"].T, np.eye(50), atol=0.05)
    # A clean filter is local: noise would put about half of its energy in its ten largest pixels.
    assert np.sort(model["W"] ** 2)[:, -10:].sum(axis=1).min() > 0.75


def test_the_wheel_installs_both_commands_with_their_data(tmp_path):
    assert (
        run_python("-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT).returncode
        == 0
    )
    [wheel] = tmp_path.glob("*.whl")
    site = tmp_path / "site"
    run_python(
        "-m", "pip", "install", "--no-deps", "--no-index", "--target", site, wheel, cwd=tmp_path
    )
    for name, script in (("lab-rbm", RBM_SCRIPT), ("lab-rica", RICA_SCRIPT)):
        [command] = site.glob(f"bin/{name}*")
        run = run_python(command, *QUICK[script], cwd=tmp_path, PYTHONPATH=str(site))
        assert (run.returncode, run.stderr) == (0, "")
    run = run_python("-m", "lab_common.hand_in", "labs.zip", cwd=tmp_path, PYTHONPATH=str(site))
    assert (run.returncode, run.stderr) == (0, "")


@both_scripts
def test_runs_repeat_exactly_with_one_thread_or_two(script, tmp_path):
    for threads, seed in (("1", 0), ("2", 0), ("2", 1)):
        flags = [*QUICK[script], "--seed", seed, "--out", f"{threads}-{seed}"]
        run_python(script, *flags, cwd=tmp_path, OPENBLAS_NUM_THREADS=threads)
    (one, one_model), (two, two_model), (_, other) = (
        saved(tmp_path / n) for n in ("1-0", "2-0", "2-1")
    )
    weights = "M" if script == RBM_SCRIPT else "W"
    assert one == two
    assert (one_model[weights] == two_model[weights]).all()
    assert (one_model[weights] != other[weights]).any()


@both_scripts
def test_show_does_not_block_without_a_display(script, few, tmp_path):
    run = run_python(
        script, *QUICK[script], "--data", few, "--show", cwd=tmp_path, MPLBACKEND="agg"
    )
    assert (run.returncode, run.stderr) == (0, "")
    assert "no display" in run.stdout


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
@pytest.mark.parametrize(
    ("script", "flags", "history", "drawn"),
    [
        (RBM_SCRIPT, ["--maxepoch", "120"], "total_error", RBM_FIGURES),
        (RICA_SCRIPT, ["--maxiter", "120", "--patches", "100000"], "cost", RICA_FIGURES),
    ],
    ids=["rbm", "rica"],
)
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_what_has_finished(number, script, flags, history, drawn, tmp_path):
    with subprocess.Popen(
        [sys.executable, script, *flags, "--out", tmp_path],
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(
            signal.SIGINT, signal.SIG_DFL
        ),  # Background jobs ignore it.
    ) as process:
        next(line for line in process.stdout if "30/120" in line)
        process.send_signal(number)
        assert "Interrupted" in process.stdout.read()
    results, _ = saved(tmp_path)
    assert (process.returncode, results["status"]) == (130, "interrupted")
    assert 30 <= len(results[history]) < 120
    assert figures(tmp_path) == drawn


def test_the_rbm_comparison(few, tmp_path):
    run = run_python(ROOT / "lab_rbm" / "compare.py", "--data", few, "--out", "out", cwd=tmp_path)
    assert (run.returncode, run.stderr) == (0, "")
    results = json.loads((tmp_path / "out" / "results.json").read_text())
    rows = {row["name"]: row for row in results["experiments"]}
    assert (
        rows["16 units"]["error"]
        < rows["1 unit"]["error"]
        < rows["zero biases, 20 epochs"]["error"]
    )
    assert rows["exact gradient, L-BFGS"]["log_likelihood"] > rows["CD-10"]["log_likelihood"] + 5
    assert results["variance_ratio"]["start"] > 1.5
    assert figures(tmp_path / "out") == {"comparison"}


def test_the_rica_comparison(tmp_path):
    run = run_python(ROOT / "lab_rica" / "compare.py", "--out", "out", cwd=tmp_path)
    assert (run.returncode, run.stderr) == (0, "")
    results = json.loads((tmp_path / "out" / "results.json").read_text())
    rows = {row["name"]: row for row in results["experiments"]}
    assert rows["defaults"]["sparsity"] < rows["random filters"]["sparsity"] - 0.1
    assert rows["4x, handout's cost"]["gain"] > 3
    for size in (2, 4, 8):
        row = rows[f"{size}x, overcomplete cost"]
        assert (row["twins"], row["largest_cosine"] < 0.8) == (0, True)
        assert row["reconstruction_error"] < 0.01
        assert row["sparsity"] < rows["81 filters, complete"]["sparsity"] + 0.03
    assert min(results["separation"]) > 0.99
    assert rows["no projection, lambda 0.5"]["shortest_row"] < 0.5
    assert figures(tmp_path / "out") == {"filters", "mistakes", "measures", "separation"}
