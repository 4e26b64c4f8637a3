"""Nothing that a run has saved is overwritten, half-written or lost."""

import errno
import itertools
import json
import signal
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from conftest import saved

from lab_common.errors import InputError
from lab_common.reading import formats
from lab_common.running import model_file, run_folder
from lab_common.running.run_folder import new_run
from lab_common.running.training_log import TrainingLog
from lab_common.settings import RunSettings
from lab_rbm import compare as rbm_compare
from lab_rbm import rbm
from lab_rbm.storage import load_model
from lab_rica import compare as rica_compare
from lab_rica import run_soft_ica, self_taught, soft_ica_cost

pytestmark = pytest.mark.usefixtures("no_figures")


def test_runs_started_at_once_get_different_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def start(_):
        with new_run("lab", RunSettings()) as run:
            return run.folder

    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(start, range(8)))) == 8


def test_a_running_job_holds_its_empty_folder(tmp_path):
    settings = RunSettings(out=str(tmp_path))
    with (
        new_run("lab", settings),
        pytest.raises(InputError, match="in use"),
        new_run("lab", settings),
    ):
        pass
    assert (tmp_path / "results.json").exists()


def test_a_full_disk_keeps_the_last_checkpoint_whole(call, few, monkeypatch):
    savemat, saves = model_file.savemat, iter(range(99))

    def fill_the_disk_at_the_third_save(file, *args, **kwargs):
        if next(saves) < 2:
            return savemat(file, *args, **kwargs)
        file.write(b"MATLAB 5.0")
        raise OSError(errno.ENOSPC, "No space left on device")

    call(rbm, "--data", few, "--maxepoch", 2, "--out", "two epochs")
    monkeypatch.setattr(run_folder, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(model_file, "savemat", fill_the_disk_at_the_third_save)
    run = call(rbm, "--data", few, "--maxepoch", 5, "--out", "a")
    assert run.status == 1
    assert "No space left" in run.err
    assert {path.name for path in (run.folder / "a").iterdir()} == {"model.mat", "results.json"}
    (results, model), (wanted, wanted_model) = (
        saved(run.folder / "a"),
        saved(run.folder / "two epochs"),
    )
    assert results["total_error"] == wanted["total_error"]
    assert (model["M"] == wanted_model["M"]).all()


def die_at_call(number, function):
    calls = itertools.count(1)

    def dying(*args, **kwargs):
        if next(calls) == number:
            raise MemoryError
        return function(*args, **kwargs)

    return dying


@pytest.mark.parametrize(
    ("script", "step", "number", "kept"),
    [
        (run_soft_ica, "sparsity_term", 40, "cost"),
        (rbm_compare, "run_experiment", 3, "experiments"),
        (rica_compare, "run_experiment", 2, "experiments"),
        (self_taught, "fit_softmax", 2, "accuracy_by_label_count"),
    ],
)
def test_a_run_that_dies_keeps_what_it_had_finished(
    script, step, number, kept, call, few, monkeypatch
):
    monkeypatch.setattr(run_folder, "CHECKPOINT_SECONDS", 0)
    owner = soft_ica_cost if script is run_soft_ica else script
    monkeypatch.setattr(owner, step, die_at_call(number, getattr(owner, step)))
    run = call(script, "--data", few, "--out", "a", *["--validate"] * (script is self_taught))
    assert (run.status, run.err) == (1, "error: out of memory.\n")
    assert json.loads((run.folder / "a" / "results.json").read_text())[kept]


def test_lack_of_memory_is_not_called_a_damaged_file(call, monkeypatch):
    monkeypatch.setattr(formats, "loadmat", die_at_call(1, None))
    assert call(rbm, "--seed", 0).err == "error: out of memory.\n"


def test_rica_needs_little_more_than_two_copies_of_its_patches(call, few):
    call(run_soft_ica, "--data", few, "--maxiter", 1)  # Imports are not counted.
    tracemalloc.start()
    run = call(run_soft_ica, "--data", few, "--patches", 500_000, "--maxiter", 1, "--remove-dc")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert run.status == 0
    assert peak < 2.3 * 500_000 * 81 * 4


def test_a_checkpoint_that_cannot_be_written_does_not_end_training(call, few, monkeypatch):
    monkeypatch.setattr(run_folder, "CHECKPOINT_SECONDS", 0)
    savemat, saves = model_file.savemat, itertools.count()

    def fail_at_first(*arguments, **options):
        if next(saves) < 2:
            raise OSError(errno.EIO, "Input/output error")
        savemat(*arguments, **options)

    monkeypatch.setattr(model_file, "savemat", fail_at_first)
    run = call(rbm, "--data", few, "--maxepoch", 4, "--out", "a")
    assert (run.status, run.out.count("Skipped a checkpoint")) == (0, 2)
    assert len(saved(run.folder / "a")[0]["total_error"]) == 4


@pytest.mark.parametrize(("refusals", "newer"), [(2, False), (99, True)])
def test_a_model_that_another_program_holds_open_is_not_lost(
    refusals, newer, call, few, monkeypatch
):
    replace, attempts = Path.replace, itertools.count()

    def as_on_windows(source, target):
        if target.name == "model.mat" and target.exists() and next(attempts) < refusals:
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(source, target)

    monkeypatch.setattr(run_folder, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(Path, "replace", as_on_windows)
    run = call(rbm, "--data", few, "--maxepoch", 5, "--out", "a")
    assert (run.status, (run.folder / "a/model-newer.mat").exists()) == (0, newer)
    latest = load_model(run.folder / "a" / ("model-newer.mat" if newer else "model.mat"))
    assert latest.progress.epochs_done == 5


def test_an_interrupted_run_works_in_any_thread_and_keeps_the_callers_handler(
    call, few, monkeypatch
):
    def press_ctrl_c(log, event, advance):
        raise KeyboardInterrupt

    def mine(number, frame):
        pass

    monkeypatch.setattr(TrainingLog, "show", press_ctrl_c)
    before = signal.signal(signal.SIGINT, mine)
    try:
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(call, rbm, "--data", few).result().status == 130
        assert call(rbm, "--data", few).status == 130
    finally:
        assert signal.signal(signal.SIGINT, before) is mine


def test_a_signal_that_is_ignored_stays_ignored(tmp_path):
    before = signal.signal(signal.SIGTERM, signal.SIG_IGN)  # As nohup does with SIGHUP.
    try:
        with new_run("lab", RunSettings(out=str(tmp_path))):
            assert signal.getsignal(signal.SIGTERM) == signal.SIG_IGN
    finally:
        signal.signal(signal.SIGTERM, before)
