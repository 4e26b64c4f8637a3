import numpy as np
import pytest
from conftest import saved, shared
from scipy.io import loadmat
from scipy.special import logsumexp
from textbook import log_joint, random_rbm, states

from lab_rbm import api
from lab_rbm import rbm as rbm_script
from lab_rbm.storage import load_model
from lab_rbm.workbench.evaluation import partition
from lab_rbm.workbench.evaluation.ais import log_mean_weight, reverse_ais
from lab_rbm.workbench.evaluation.likelihood import (
    binarise_for_scoring,
    exact_log_z,
    independent_pixels,
    log_p_star,
)
from lab_rbm.workbench.evaluation.scores import ReverseCheck, likelihood_scores
from lab_rbm.workbench.models.mixture import Mixture


@pytest.mark.parametrize("scale", [1, 1000])
def test_enumeration_matches_the_sum_over_all_states(scale, rng):
    rbm = random_rbm(6, 4, rng, scale)
    assert exact_log_z(rbm) == pytest.approx(logsumexp(log_joint(rbm)), rel=1e-12)
    np.testing.assert_allclose(log_p_star(rbm, states(6)), logsumexp(log_joint(rbm), axis=1))


def test_probabilities_sum_to_one_when_states_span_many_blocks(rng):
    rbm = random_rbm(15, 16, rng)
    assert logsumexp(log_p_star(rbm, states(15))) == pytest.approx(exact_log_z(rbm), rel=1e-12)


def test_a_small_visible_layer_is_enumerated(rng):
    rbm = random_rbm(6, 300, rng)
    assert logsumexp(api.log_likelihoods(rbm, states(6))) == pytest.approx(0, abs=1e-9)


def test_the_baseline_is_a_model_without_weights(rng):
    rbm = random_rbm(6, 4, rng)._replace(M=np.zeros((6, 4)))
    v = states(6)[5:30]
    assert independent_pixels(rbm.visible_bias, v) == pytest.approx(api.log_likelihood(rbm, v))


def test_scoring_is_repeatable_and_keeps_binary_images(rng):
    grey = rng.random((700, 9))
    binary = binarise_for_scoring(grey)
    assert (binary == binarise_for_scoring(grey)).all()
    assert (binary == binarise_for_scoring(binary)).all()
    assert binary[grey < 0.5].mean() == pytest.approx(0.25, abs=0.03)


def test_grey_rows_are_sampled_each_in_its_own_way_in_any_company(rng):
    grey = rng.uniform(0.49, 0.51, (2000, 9))
    binary = binarise_for_scoring(grey)
    np.testing.assert_allclose(binary.mean(axis=0), 0.5, atol=0.05)
    assert (binarise_for_scoring(grey[1234:1235]) == binary[1234]).all()


def test_ais_agrees_with_enumeration_on_a_trained_model(small, monkeypatch):
    model = api.fit(small, nhidden=16, recipe="tuned", maxepoch=300)
    monkeypatch.setattr(partition, "MAX_EXACT_UNITS", 0)
    estimate = partition.estimate_log_z(model.rbm, model.mixture, steps=None, seed=0)
    assert estimate.value == pytest.approx(exact_log_z(model.rbm), abs=0.1)
    assert 0 < estimate.error < 0.05


def test_reverse_ais_is_pessimistic_and_tightens(rng):
    rbm = random_rbm(8, 5, rng, scale=2)
    v = api.sample(rbm, 2000, rng)
    coins = Mixture(np.full(2, 0.5, np.float32), np.zeros((2, 8), np.float32))
    exact = log_p_star(rbm, v) - exact_log_z(rbm)
    short, long = (np.mean(exact - reverse_ais(rbm, coins, v, steps, rng)) for steps in (3, 1000))
    assert short > 0.3
    assert abs(long) < 0.05


@pytest.mark.usefixtures("no_figures")
def test_a_large_model_gets_both_estimates(call, few):
    flags = ["--nhidden", 21, "--maxepoch", 5, "--ais-steps", 300, "--out", "a"]
    run = call(rbm_script, "--data", few, *flags)
    results, _ = saved(run.folder / "a")
    reverse = results["reverse_ais"]
    assert (results["log_z_method"], results["ais_steps"], reverse["images"]) == ("AIS", 300, 100)
    assert reverse["log_likelihood"] == pytest.approx(reverse["ais_log_likelihood"], abs=0.1)
    assert "disagree" not in run.out


def test_the_published_model_scores_as_published():
    rbm = load_model(shared("reference/rbm_cd25_500.mat")).rbm
    v = loadmat(shared("reference/mnist_test_binarised.mat"))["data"]
    assert log_p_star(rbm, v).mean() - 451.28 == pytest.approx(-86.35, abs=0.01)


def test_too_few_steps_give_a_python_caller_a_warning(rng):
    rbm = random_rbm(60, 50, rng)
    with pytest.warns(UserWarning, match="They disagree.*more ais_steps"):
        api.log_likelihoods(rbm, api.sample(rbm, 100, rng), ais_steps=2)


@pytest.mark.parametrize(
    ("gap", "error", "said"),
    [(0.2, 0.1, None), (1, 2, None), (1, 0.5, "between them"), (-1, 0.5, "trust the lower")],
)
def test_only_a_wide_gap_beyond_noise_is_warned_of(gap, error, said):
    warning = ReverseCheck(9, -5 - gap, -5, gap, [gap - error, gap + error]).warning("steps")
    assert said in warning if said else warning is None


def test_the_standard_error_is_that_of_repeated_estimates(rng):
    estimates, errors = log_mean_weight(0.5 * rng.standard_normal((2000, 400)))
    assert estimates.mean() == pytest.approx(0.5**2 / 2, abs=0.005)
    assert errors.mean() == pytest.approx(estimates.std(), rel=0.1)


def test_the_baseline_is_fitted_to_the_training_images(rng):
    train, test = np.tile([1.0, 1, 0], (99, 1)), np.tile([0.0, 0, 1], (9, 1))
    scores = likelihood_scores(random_rbm(3, 2, rng), partition.LogZ(0.0), train, test)
    assert scores["test_baseline_log_likelihood"] < -10 < -1 < scores["baseline_log_likelihood"]
