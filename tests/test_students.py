"""The labs as students meet them: edited, zipped, in a notebook, and with their own code inside."""

import ast
import graphlib
import json
import re
import signal
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import RBM_SCRIPT, RICA_SCRIPT, ROOT, run_python, saved
from jupyter_client.manager import start_new_kernel

from lab_common.running.settings import edits
from lab_rbm import rbm
from lab_rbm.workbench.output.report import TrainingLog
from lab_rbm.workbench.recipes import method
from lab_rica import run_soft_ica
from lab_rica.workbench import inputs

FRONT_ENDS = {"api", "estimator", "compare", "self_taught", "check"}
OWN_COST = """
import numpy as np

def soft_ica_cost(W, patches, lam, epsilon):
    print("mine")
    z = patches @ W.T
    r, smooth = z @ W - patches, np.sqrt(z**2 + epsilon)
    grad = lam * (z / smooth).T @ patches + W @ r.T @ patches + DECODER
    return lam * smooth.sum() + (r**2).sum() / 2, grad
"""


@pytest.fixture
def labs(tmp_path):
    assert run_python("-m", "lab_common.hand_in", tmp_path / "labs.zip", cwd=ROOT).returncode == 0
    with zipfile.ZipFile(tmp_path / "labs.zip") as archive:
        archive.extractall(tmp_path)
    return tmp_path


def edit(script, **values):
    text = script.read_text()
    for name, value in values.items():
        text, count = re.subn(rf"(\n    {name}: .* = setting\(\s*)[^,]+", rf"\g<1>{value!r}", text)
        assert count == 1
    script.write_text(text)


def test_imports_point_one_way():
    graph = {}
    for path in ROOT.glob("lab_*/**/*.py"):
        names = graph[".".join(path.relative_to(ROOT).with_suffix("").parts)] = set()
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                names |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
            elif isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
    graphlib.TopologicalSorter(graph).prepare()  # Raises on a cycle.
    above = {name for name in graph if name.split(".", 1)[1] in FRONT_ENDS}
    for module in graph:
        ours = graph[module] & graph.keys()
        assert {name.split(".")[0] for name in ours} <= {"lab_common", module.split(".")[0]}
        assert module in above or not ours & {*above, "lab_rbm.rbm", "lab_rica.run_soft_ica"}


@pytest.mark.parametrize(
    ("lab", "shipped"), [(rbm, method.HANDOUT), (run_soft_ica, inputs.HANDOUT)]
)
def test_the_shipped_values_do_not_count_as_edits(lab, shipped):
    assert not edits(lab.Settings, shipped).keys() & shipped.keys()


def test_edits_beat_a_recipe_and_a_model(labs, few):
    edit(labs / "lab1/rbm.py", recipe="tuned", maxepoch=2, k=7, centred=False, data=str(few))
    assert run_python("lab1/rbm.py", "--k", 3, "--out", "a", cwd=labs).returncode == 0
    used = saved(labs / "a")[0]["settings"]
    assert [used[name] for name in ("maxepoch", "k", "centred", "persistent")] == [
        2,
        3,
        False,
        True,
    ]
    edit(labs / "lab1/rbm.py", from_="a", nhidden=4)
    assert "the model has 10" in run_python("lab1/rbm.py", cwd=labs).stderr

    stored = str(ROOT / "tests/format_1/lab_rica")
    edit(labs / "lab2/run_soft_ica.py", from_=stored, lambda_=0.3, maxiter=1, seed=5)
    assert run_python("lab2/run_soft_ica.py", "--out", "b", cwd=labs).returncode == 0
    used = saved(labs / "b")[0]["settings"]
    assert [used[name] for name in ("lambda", "seed", "features")] == [0.3, 5, 3]


def test_each_folder_holds_what_its_lab_needs(labs):
    assert run_python("-m", "lab_common.hand_in", labs / "labs.zip", cwd=ROOT).returncode == 2
    for lab, script in (("lab1", RBM_SCRIPT), ("lab2", RICA_SCRIPT)):
        assert list(labs.rglob(script.name)) == [labs / lab / script.name]
        assert len(list((labs / lab).rglob("*.mat"))) == 1
        assert not list((labs / lab).rglob("compare.py"))
        links = re.findall(
            r'(?:\]\(|src=")(?!#)([^)"]+)', (labs / lab / "README.md").read_text("utf-8")
        )
        assert links
        assert all((labs / lab / link).exists() for link in links)


@pytest.mark.parametrize("order", [1, -1])
def test_both_labs_run_in_one_interpreter_with_only_the_three_libraries(order, labs):
    jobs = [("lab1/rbm.py", "--maxepoch"), ("lab2/run_soft_ica.py", "--maxiter")][::order]
    code = f"""
import runpy, sys
sys.modules.update(threadpoolctl=None, tqdm=None, pymatreader=None, h5py=None, sklearn=None)
for script, flag in {jobs}:
    sys.argv = [script, flag, "2"]
    assert len(runpy.run_path(script, run_name="__main__")["model"][0])
"""
    run = run_python("-c", code, cwd=labs)
    assert (run.returncode, run.stderr) == (0, "")
    assert len(list(labs.glob("results/*/model.mat"))) == 2


def test_a_students_own_cost_runs_unless_its_gradient_is_wrong(labs):
    for decoder, status in (("z.T @ r", 0), ("0", 2)):
        (labs / "lab2/lab_rica/soft_ica_cost.py").write_text(OWN_COST.replace("DECODER", decoder))
        run = run_python("lab2/run_soft_ica.py", "--maxiter", 30, cwd=labs)
        assert run.returncode == status
        assert ("gradient check failed" in run.stderr) == bool(status)
        assert (run.stdout.count("mine") > 50) != bool(status)


def test_a_notebook_gets_the_model_and_the_figures(few, tmp_path):
    manager, client = start_new_kernel(cwd=str(tmp_path))
    cells = {
        f"%run {RBM_SCRIPT} --data {few} --maxepoch 3\nassert len(total_errors) == 3": 5,
        "from lab_rica.run_soft_ica import main\nassert main()[0].W.shape == (50, 81)": 5,
    }
    try:
        for cell, figures in cells.items():
            messages = []
            reply = client.execute_interactive(cell, output_hook=messages.append, timeout=120)
            assert reply["content"]["status"] == "ok", json.dumps(reply["content"])
            assert sum("image/png" in m["content"].get("data", ()) for m in messages) == figures
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def test_an_interrupted_run_works_in_any_thread_and_keeps_the_callers_handler(
    call, few, monkeypatch
):
    def press_ctrl_c(log, model):
        log.keep(model)
        raise KeyboardInterrupt

    def mine(number, frame):
        pass

    monkeypatch.setattr(TrainingLog, "watch", press_ctrl_c)
    before = signal.signal(signal.SIGINT, mine)
    try:
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(call, rbm, "--data", few).result().status == 130
        assert call(rbm, "--data", few).status == 130
    finally:
        assert signal.signal(signal.SIGINT, before) is mine
