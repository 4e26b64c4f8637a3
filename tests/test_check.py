"""The checkers, on solutions that were written without sight of them."""

import pytest
from conftest import ROOT

from lab_rbm import check as rbm_check
from lab_rica import check as rica_check

SOLUTIONS = ROOT / "tests" / "solutions"
CAUSES = {
    "rbm_wrong_1": "sign is flipped",
    "rbm_wrong_2": "Biases are left out",
    "rbm_wrong_3": "Probabilities drive the chain",
    "rbm_wrong_4": "k is off by one",
    "rbm_wrong_5": "whatever k is",
    "rbm_wrong_6": "delta_M is furthest off at",
    "rica_wrong_1": "decoder term is missing",
    "rica_wrong_2": "factor of 2",
    "rica_wrong_3": "Only the reconstruction term is a mean",
    "rica_wrong_4": "slope of the L1 term",
    "rica_wrong_5": "through that projection",
    "rica_wrong_6": "square root is missing",
    "rica_wrong_7": "no rotation back",
}
OURS = [ROOT / "lab_rbm/cd_k.py", ROOT / "lab_rica/zca2.py", ROOT / "lab_rica/soft_ica_cost.py"]


@pytest.fixture(autouse=True)
def _keep_the_import_path(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)


@pytest.mark.parametrize("path", [*sorted(SOLUTIONS.glob("*.py")), *OURS], ids=lambda p: p.stem)
def test_verdicts(path, call):
    run = call(rbm_check if path.stem.startswith(("rbm", "cd")) else rica_check, path)
    assert run.status == ("wrong" in path.stem)
    assert CAUSES.get(path.stem, ": right") in run.out


@pytest.mark.parametrize(
    ("source", "old", "new", "cause"),
    [
        (
            "soft_ica_cost",
            "encoder_term + decoder_term",
            "decoder_term",
            "encoder term is missing",
        ),
        ("soft_ica_cost", "R)) / 2", "R))", "reconstruction term is off by a factor of 2"),
        (
            "soft_ica_cost",
            "lam * sparsity +",
            "lam * sparsity / len(patches) +",
            "Only the L1 term",
        ),
        ("soft_ica_cost", "lam * sparsity_grad", "2 * lam * sparsity_grad", "factor of 2"),
        ("soft_ica_cost", "across_row / lengths", "across_row", "only in part"),
        ("soft_ica_cost", "R @ scatter", "R @ scater", "line N: residual_by_input = R @ scater"),
        ("soft_ica_cost", "def smooth_l1(", "def smooth_l1((", "SyntaxError"),
        ("zca2", "s + epsilon)) @", "s)) @", "epsilon is left out"),
        ("zca2", "@ U.T\n", "@ U.T + np.eye(len(s))\n", "furthest off at"),
    ],
)
def test_mistakes_planted_in_our_own_solution(source, old, new, cause, call, tmp_path):
    text = (ROOT / "lab_rica" / f"{source}.py").read_text()
    (tmp_path / "mine.py").write_text(text.replace(old, new))
    line = text[: text.index(old)].count("\n") + 1
    run = call(rica_check, tmp_path / "mine.py")
    assert run.status == 1
    assert cause.replace("line N", f"line {line}") in run.out


def test_a_file_with_nothing_to_check(call):
    run = call(rbm_check, OURS[1])
    assert (run.status, "does not define cd_k" in run.err) == (2, True)


def test_a_small_error_in_the_gradient_is_not_let_through(call, tmp_path):
    text = (ROOT / "lab_rica" / "soft_ica_cost.py").read_text()
    (tmp_path / "mine.py").write_text(
        text.replace("lam * sparsity_grad", "1.002 * lam * sparsity_grad")
    )
    assert call(rica_check, tmp_path / "mine.py").status == 1


def test_a_right_cd_k_may_use_the_reconstructions_probabilities(call, tmp_path):
    (tmp_path / "mine.py").write_text("""
from scipy.special import expit

def cd_k(M, b, c, v0, k, rng):
    p_h = p_h0 = expit(v0 @ M + c)
    for _ in range(k):
        p_v = expit((rng.random(p_h.shape) < p_h) @ M.T + b)
        p_h = expit((rng.random(p_v.shape) < p_v) @ M + c)
    return v0.T @ p_h0 - p_v.T @ p_h, (v0 - p_v).sum(0), (p_h0 - p_h).sum(0)
""")
    assert call(rbm_check, tmp_path / "mine.py").status == 0
