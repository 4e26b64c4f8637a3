"""MATLAB solutions, through Octave."""

import shutil
import subprocess

import pytest
from test_check import SOLUTIONS, planted

from lab_rica import check

needs_octave = pytest.mark.skipif(not shutil.which("octave-cli"), reason="needs Octave")


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SOLUTIONS / "matlab", tmp_path / "Zoë's lab: 2")


@needs_octave
@pytest.mark.parametrize("names", [[""], ["zca2.m", "softICACost.m"], ["*"]])
def test_a_folder_or_its_files_take_one_octave_and_stay_untouched(names, folder, call, monkeypatch):
    started, popen = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda c, **k: started.append(c) or popen(c, **k))
    before = {path: path.read_bytes() for path in folder.iterdir()}
    run = call(check, *(before if names == ["*"] else [folder / name for name in names]))
    assert run.out.splitlines() == [
        "zca2: right (patches as columns, its own epsilon of 0.0001).",
        "softICACost: right (patches as columns, a mean, rows of W at unit length).",
    ]
    assert (run.status, len(started)) == (0, 1)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@needs_octave
@pytest.mark.parametrize(
    ("name", "changes", "status", "words"),
    [
        ("zca2", {"1e-4": "0.1"}, 0, "its own epsilon of 0.1"),
        ("zca2", {"[Z, directions]": "[Z, never_set]"}, 0, "right"),
        ("zca2", {" + epsilon": ""}, 1, "epsilon is left out"),
        ("zca2", {"sqrt": "", "1e-4": "0.1"}, 1, "square root is missing"),
        ("zca2", {"size(x, 2)": "size(x, 1)"}, 1, "number of pixels"),
        ("zca2", {"+ epsilon": "+ epsilom"}, 1, "(zca2.m, line 6: gains = 1 ./"),
        ("zca2", {"x * x'": "x * x"}, 1, "nonconformant"),
        ("zca2", {"Z = dir": "Z = 'text'; return; Z = dir"}, 1, "has the shape"),
        ("zca2", {"sqrt(": "sqrt(("}, 2, "does not load: parse error"),
        ("zca2", {"zca2(x)": "zca2()"}, 2, "Expected `Z = zca2(x)`"),
        ("zca2", {"function [Z, directions] = zca2(x)": ""}, 2, "Expected `Z = zca2(x)`"),
        ("zca2", {"drawnow": "exit(3)"}, 2, "Octave crashed or quit"),
        ("softICACost", {"params.epsilon": "0.01"}, 0, "its own epsilon of 0.01"),
        ("softICACost", {"x, params)": "x, ~)\nglobal params"}, 0, "right"),
        ("softICACost", {"params.lambda * ": "", "0.5 * ": ""}, 1, "2. lam (lambda) is left"),
        ("softICACost", {"grad = grad(:)": "grad = reshape(grad', [], 1)"}, 1, "gradient is not"),
        ("softICACost", {"[cost, grad]": "cost"}, 2, "Expected `[cost, grad] = softICACost("),
        ("softICACost", {"l2rowscaled(": "mine("}, 2, "calls mine, which is neither beside"),
    ],
)
def test_verdicts(name, changes, status, words, folder, call):
    file = folder / f"{name}.m"
    file.write_text(planted(file.read_text(), changes))
    run = call(check, file)
    assert (run.status, words in run.out) == (status, True), run.out


@needs_octave
@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk"])
def test_a_renamed_file_as_windows_saves_it(encoding, folder, call):
    text = (folder / "zca2.m").read_text().replace("% Right", "% 白化")
    (folder / "zca2.m").unlink()
    (folder / "zca2 (1).m").write_text(text, encoding, newline="\r\n")
    run = call(check, folder)
    assert (run.status, run.out.count(": right")) == (0, 2)


@needs_octave
def test_an_endless_loop_costs_only_its_own_verdict(folder, call):
    file = folder / "softICACost.m"
    file.write_text(file.read_text() + "while true, end\n")
    run = call(check, folder, "--time-limit", 5)
    assert (run.status, "zca2: right" in run.out) == (2, True)
    assert "softICACost: could not check. It was stopped at the time limit" in run.out


def test_without_octave_it_says_how_to_install_it(folder, call, monkeypatch):
    monkeypatch.setenv("PATH", str(folder))
    run = call(check, folder)
    assert (run.status, "could not check" in run.out, "apt install octave" in run.out) == (2, 1, 1)
