"""Nothing that a run has saved is overwritten, half-written or lost."""

import errno
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import saved

from lab_common import model_file
from lab_common.errors import InputError
from lab_common.running import run_folder
from lab_common.running.run_folder import new_run
from lab_common.running.settings import RunSettings
from lab_rbm import rbm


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
    run = call(rbm, "--data", few, "--out", "a")
    assert run.status == 1
    assert "No space left" in run.err
    assert {path.name for path in (run.folder / "a").iterdir()} == {"model.mat", "results.json"}
    (results, model), (wanted, wanted_model) = (
        saved(run.folder / "a"),
        saved(run.folder / "two epochs"),
    )
    assert results["total_error"] == wanted["total_error"]
    assert (model["M"] == wanted_model["M"]).all()
