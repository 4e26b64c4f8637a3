"""The scripts with flags, as users run them."""

import json
import os
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from conftest import RBM_SCRIPT, RICA_SCRIPT, ROOT, figures, run_python, saved

from lab_rbm import compare as rbm_compare
from lab_rica import compare as rica_compare

RBM_FIGURES = {"error", "weights", "reconstructions", "samples", "completions"}
RICA_FIGURES = {"patches", "cost", "filters", "bases", "reconstructions"}
QUICK = {RBM_SCRIPT: ["--maxepoch", 2], RICA_SCRIPT: ["--maxiter", 2]}
both_scripts = pytest.mark.parametrize("script", QUICK, ids=["rbm", "rica"])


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
    for threads, seed in (("1", 0), ("2", 0)):
        flags = [*QUICK[script], "--seed", seed, "--out", f"{threads}-{seed}"]
        run_python(script, *flags, cwd=tmp_path, OPENBLAS_NUM_THREADS=threads)
    (one, one_model), (two, two_model) = (saved(tmp_path / n) for n in ("1-0", "2-0"))
    weights = "M" if script == RBM_SCRIPT else "W"
    assert one == two
    assert (one_model[weights] == two_model[weights]).all()


def test_show_does_not_block_without_a_display(few, tmp_path):
    script = RICA_SCRIPT
    run = run_python(
        script, *QUICK[script], "--data", few, "--show", cwd=tmp_path, MPLBACKEND="agg"
    )
    assert (run.returncode, run.stderr) == (0, "")
    assert "no display" in run.stdout


@both_scripts
def test_a_workbench_needs_only_the_three_libraries_and_no_stdout(script, few, tmp_path):
    code = f"""
import os, runpy, sys
sys.modules.update(threadpoolctl=None, tqdm=None, pymatreader=None, h5py=None, sklearn=None)
os.close(1); sys.stdout = None  # As Python starts under `>&-`.
sys.argv = {[str(word) for word in (script, *QUICK[script], "--data", few, "--out", "a")]}
runpy.run_path(sys.argv[0], run_name="__main__")
"""
    run = run_python("-c", code, cwd=tmp_path)
    assert (run.returncode, run.stderr, saved(tmp_path / "a")[0]["status"]) == (0, "", "finished")


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize(
    ("script", "name", "flags", "history", "drawn"),
    [
        (RBM_SCRIPT, "SIGINT", "--maxepoch 120", "total_error", RBM_FIGURES),
        (RICA_SCRIPT, "SIGTERM", "--maxiter 120 --patches 100000", "cost", RICA_FIGURES),
    ],
    ids=["rbm", "rica"],
)
def test_a_signal_saves_what_has_finished(script, name, flags, history, drawn, tmp_path):
    with subprocess.Popen(
        [sys.executable, script, *flags.split(), "--out", tmp_path],
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # Jobs may ignore it.
    ) as process:
        next(line for line in process.stdout if "30/120" in line)
        process.send_signal(getattr(signal, name))
        assert "Interrupted" in process.stdout.read()
    results, _ = saved(tmp_path)
    assert (process.returncode, results["status"]) == (130, "interrupted")
    assert 30 <= len(results[history]) < 120
    assert figures(tmp_path) == drawn


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX terminal")
def test_a_terminal_that_closes_does_not_lose_the_run(few, tmp_path):
    import fcntl
    import struct
    import termios

    screen, terminal = os.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 120, 0, 0))
    with subprocess.Popen(
        [sys.executable, RBM_SCRIPT, "--data", few, "--maxepoch", "1000000", "--out", tmp_path],
        stdout=terminal,
        stderr=terminal,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    ) as process:
        os.close(terminal)
        shown = b""
        while b"total error" not in shown:
            shown += os.read(screen, 1000)
        os.close(screen)
        process.send_signal(signal.SIGHUP)
    results, _ = saved(tmp_path)
    assert (process.returncode, results["status"]) == (130, "interrupted")
    assert results["total_error"]
    assert figures(tmp_path) == RBM_FIGURES


def test_the_rbm_comparison(call, small, tmp_path, monkeypatch):
    monkeypatch.setattr(rbm_compare, "AIS_STEPS", 50)
    quick = [
        (group, name, {"maxepoch": 60} | given) for group, name, given in rbm_compare.EXPERIMENTS
    ]
    monkeypatch.setattr(rbm_compare, "EXPERIMENTS", quick)
    np.save(tmp_path / "x.npy", small)
    folder = call(rbm_compare, "--data", "../x.npy", "--out", "a").folder / "a"
    results = json.loads((folder / "results.json").read_text())
    rows = {row["name"]: row for row in results["experiments"]}
    assert rows["16 units"]["error"] < rows["1 unit"]["error"]
    assert rows["exact gradient, L-BFGS"]["log_likelihood"] > rows["CD-10"]["log_likelihood"] + 5
    assert results["variance_ratio"]["start"] > 1.5
    assert figures(folder) == {"comparison"}


def test_the_rica_comparison(call, few, monkeypatch):
    monkeypatch.setattr(rica_compare, "LAB", replace(rica_compare.LAB, npatches=1500, maxiter=40))
    smaller = [each for each in rica_compare.EXPERIMENTS if each.features < 600]
    monkeypatch.setattr(rica_compare, "EXPERIMENTS", smaller)
    folder = call(rica_compare, "--data", few, "--out", "a").folder / "a"
    results = json.loads((folder / "results.json").read_text())
    rows = {row["name"]: row for row in results["experiments"]}
    assert rows["defaults"]["sparsity"] < rows["random filters"]["sparsity"] - 0.1
    assert rows["4x, handout's cost"]["gain"] > 3
    overcomplete = rows["4x, overcomplete cost"]
    assert (overcomplete["twins"], overcomplete["reconstruction_error"] < 0.01) == (0, True)
    assert min(results["separation"]) > 0.99
    assert rows["no projection, lambda 0.5"]["shortest_row"] < 0.5
    assert figures(folder) == {"filters", "mistakes", "measures", "separation"}
