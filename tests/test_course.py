"""The course kit: marking a class, running the lab with a solution, and the starter."""

import ast
import csv
import json
import re
import shutil
import sys
import zipfile

import numpy as np
import pytest
from conftest import ROOT, run_python, saved
from test_check import CD, COST, MEAN, SOLUTIONS, ZCA, epsilon_is, own, planted

from lab_common.starter.assignments import RBM, RICA
from lab_common.starter.blanking import Blank, without_answers
from lab_rbm import check as rbm_check
from lab_rbm import rbm
from lab_rica import check as rica_check
from lab_rica import run_soft_ica


def write(path, source):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"import numpy as np\n{source}")
    return path


def marks(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return {row["solution"]: row for row in csv.DictReader(file)}


def test_a_loop_or_a_crash_costs_one_row_and_names_stay_text(call):
    sources = {
        "=1+1.py": ZCA + COST,
        "crash.py": ZCA + "def soft_ica_cost(W, x, lam, epsilon):\n    import os; os._exit(0)",
        "loop.py": "while True: print('x')",
        "patches_numpy.py": ZCA + "np.sqrt = abs",
        "Zoë, B/zca2.py": "from helper import zca2 as theirs\ndef zca2(x): return theirs(x)",
        "Zoë, B/helper.py": ZCA,
        "other/zca2.py": "from helper import zca2",
        "other/helper.py": ZCA.replace("np.sqrt", ""),
        "twice/a.py": ZCA,
        "twice/b.py": ZCA,
        "report.pdf": "",
    }
    folder = call(rica_check, "--help").folder
    for name, source in sources.items():
        write(folder / name, source)
    expected = {
        "'=1+1.py": ("right", "right", "right"),
        "crash.py": ("could not check", "right", "could not check"),
        "loop.py": ("could not check", "not found", "not found"),
        "patches_numpy.py": ("wrong", "wrong", "not found"),
        "Zoë, B": ("right", "right", "not found"),
        "other": ("wrong", "wrong", "not found"),
        "twice": ("could not check", "not found", "not found"),
        "report.pdf": ("could not check", "not found", "not found"),
        "absent.py": ("could not check", "not found", "not found"),
    }
    names = [name.lstrip("'") for name in expected]
    run = call(rica_check, *names, "--csv", "marks.csv", "--time-limit", 5)
    assert run.status == 1
    assert [line.partition(": ")[0] for line in run.out.splitlines()] == names
    rows = marks(folder / "marks.csv")
    assert {n: (r["verdict"], r["zca2"], r["soft_ica_cost"]) for n, r in rows.items()} == expected
    assert "time limit" in rows["loop.py"]["details"]
    assert "a.py and " in rows["twice"]["details"]

    again = call(rica_check, "crash.py", "--csv", "marks.csv")
    assert (again.status, again.out, "exists" in again.err) == (2, "", True)


def test_a_folder_of_solutions_is_a_class_and_the_bonus_has_its_own_column(call, tmp_path):
    write(tmp_path / "class/a.py", CD)
    write(tmp_path / "class/b/deep/mine.py", CD.replace("range(k)", "range(1)"))
    write(tmp_path / "class/.hidden/c.py", CD)
    run = call(rbm_check, tmp_path / "class", "--csv", "marks.csv")
    rows = [(r["verdict"], r["CD-1"], r["CD-k"]) for r in marks(run.folder / "marks.csv").values()]
    assert (run.status, rows) == (0, [("right", "right", "right"), ("right", "right", "wrong")])


@pytest.fixture
def brief(monkeypatch):
    monkeypatch.setattr(rbm, "maxepoch", 5)
    monkeypatch.setattr(run_soft_ica, "maxiter", 5)
    monkeypatch.setattr(run_soft_ica, "npatches", 1000)
    monkeypatch.setattr("lab_rica.output.figures", lambda *arguments: {})
    monkeypatch.setattr("sys.path", list(sys.path))


def run_with(module, call, *arguments):
    run = call(module, *arguments)
    assert run.status == 0, run
    return saved(max((run.folder / "results").iterdir()))


def test_the_rica_lab_learns_the_same_with_columns_and_a_mean(brief, call, tmp_path):
    columns = {
        "    s, U =": "    x = x.T\n    s, U =",
        "x @ (U * gain) @ U.T": "(U * gain) @ U.T @ x.T",
    }
    cost = planted(COST, MEAN | {"    lengths =": "    x = x.T\n    lengths ="})
    mine = write(tmp_path / "mine.py", planted(ZCA, columns) + cost)
    ours, our_model = run_with(run_soft_ica, call)
    theirs, their_model = run_with(rica_check, call, mine, "--run")
    assert theirs["cost"] == pytest.approx(ours["cost"], rel=1e-3)
    assert theirs["cost"] != ours["cost"]
    assert np.allclose(their_model["W"], our_model["W"], atol=0.01)


def test_a_run_records_the_epsilons_that_were_used(brief, call, tmp_path):
    write(tmp_path / "mine/zca2.py", planted(ZCA, own(0.1)))
    write(tmp_path / "mine/cost.py", planted(COST, epsilon_is(1e-3)))
    settings = run_with(rica_check, call, tmp_path / "mine", "--run")[0]["settings"]
    assert (settings["zca_epsilon"], settings["epsilon"]) == (0.1, 1e-3)


@pytest.mark.parametrize("name", ["rica_right_1", "rica_right_2", "rica_right_4"])
def test_what_is_called_right_runs_in_the_rica_lab(name, brief, call):
    results, _ = run_with(rica_check, call, SOLUTIONS / f"{name}.py", "--run")
    assert results["cost"][-1] < 0.9 * results["initial_cost"]


@pytest.mark.parametrize("name", ["rbm_right_3", "rbm_right_4"], ids=["mean", "sum"])
def test_the_rbm_lab_learns_the_same_with_a_sum_or_a_mean(name, brief, call):
    ours, our_model = run_with(rbm, call)
    theirs, their_model = run_with(rbm_check, call, SOLUTIONS / f"{name}.py", "--run")
    assert theirs["total_error"] == pytest.approx(ours["total_error"], rel=0.02)
    assert 0 < np.abs(their_model["M"] - our_model["M"]).max() < 0.02


def test_what_cannot_be_run_is_not(call, monkeypatch):
    monkeypatch.setattr(rbm, "k", 3)
    monkeypatch.setattr("sys.path", list(sys.path))
    for module, names, status, words in [
        (rica_check, ["rica_wrong_1.py"], 1, "not run"),
        (rica_check, ["matlab"], 2, "takes a Python solution"),
        (rica_check, ["rica_right_1.py", "rica_right_2.py"], 2, "takes one solution"),
        (rbm_check, ["rbm_right_cd_1.py"], 2, "right only for k = 1"),
    ]:
        run = call(module, *(SOLUTIONS / name for name in names), "--run")
        assert (run.status, words in run.out + run.err) == (status, True)
        assert not (run.folder / "results").exists()


@pytest.fixture(scope="module")
def starter_zip(tmp_path_factory):
    path = tmp_path_factory.mktemp("starter") / "labs.zip"
    run = run_python("-m", "lab_common.hand_in", "--starter", path, cwd=ROOT)
    assert (run.returncode, run.stderr) == (0, "")
    return path


@pytest.fixture
def starter(starter_zip, tmp_path):
    shutil.unpack_archive(starter_zip, tmp_path / "labs")
    return tmp_path / "labs"


def test_the_starter_holds_no_answer(starter_zip):
    with zipfile.ZipFile(starter_zip) as archive:
        names = [name for name in archive.namelist() if not name.endswith(".mat")]
        text = "\n".join(archive.read(name).decode() for name in names)
    for giveaway in ("eigh(", "diag", "encoder", "scatter", "v0.T @", "@ rbm.M", "gibbs_chain"):
        assert not re.search(rf"(?<!\w){re.escape(giveaway)}", text), giveaway
    assert text.count("# YOUR CODE HERE") == len(RBM.steps) + len(RICA.steps)


ANSWERS = {
    "p_hidden": "return sigmoid(v @ rbm.M + rbm.hidden_bias)",
    "p_visible": "return sigmoid(h @ rbm.M.T + rbm.visible_bias)",
    "gibbs_step": """p_v = p_visible(rbm, sample(p_h, rng))
    v = sample(p_v, rng)
    return p_v, v, p_hidden(rbm, v)""",
    "cd_k": """v0 = sample(block, rng)
    p0 = p_hidden(rbm, v0)
    _, v, p = gibbs_step(rbm, p0, rng)
    return RBM(v0.T @ p0 - v.T @ p, (v0 - v).sum(0), (p0 - p).sum(0)), total_error(v0, v)""",
    "zca2": """U, s, _ = np.linalg.svd(patches.T @ patches / len(patches))
    whitening = U @ np.diag((s + epsilon) ** -0.5) @ U.T
    return patches @ whitening, whitening""",
    "soft_ica_cost": """W, lengths = project_rows(W)
    z = patches @ W.T
    r, smooth = z @ W - patches, np.sqrt(z**2 + epsilon)
    grad = (lam * z / smooth + r @ W.T).T @ patches + z.T @ r
    return lam * smooth.sum() + np.sum(r**2) / 2, project_rows_gradient(grad, W, lengths)""",
}


@pytest.mark.parametrize(
    ("name", "script", "assignment", "module", "slip"),
    [
        ("lab1", "rbm.py", RBM, rbm_check, " + rbm.hidden_bias"),
        ("lab2", "run_soft_ica.py", RICA, rica_check, " + epsilon"),
    ],
)
def test_a_student_works_through_the_starter(name, script, assignment, module, slip, starter, call):
    lab, first = starter / name, assignment.steps[0]
    run = run_python(script, cwd=lab)
    assert (run.returncode, len(run.stderr.splitlines())) == (1, 1)
    assert f"rite {first.function} in {first.file}" in run.stderr

    for step in assignment.steps:
        unfinished = call(module, lab)
        assert (unfinished.status, "YOUR CODE HERE" in unfinished.out) == (2, True)
        file = lab / step.file
        blank = rf"(def {step.function}\(.*?)# YOUR CODE HERE.*?\n    \)"
        file.write_text(
            re.sub(blank, r"\1" + ANSWERS[step.function], file.read_text(), count=1, flags=re.S)
        )
    for path in (lab, starter, file):
        assert call(module, path).status == 0
    text = (lab / script).read_text()
    (lab / script).write_text(re.sub(r"(?m)^(maxepoch|maxiter) = \d+", r"\1 = 2", text))
    assert run_python(script, cwd=lab).returncode == 0
    results = json.loads(max(lab.glob("results/*/results.json")).read_text())
    assert results["status"] == "finished"

    # Their own helpers are checked, and not the project's, which have the same names.
    file = lab / first.file
    file.write_text(file.read_text().replace(f"{slip})", ")"))
    assert call(module, lab).status == 1


def test_a_helper_that_is_added_to_a_solution_stays_out_of_the_starter():
    source = (
        "A = 1\n\n\ndef f(\n    x,\n):\n    # secret\n    return 2\n\n\n@cache\ndef new(): ...\n"
    )
    starter = without_answers(source + "\n\ndef g(): ...\n", {"f": Blank("Do.", "Stop.")}, ["g"])
    assert [getattr(node, "name", "A") for node in ast.parse(starter).body] == ["A", "f", "g"]
    assert not re.search("secret|return|cache", starter)
