"""The checkers' verdicts on Python solutions: whole files, and mistakes planted in plain ones."""

import itertools

import numpy as np
import pytest
from conftest import ROOT

from lab_common.checking.verdicts import Status, judge
from lab_rbm import check as rbm_check
from lab_rbm.checking import cd
from lab_rbm.checking.expectations import Chain, expectations, slips
from lab_rica import check as rica_check

SOLUTIONS = ROOT / "tests" / "solutions"
CAUSES = {
    "rbm_right_cd_1": "CD-k (bonus): wrong. It takes one step, whatever k is",
    "rbm_wrong_1": "sign is flipped",
    "rbm_wrong_2": "Biases are left out",
    "rbm_wrong_3": "Probabilities drive the chain",
    "rbm_wrong_4": "k is off by one",
    "rbm_wrong_6": "randn",
    "rica_wrong_1": "decoder term is missing",
    "rica_wrong_2": "factor of 2",
    "rica_wrong_3": "Only the reconstruction term is a mean",
    "rica_wrong_4": "slope of the L1 term",
    "rica_wrong_5": "through that projection",
    "rica_wrong_6": "square root is missing",
    "rica_wrong_7": "no rotation back",
}
OURS = [ROOT / "lab_rbm/cd_k.py", ROOT / "lab_rica/zca2.py", ROOT / "lab_rica/soft_ica_cost.py"]

ZCA = """
def zca2(x, epsilon=1e-4):
    s, U = np.linalg.eigh(x.T @ x / len(x))
    gain = 1 / np.sqrt(s + epsilon)
    return x @ (U * gain) @ U.T
"""
COST = """
def soft_ica_cost(W, x, lam, epsilon):
    lengths = np.linalg.norm(W, axis=1, keepdims=True)
    U = W / lengths
    z = x @ U.T
    r = z @ U - x
    smooth = np.sqrt(z**2 + epsilon)
    cost = lam * smooth.sum() + np.sum(r**2) / 2
    g = lam * (z / smooth).T @ x + (U @ r.T @ x + z.T @ r)
    return cost, (g - np.sum(g * U, axis=1, keepdims=True) * U) / lengths
"""
CD = """
def cd_k(M, b, c, v0, k, rng):
    def draw(p):
        return 1.0 * (rng.random(p.shape) < p)
    def sigmoid(a):
        return 1 / (1 + np.exp(-a))
    p = p0 = sigmoid(v0 @ M + c)
    for _ in range(k):
        p_v = sigmoid(draw(p) @ M.T + b)
        v = draw(p_v)
        p = sigmoid(v @ M + c)
    return v0.T @ p0 - v.T @ p, (v0 - v).sum(0), (p0 - p).sum(0)
"""


def planted(text, changes):
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, new)
    return text


def verdict(exercise, text, changes):
    defined = {"np": np}
    exec(planted(text, changes), defined)
    with np.errstate(all="ignore"):
        return judge(exercise, defined[exercise.function])


def assert_names(found, causes):
    """Each cause, and no sentence that names another."""
    assert found.status is Status.WRONG
    assert all(cause in found.reason for cause in causes), found.reason
    sentences = [s for s in found.reason.split(". ") if not s.startswith(("That", "Return"))]
    assert len(sentences) == len(causes), found.reason


@pytest.mark.parametrize("path", [*sorted(SOLUTIONS.glob("*.py")), *OURS], ids=lambda p: p.stem)
def test_verdicts_on_solutions_that_were_written_without_sight_of_the_checker(path, call):
    run = call(rbm_check if path.stem.startswith(("rbm", "cd")) else rica_check, path)
    assert run.status == ("wrong" in path.stem)
    assert CAUSES.get(path.stem, ": right") in run.out
    assert path.stem in CAUSES or "wrong" not in run.out


def own(epsilon):
    return {"x, epsilon=1e-4):": f"x):\n    epsilon = {epsilon}"}


def first(statement):
    return {"    s, U =": f"    {statement}\n    s, U ="}


NO_ROOT = {"np.sqrt(s + epsilon)": "(s + epsilon)"}
PATCH_MEAN = first("x = x - x.mean(axis=1, keepdims=True)")
SVD = {"s, U = np.linalg.eigh": "U, s, _ = np.linalg.svd"}
MOST_VARIANCE = {"    return": "    gain[np.cumsum(s) < 0.01 * s.sum()] = 0\n    return"}


@pytest.mark.parametrize(
    ("changes", "note"),
    [
        *[(own(e), f"rows, its own epsilon of {e:g}") for e in (10, 0.1, 1e-4, 1e-5, 1e-8, 1e-11)],
        (first("epsilon = 0.1"), "rows, its own epsilon of 0.1"),
        (own(1e-5) | PATCH_MEAN | {"len(x)": "(len(x) - 1)"}, "rows, its own epsilon of 1e-05"),
        (own(1e-5) | first("x = x.astype(np.float32)"), "rows, its own epsilon of 1e-05"),
        (first("x = x.astype(np.float32)"), "rows"),
        (first("x -= x.mean(axis=0)"), "rows"),
        (PATCH_MEAN | {"eigh": "eig"}, "rows"),
        (first("x = x.T") | {"x @ (U * gain) @ U.T": "(U * gain) @ U.T @ x.T, s"}, "columns"),
        ({"x @ (U * gain) @ U.T": "[x @ (U * gain) @ U.T, U]"}, "rows"),
    ],
)
def test_a_right_zca2_and_the_epsilon_that_it_used(changes, note):
    found = verdict(rica_check.EXERCISES[0], ZCA, changes)
    assert str(found) == f"zca2: right (patches as {note})."


@pytest.mark.parametrize(
    ("changes", "causes"),
    [
        ({"s + epsilon": "s"}, ["epsilon is left out"]),
        (own(0) | PATCH_MEAN | SVD, ["epsilon is left out"]),
        (own(2.2e-16), ["too small"]),
        ({"np.sqrt(s + epsilon)": "np.sqrt(s) + epsilon"}, ["epsilon is left out"]),
        (MOST_VARIANCE, ["drops the directions"]),
        (MOST_VARIANCE | own(0.1), ["drops the directions"]),
        ({"    return": "    gain[s < 1e-6] = 0\n    return"}, ["drops the directions"]),
        *[(NO_ROOT | own(e), ["square root is missing"]) for e in (0.1, 1e-4, 1e-5)],
        (NO_ROOT | own(0), ["square root is missing", "epsilon is left out"]),
        (NO_ROOT | {" @ U.T": ""}, ["square root is missing", "no rotation back"]),
        ({" / len(x)": "", " @ U.T": ""}, ["sum over patches", "no rotation back"]),
        ({"len(x)": "x.shape[1]"}, ["number of pixels"]),
        ({"np.sqrt(s + epsilon)": "(np.sqrt(s) + epsilon)"}, ["outside the square root"]),
        ({"1 / np.sqrt": "np.sqrt"}, ["multiplies by the spread"]),
        ({"s + epsilon": "s + epsilon**2"}, ["it adds 9e-06"]),
        ({"x.T @ x / len(x)": "np.cov((x.T - x.mean(1)))"}, ["for the covariance, but not"]),
        ({"(U * gain) @ U.T": "(U.T * gain) @ U"}, ["none of the usual", "transpose"]),
        (first("x = x / x.std(axis=1)[:, None]"), ["none of the usual", "one matrix"]),
        ({"s + epsilon": "np.maximum(s, epsilon)"}, ["none of the usual", "was expected"]),
        ({"x @ (U * gain) @ U.T": "x"}, ["does not rescale"]),
        ({"x @ (U * gain) @ U.T": "0 * x"}, ["drops nearly every"]),
        ({"return ": ""}, ["return missing"]),
        ({"    return": "    gain[s < 1e-14] = np.nan\n    return"}, ["NaN", "epsilon left out"]),
    ],
)
def test_each_mistake_in_zca2_is_named(changes, causes):
    assert_names(verdict(rica_check.EXERCISES[0], ZCA, changes), causes)


def epsilon_is(value):
    return {"    z = x": f"    epsilon = {value}\n    z = x"}


MEAN = {"return cost, (": "return cost / len(x), 1 / len(x) * ("}
NO_HALF = {"np.sum(r**2) / 2": "np.sum(r**2)"}
NO_LAM = {"cost = lam * ": "cost = "}


@pytest.mark.parametrize(
    ("changes", "note"),
    [
        (MEAN, "a mean, rows of W at unit length"),
        (epsilon_is(0.01), "its own epsilon of 0.01"),
        (epsilon_is(1e-8) | MEAN, "its own epsilon of 1e-08"),
        (epsilon_is(1), "its own epsilon of 1"),
        ({"    U = W /": "    lengths += 1e-4\n    U = W /"}, "a sum, rows of W at unit length"),
    ],
)
def test_a_right_cost_and_its_conventions(changes, note):
    found = verdict(rica_check.EXERCISES[1], COST, changes)
    assert (found.status, found.reason.endswith(note)) == (Status.RIGHT, True), found


@pytest.mark.parametrize(
    ("changes", "causes"),
    [
        (NO_HALF, ["half is left out"]),
        (NO_HALF | {"+ (U @": "+ 2 * (U @"} | MEAN, ["half is left out"]),
        (NO_HALF | NO_LAM, ["half is left out", "(lambda) is left out"]),
        (NO_HALF | {"lam * ": "", "+ (U @": "+ 2 * (U @"}, ["half is", "(lambda) is left out"]),
        (NO_HALF | {" + z.T @ r": ""}, ["half is left out", "decoder term is missing"]),
        ({"lam * ": "0.0005 * "}, ["does not change with it"]),
        ({"cost = lam": "cost = lam * lam"}, ["power 2"]),
        ({"lam * smooth.sum() + ": ""}, ["L1 term is missing from the cost"]),
        ({"lam * smooth.sum() + ": "smooth.sum() + lam * "}, ["belongs on the L1", "is left out"]),
        ({"smooth.sum()": "smooth.mean()"}, ["Only the L1 term"]),
        ({"np.sum(r**2)": "np.mean(r**2)"}, ["every entry", "Only the recon", "factor of 23"]),
        ({"np.sum(r**2)": "np.linalg.norm(r, 2) ** 2"}, ["2-norm"]),
        ({"np.sum(r**2)": "np.linalg.norm(r)"}, ["not squared"]),
        ({"smooth.sum()": "np.linalg.norm(smooth.T, 1)"}, ["1-norm"]),
        ({"z**2 + e": "np.sum(z**2, 1, keepdims=True) + e"}, ["for each patch"]),
        ({"np.sqrt(z**2 + epsilon)": "np.abs(z)"}, ["not smoothed"]),
        ({"smooth.sum()": "np.sum(smooth**3)"}, ["none of the usual", "check the L1 term"]),
        ({"np.sum(r**2)": "np.sum(r**4)"}, ["none of the usual", "check the reconstruction"]),
        ({"g = lam * (z / smooth).T @ x + ": "g = "}, ["L1 term is missing from the gradient"]),
        ({"g = lam * ": "g = "}, ["left out of the gradient"]),
        ({"g = lam": "g = 10"}, ["L1 term's gradient is off"]),
        ({"g = lam": "g = 1.002 * lam"}, ["factor of 1.002"]),
        ({"U @ r.T @ x + ": "", ") / lengths\n": ")\n"}, ["only in part", "encoder term is"]),
        (epsilon_is(0.01) | {"z / smooth": "np.sign(z)"}, ["slope of the L1 term"]),
        ({"z.T @ r)": "z.T @ x)"}, ["furthest off at"]),
    ],
)
def test_each_mistake_in_the_cost_is_named(changes, causes):
    assert_names(verdict(rica_check.EXERCISES[1], COST, changes), causes)


HIDDEN_SAMPLES = {"    return v0.T": "    p0, p = draw(p0), draw(p)\n    return v0.T"}
INPUT_SAMPLED = {"    p = p0": "    v0 = draw(v0)\n    p = p0"}
DRAW = "rng.random(p.shape) < p"
WRONG_DRAWS = {
    "p > 0.5": "p > 0.5",
    "rng.normal(size=p.shape) < p": "randn",
    "rng.random(p.shape) > p": "comparison in sampling is flipped",
}
AVERAGED_BIASES = {".sum(0)": ".mean(0)"}


@pytest.mark.parametrize("exercise", [rbm_check.CD_1, rbm_check.CD_K], ids=["CD-1", "CD-k"])
@pytest.mark.parametrize(
    ("changes", "causes"),
    [
        *[
            (style | {DRAW: draw}, [cause])
            for draw, cause in WRONG_DRAWS.items()
            for style in ({}, HIDDEN_SAMPLES, INPUT_SAMPLED)
        ],
        ({"draw(p) @": "(p > 0.5) @"}, ["thresholded"]),
        ({"draw(p_v)": "p_v.round()"}, ["thresholded"]),
        ({"draw(p_v)": "p_v"}, ["Probabilities drive"]),
        (AVERAGED_BIASES, ["sums delta_M over the images but averages delta_visible and delta_h"]),
        ({"(p0 - p).sum": "(p0 - p).mean"}, ["but averages delta_hidden,"]),
        (AVERAGED_BIASES | {DRAW: "p > 0.5"}, ["thresholded", "but averages"]),
        ({DRAW: "p > 0.5", " + b)": ")"}, ["thresholded", "Something else"]),
        ({"range(k)": "range(k + 1)", " + b)": ")"}, ["off by one", "Biases are left out"]),
        ({"(p0 - p).sum(0)": "0 * c"}, ["biases learn too"]),
        (
            {"return v0.T": "return [0.1 * d for d in (v0.T", "p).sum(0)": "p).sum(0))]"},
            ["50 times"],
        ),
        ({"(v0 - v).sum": "(v - v0).sum"}, ["none of the usual", "delta_visible is furthest"]),
    ],
)
def test_each_mistake_in_cd_is_named(changes, causes, exercise):
    assert_names(verdict(exercise, CD, changes), causes)


@pytest.mark.parametrize(
    "changes", [HIDDEN_SAMPLES, INPUT_SAMPLED, {"v.T @ p, (v0 - v)": "p_v.T @ p, (v0 - p_v)"}]
)
@pytest.mark.parametrize("most_calls", [cd.LEAST_CALLS, cd.MOST_CALLS])
def test_cd_may_use_samples_or_probabilities_in_its_statistics(changes, most_calls, monkeypatch):
    monkeypatch.setattr(cd, "MOST_CALLS", most_calls)
    for exercise in (rbm_check.CD_1, rbm_check.CD_K):
        assert verdict(exercise, CD, changes).status is Status.RIGHT


@pytest.mark.parametrize("k", [1, cd.BONUS_K])
def test_no_slip_is_within_two_of_the_widest_margins_of_a_right_mean(k):
    margin = cd.MARGIN / np.sqrt(cd.LEAST_CALLS * cd.ROWS)
    right = expectations(Chain(k))
    assert all(np.abs(delta).max() > 2 * margin for delta in right[0])  # So a sum shows as one.
    wrong = (expectations(Chain(k)._replace(**slip.changes)) for slip in slips(k))
    for mean in itertools.chain(*wrong):
        assert cd._distance(mean, right) > 2 * margin


def test_the_labs_signature_must_sample_its_grey_input():
    found = verdict(rbm_check.CD_1, OURS[0].read_text(), {"sample(block, rng)": "block"})
    assert_names(found, ["grey image is not sampled"])


@pytest.mark.parametrize(
    ("source", "status", "words"),
    [
        ("def zca2(x:\n", 2, ["does not load: SyntaxError", "`zca2(patches, epsilon=1e-4)"]),
        ("import absent\n" + ZCA, 2, ["does not load", "line 2: import absent", "Expected"]),
        ("name = input()\n" + ZCA, 2, ["does not load: EOFError"]),
        ("def zca(x): ...", 2, ["no function to test", "`soft_ica_cost(W, patches, lam, eps"]),
        ("from lab_rica.zca2 import zca2", 2, ["no function to test"]),
        ("def soft_ica_cost(theta, x, params): ...", 2, ["(theta, x, params)", "(W, patches, l"]),
        ("def zca2(x): raise NotImplementedError", 2, ["zca2: could not check"]),
        ("def zca2(x): raise NotImplementedError" + COST.replace("/ 2", ""), 1, ["half"]),
        (COST.replace("z @ U", "z @ u"), 1, ["NameError", "mine.py, line 7: r = z @ u - x"]),
        (COST.replace("z = x @", "z = x.T @").replace("z @ U", "u"), 1, ["line 7: r = u - x"]),
        (ZCA + "if __name__ == '__main__':\n    raise SystemExit(3)", 0, ["zca2: right"]),
        (ZCA + "import matplotlib.pyplot as plt\nplt.plot([1])\nplt.show()", 0, ["zca2: right"]),
    ],
)
def test_the_three_verdicts(source, status, words, call, tmp_path):
    (tmp_path / "mine.py").write_text(f"import numpy as np\n{source}", "utf-8-sig", newline="\r\n")
    run = call(rica_check, tmp_path / "mine.py")
    assert (run.status, run.err) == (status, "")
    assert all(word in run.out for word in words), run.out


def test_a_matlab_script_for_the_rbm_gets_the_signature(call, tmp_path):
    (tmp_path / "rbm.m").write_text("nhidden = 10;\n")
    run = call(rbm_check, tmp_path / "rbm.m")
    assert (run.status, "Expected `cd_k(M, visible_bias," in run.out) == (2, True)
