"""The labs as students meet them: alone, edited, zipped, in a notebook, and with their own code."""

import ast
import json
import re
import shutil
import signal
import subprocess
import sys
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pytest
from conftest import RBM_SCRIPT, RICA_SCRIPT, ROOT, figures, run_python, saved
from jupyter_client.manager import start_new_kernel
from scipy.io import loadmat
from test_imports import LAB_FILES

from lab_rbm import api, cd_k, rbm, units
from lab_rbm import model as rbm_model
from lab_rbm import storage as rbm_storage
from lab_rica import run_soft_ica, soft_ica_cost
from lab_rica import storage as rica_storage
from lab_rica.patches import random_patches, unit_length, whitening_map
from lab_rica.workbench import preparing
from lab_rica.zca2 import zca2

RBM_FIGURES = {"error", "weights", "reconstructions"}
RICA_FIGURES = {"patches", "cost", "filters", "bases", "reconstructions"}
both_labs = pytest.mark.parametrize("lab", [rbm, run_soft_ica], ids=["rbm", "rica"])


@pytest.fixture
def brief(monkeypatch):
    monkeypatch.setattr(rbm, "maxepoch", 3)
    monkeypatch.setattr(run_soft_ica, "maxiter", 3)


@pytest.fixture
def project(tmp_path):
    """A copy for a student to edit."""
    for name in ("lab_common", "lab_rbm", "lab_rica", "data", "docs"):
        shutil.copytree(ROOT / name, tmp_path / name)
    return tmp_path


def edit(script, **values):
    text = script.read_text("utf-8")
    for name, value in values.items():
        text, count = re.subn(rf"(?m)^{name} = \S+", f"{name} = {value!r}", text)
        assert count == 1
    script.write_text(text, "utf-8")


def only_run(cwd):
    [folder] = (cwd / "results").iterdir()
    return folder


def alone(script, folder):
    """The lab's own files and the data, with nothing else."""
    package = script.parent.name
    (folder / package).mkdir()
    for name in LAB_FILES[package]:
        shutil.copy(script.with_name(f"{name}.py"), folder / package)
    shutil.copytree(ROOT / "data", folder / "data")
    return folder / package / script.name


def default_runs(script, folder):
    """A plain run of the lab alone, and the workbench's."""
    run = run_python(alone(script, folder), cwd=folder)
    assert (run.returncode, run.stderr) == (0, "")
    assert run_python(script, "--seed", 0, "--out", "flags", cwd=folder).returncode == 0
    (plain, plain_model), (flags, flags_model) = saved(only_run(folder)), saved(folder / "flags")
    assert (plain["format_version"], plain["status"]) == (1, "finished")
    assert plain["settings"].items() <= flags["settings"].items()
    assert plain.keys() <= flags.keys()
    return plain, plain_model, flags, flags_model


def test_the_rbm_lab_runs_alone_and_learns_what_the_workbench_does(tmp_path):
    plain, model, flags, flags_model = default_runs(RBM_SCRIPT, tmp_path)
    folder = only_run(tmp_path)
    assert figures(folder) == RBM_FIGURES
    assert figures(tmp_path / "flags") == RBM_FIGURES | {"samples", "completions"}
    assert figures(folder / "units") == {f"unit_{j:03d}" for j in range(1, 11)}
    assert (model["M"].shape, len(plain["total_error"])) == ((784, 10), 200)
    assert plain["total_error"] == flags["total_error"]
    for name in ("M", "visible_bias", "hidden_bias", "image_shape"):
        np.testing.assert_array_equal(model[name], flags_model[name])
    unseen = loadmat(ROOT / "data" / "mnist_train.mat")["data"][:20_000] / 255
    assert api.log_likelihood(rbm_storage.load_model(folder), unseen) >= -182


def test_the_rica_lab_runs_alone_and_learns_what_the_workbench_does(tmp_path):
    plain, model, flags, flags_model = default_runs(RICA_SCRIPT, tmp_path)
    assert figures(only_run(tmp_path)) == figures(tmp_path / "flags") == RICA_FIGURES
    assert plain["gradient_error"] < 1e-6
    assert plain["cost_per_patch"] == pytest.approx(0.473, abs=0.0005)
    assert (plain["initial_cost"], plain["cost"]) == (flags["initial_cost"], flags["cost"])
    for name in ("W", "whitening", "pixel_divisor", "lambda"):
        np.testing.assert_array_equal(model[name], flags_model[name])
    np.testing.assert_allclose(model["W"] @ model["W"].T, np.eye(50), atol=0.05)
    # A clean filter is local: noise would put about half of its energy in its ten largest pixels.
    assert np.sort(model["W"] ** 2)[:, -10:].sum(axis=1).min() > 0.75


@pytest.mark.parametrize("script", [RBM_SCRIPT, RICA_SCRIPT], ids=["rbm", "rica"])
def test_a_lab_without_its_workbench_or_its_data_says_so(script, tmp_path):
    script = alone(script, tmp_path)
    assert "takes no flags" in run_python(script, "--seed", 1, cwd=tmp_path).stderr
    shutil.rmtree(tmp_path / "data")
    assert re.fullmatch(r"\w+\.mat is missing from .*\n", run_python(script, cwd=tmp_path).stderr)


@pytest.mark.parametrize(
    ("lab", "values"),
    [
        (rbm, dict(nhidden=4, maxepoch=2, k=3, learning_rate=0.1, zero_biases=True, seed=5)),
        (
            run_soft_ica,
            dict(
                features=7,
                npatches=900,
                patch_width=5,
                lam=0.1,
                epsilon=0.02,
                zca_epsilon=0.01,
                maxiter=4,
                seed=5,
            ),
        ),
    ],
    ids=["rbm", "rica"],
)
def test_every_variable_counts_with_flags_and_without(lab, values, call, monkeypatch):
    tree = ast.parse(Path(lab.__file__).read_text("utf-8"))
    assigned = {node.targets[0].id for node in tree.body if isinstance(node, ast.Assign)}
    assert {name for name in assigned if name.islower()} == values.keys()
    for name, value in values.items():
        monkeypatch.setattr(lab, name, value)
    cwd = call(lab).folder
    call(lab, "--out", "flags")
    (plain, model), (flags, flags_model) = saved(only_run(cwd)), saved(cwd / "flags")
    renamed = {"lam": "lambda", "npatches": "patches"}
    wanted = {renamed.get(name, name): value for name, value in values.items()}
    assert wanted == plain["settings"]
    assert wanted.items() <= flags["settings"].items()
    weights = "M" if lab is rbm else "W"
    np.testing.assert_allclose(model[weights], flags_model[weights], atol=1e-3)


def test_another_recipe_or_a_model_says_that_it_passes_over_the_variables(call, few, monkeypatch):
    for name, value in dict(nhidden=4, k=7, learning_rate=0.123, zero_biases=True, seed=5).items():
        monkeypatch.setattr(rbm, name, value)
    run = call(rbm, "--data", few, "--recipe", "tuned", "--maxepoch", 2, "--out", "a")
    used = saved(run.folder / "a")[0]["settings"]
    assert [used[name] for name in ("nhidden", "seed", "k", "zero_biases")] == [4, 5, 2, False]
    assert used["learning_rate"] != 0.123
    assert "takes only nhidden and seed" in run.out

    monkeypatch.setattr(rbm, "nhidden", 9)
    run = call(rbm, "--data", few, "--from", "a", "--out", "b")
    assert saved(run.folder / "b")[0]["settings"] == used | {"from": "a"}
    assert "the settings are the model's" in run.out


@pytest.mark.parametrize(
    ("lab", "name", "value"),
    [
        (rbm, "k", 0),
        (rbm, "learning_rate", -1),
        (run_soft_ica, "patch_width", 29),
        (run_soft_ica, "epsilon", 0),
        (run_soft_ica, "lam", -1),
    ],
)
def test_a_bad_variable_is_one_line(lab, name, value, call, monkeypatch):
    monkeypatch.setattr(lab, name, value)
    run = call(lab)
    assert name in run.status
    assert not list(run.folder.iterdir())


@both_labs
def test_the_workbench_goes_on_from_a_plain_run(lab, brief, call):
    folder = only_run(call(lab).folder)
    run = call(lab, "--from", folder, "--out", "next")
    before, after = saved(folder)[0], saved(run.folder / "next")[0]
    if lab is rbm:
        assert after["total_error"][-1] < before["total_error"][0]
        assert after["settings"].items() >= before["settings"].items()
    else:
        assert after["initial_cost"] == pytest.approx(before["cost"][-1], rel=1e-4)


@both_labs
def test_a_folder_that_cannot_be_written_says_how_to_save_elsewhere(lab, call, few, tmp_path):
    (tmp_path / "cwd" / "results").touch()
    assert "a folder that you can write to" in call(lab).status
    assert "--out" in call(lab, "--data", few).err


def test_the_error_measures_a_reconstruction_that_is_not_sampled():
    assert (
        cd_k.total_error(np.array([[1.0, 0], [0, 0]]), np.array([[0.5, 0.25], [0, 0.5]])) == 0.625
    )


def test_a_plain_sigmoid_works(brief, call, monkeypatch):
    fast, _ = rbm.main()
    monkeypatch.setattr(rbm_model, "sigmoid", lambda x: 1 / (1 + np.exp(-x)))
    np.testing.assert_allclose(rbm.main()[0].M, fast.M, atol=1e-3)
    sources = [path.read_text("utf-8") for path in (ROOT / "lab_rbm").rglob("*.py")]
    assert not any(re.search(r"sigmoid\(.*out=", text) for text in sources)
    assert units.sigmoid(np.zeros(1)) == 0.5


@pytest.mark.parametrize(
    "flags", ["", "--batch-size 50", "--weight-decay 0.1", "--sampled-statistics", "--recipe exact"]
)
def test_a_run_calls_the_labs_update_or_says_that_it_does_not(flags, call, few, monkeypatch):
    calls = []
    monkeypatch.setattr(rbm, "update", lambda model, delta, epsilon: calls.append(1) or model)
    run = call(rbm, "--data", few, "--maxepoch", 1, "--nhidden", 1, *flags.split())
    assert ("do not call cd_k or update" in run.out) == (not calls) == bool(flags)


@both_labs
def test_false_alarms_in_matmul_stay_hidden(lab, brief, call, monkeypatch):
    module, name = (rbm, "cd_k") if lab is rbm else (run_soft_ica, "zca2")
    real = getattr(module, name)

    def as_on_an_m4(*arguments):
        warnings.warn("divide by zero encountered in matmul", RuntimeWarning, stacklevel=1)
        return real(*arguments)

    monkeypatch.setattr(module, name, as_on_an_m4)
    assert call(lab).status == 0  # The tests turn such a warning into an error.


def in_place(patches, epsilon):
    patches -= patches.mean(axis=1, keepdims=True)
    return zca2(patches, epsilon)


OWN_ZCA = {
    "each patch's mean": lambda x, epsilon: zca2(x - x.mean(axis=1, keepdims=True), epsilon),
    "in place": in_place,
    "the mean patch, no matrix": lambda x, epsilon: zca2(x - x.mean(axis=0), epsilon)[0],
    "another second result": lambda x, epsilon: (zca2(x, epsilon)[0], np.ones(3)),
}


@pytest.mark.parametrize("flags", [[], ["--seed", 0]], ids=["plain", "flags"])
@pytest.mark.parametrize("kind", OWN_ZCA)
def test_a_students_zca2_is_what_the_saved_model_applies(kind, flags, call, monkeypatch):
    for module in (run_soft_ica, preparing):
        monkeypatch.setattr(module, "zca2", OWN_ZCA[kind])
    for name, value in dict(maxiter=40, npatches=2000, patch_width=5, features=12).items():
        monkeypatch.setattr(run_soft_ica, name, value)
    folder = only_run(call(run_soft_ica, *flags).folder)
    model = rica_storage.load_model(folder)

    images = loadmat(ROOT / "data" / "mnist_train.mat")["data"].reshape(-1, 28, 28)
    patches = random_patches(images, 2000, 5, np.random.default_rng(0)) / np.float32(255)
    result = OWN_ZCA[kind](patches.copy(), 1e-4)
    wanted = unit_length(result[0] if isinstance(result, tuple) else result) @ model.W.T
    varied = patches.std(axis=1) > 0.01
    np.testing.assert_allclose(model.transform(patches)[varied], wanted[varied], atol=1e-3)
    bases = model.unwhiten(model.W)
    assert np.median(bases.std(axis=1) / np.abs(bases).max(axis=1)) > 0.2  # No solid squares.


def test_a_zca2_that_no_model_can_store_is_refused(rng):
    patches = rng.random((300, 4), dtype=np.float32)
    with pytest.raises(SystemExit, match="every patch alike"):
        whitening_map(patches, np.sign(zca2(patches)[0]))


def own_cost(calls, decoder=1):
    def cost(W, patches, lam, epsilon):
        calls.append(len(patches))
        z = patches @ W.T
        r, smooth = z @ W - patches, np.sqrt(z**2 + epsilon)
        grad = lam * (z / smooth).T @ patches + W @ r.T @ patches + decoder * z.T @ r
        return lam * smooth.sum() + (r**2).sum() / 2, grad

    return cost


@pytest.mark.parametrize("flags", [[], ["--remove-dc"]], ids=["plain", "flags"])
@pytest.mark.parametrize("terms_remain", [True, False])
def test_a_students_own_cost_is_used_unless_its_gradient_is_wrong(
    flags, terms_remain, brief, call, monkeypatch
):
    if not terms_remain:
        monkeypatch.delattr(soft_ica_cost, "project_rows")
    for decoder in (1, 0):
        calls = []
        for module in (run_soft_ica, soft_ica_cost):
            monkeypatch.setattr(module, "soft_ica_cost", own_cost(calls, decoder))
        run = call(run_soft_ica, *flags)
        assert (calls.count(10_000) > 3) == bool(decoder)
        assert ("gradient check failed" in f"{run.status} {run.err}") != bool(decoder)
    assert "this one differs" in call(run_soft_ica, "--penalty", "logcosh").err


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
@pytest.mark.parametrize(
    ("script", "values", "history", "drawn"),
    [
        (RBM_SCRIPT, dict(maxepoch=100_000), "total_error", RBM_FIGURES),
        (RICA_SCRIPT, dict(maxiter=60, npatches=100_000), "cost", RICA_FIGURES),
    ],
    ids=["rbm", "rica"],
)
def test_ctrl_c_keeps_what_was_learned(script, values, history, drawn, tmp_path):
    edit(script := alone(script, tmp_path), **values)
    with subprocess.Popen(
        [sys.executable, script],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # Jobs may ignore it.
    ) as process:
        next(line for line in process.stdout if line.startswith("  "))
        process.send_signal(signal.SIGINT)
        process.stdout.read()
    results, _ = saved(only_run(tmp_path))
    assert (process.returncode, results["status"]) == (130, "interrupted")
    assert results[history]
    assert figures(only_run(tmp_path)) == drawn


def test_the_zip_holds_each_lab_with_a_students_helpers_and_nothing_else(project):
    (project / "lab_rbm/helpers.py").write_text("from lab_rbm import more\n")
    (project / "lab_rbm/more.py").write_text("")
    script = project / "lab_rbm/rbm.py"
    script.write_text(script.read_text().replace("\nnhidden = ", "\nimport helpers\nnhidden = "))
    edit(script, maxepoch=2)
    edit(project / "lab_rica/run_soft_ica.py", maxiter=2)
    assert run_python("-m", "lab_common.hand_in", "labs.zip", cwd=project).returncode == 0
    assert "exists" in run_python("-m", "lab_common.hand_in", "labs.zip", cwd=project).stderr
    with zipfile.ZipFile(project / "labs.zip") as archive:
        archive.extractall(labs := project / "unzipped" / "here")

    for lab, package, own in (
        ("lab1", "lab_rbm", {"helpers", "more"}),
        ("lab2", "lab_rica", set()),
    ):
        assert {path.stem for path in (labs / lab).rglob("*.py")} == {*LAB_FILES[package], *own}
        assert len(list((labs / lab).rglob("*.mat"))) == 1
        names = {path.name for path in (labs / lab).rglob("*")}
        for page in (labs / lab).rglob("*.md"):
            text = page.read_text("utf-8")
            assert set(re.findall(r"\w+\.(?:py|md)\b", text)) <= names
            assert not re.findall(r"(?<![\w-])--[a-z]+", text)
            links = re.findall(r'(?:\]\(|src=")(?!#|https)([^)"]+)', text)
            assert all((page.parent / link).exists() for link in links)

    both_in_one_interpreter = """
import runpy, sys
for script in ("lab1/rbm.py", "lab2/run_soft_ica.py"):
    assert len(runpy.run_path(script, run_name="__main__")["model"][0])
"""
    run = run_python("-c", both_in_one_interpreter, cwd=labs)
    assert (run.returncode, run.stderr) == (0, "")
    assert len(list(labs.glob("results/*/model.mat"))) == 2
    assert "takes no flags" in run_python("lab1/rbm.py", "--k", 3, cwd=labs).stderr


def test_a_zip_that_does_not_run_is_not_written(project):
    with (project / "lab_rbm/cd_k.py").open("a") as file:
        file.write("open('notes.txt')\n")
    run = run_python("-m", "lab_common.hand_in", "labs.zip", cwd=project)
    assert re.fullmatch(r"error: lab1 does not run from the zip: .*notes.txt.*\n", run.stderr)
    assert (run.returncode, (project / "labs.zip").exists()) == (2, False)


def test_a_notebook_gets_the_variables_and_the_figures(few, project):
    edit(project / "lab_rbm/rbm.py", maxepoch=2)
    edit(project / "lab_rica/run_soft_ica.py", maxiter=2)
    rewrite = "p = Path('lab_rbm/rbm.py'); p.write_text(p.read_text().replace('n = 10', 'n = 4'))"
    cells = {
        "%run lab_rbm/rbm.py\nassert len(total_errors) == 2 and model.M.shape == (784, 10)": 3,
        "%run lab_rica/run_soft_ica.py\nassert len(costs) == 3 and model.W.shape == (50, 81)": 5,
        f"from lab_rbm.rbm import main\n{rewrite}": 0,
        f"%run lab_rbm/rbm.py --data {few}\nassert model.M.shape == (784, 4)": 5,
    }
    manager, client = start_new_kernel(cwd=str(project))
    try:
        for cell, count in cells.items():
            messages = []
            reply = client.execute_interactive(cell, output_hook=messages.append, timeout=120)
            assert reply["content"]["status"] == "ok", json.dumps(reply["content"])
            assert sum("image/png" in m["content"].get("data", ()) for m in messages) == count
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
