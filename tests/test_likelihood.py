import numpy as np
import pytest
from conftest import shared
from scipy.io import loadmat
from scipy.special import logsumexp
from textbook import log_joint, random_rbm, states

from lab_rbm import api
from lab_rbm.model import RBM
from lab_rbm.storage import load_model
from lab_rbm.workbench.evaluation.ais import (
    ais_log_z,
    bootstrap,
    independent_units,
    quick_log_z,
    reverse_ais_log_likelihood,
)
from lab_rbm.workbench.evaluation.likelihood import (
    binarise_for_scoring,
    exact_log_z,
    independent_pixels,
    log_p_star,
)
from lab_rbm.workbench.evaluation.scores import likelihood_scores


@pytest.mark.parametrize("scale", [1, 1000])
def test_enumeration_matches_the_sum_over_all_states(scale, rng):
    rbm = random_rbm(6, 4, rng, scale)
    assert exact_log_z(rbm) == pytest.approx(logsumexp(log_joint(rbm)), rel=1e-12)
    np.testing.assert_allclose(log_p_star(rbm, states(6)), logsumexp(log_joint(rbm), axis=1))


def test_probabilities_sum_to_one_when_states_span_many_blocks(rng):
    rbm = random_rbm(7, 17, rng)
    assert logsumexp(log_p_star(rbm, states(7))) == pytest.approx(exact_log_z(rbm), rel=1e-12)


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


def test_ais_agrees_with_enumeration_on_a_trained_model(small, rng):
    images = small.astype(np.float32)
    rbm = api.fit(images, nhidden=16, recipe="tuned", maxepoch=300).rbm
    log_z, base = exact_log_z(rbm), independent_units(rbm, images)
    estimate = ais_log_z(rbm, base, 2000, rng, lambda: None)
    assert estimate.value == pytest.approx(log_z, abs=0.2)
    assert estimate.low < estimate.value < estimate.high


def test_reverse_ais_is_pessimistic_and_tightens(rng):
    rbm = random_rbm(8, 5, rng, scale=2)
    v = api.draw_samples(rbm, np.zeros((2000, 8)), steps=200) > rng.random((2000, 8))
    base, exact = (
        independent_units(rbm, np.full((2, 8), 0.5)),
        log_p_star(rbm, v) - exact_log_z(rbm),
    )
    short, long = (
        np.mean(exact - reverse_ais_log_likelihood(rbm, base, v, steps, rng, lambda: None))
        for steps in (3, 1000)
    )
    assert short > 0.3
    assert abs(long) < 0.05


def test_a_large_model_gets_both_estimates(rng):
    rbm = random_rbm(6, 25, rng, scale=0.5)
    v = states(6).astype(np.float32)
    scores = likelihood_scores(rbm, v, v[:7], ais_steps=500, seed=0)
    assert scores["log_z"] == pytest.approx(logsumexp(log_p_star(rbm, v)), abs=0.05)
    assert scores["reverse_ais"]["images"] == 7
    assert scores["reverse_ais"]["log_likelihood"] == pytest.approx(
        scores["test_log_likelihood"], abs=0.2
    )


def test_the_published_model_scores_as_published():
    rbm = load_model(shared("reference/rbm_cd25_500.mat")).rbm
    v = loadmat(shared("reference/mnist_test_binarised.mat"))["data"]
    assert log_p_star(rbm, v).mean() - 451.28 == pytest.approx(-86.35, abs=0.01)


def test_too_few_steps_show_as_a_positive_gap(rng):
    rbm = random_rbm(8, 25, rng, scale=2)
    v = api.draw_samples(rbm, np.zeros((100, 8)), steps=200) > rng.random((100, 8))
    reverse = likelihood_scores(rbm, np.full((2, 8), 0.5), v, ais_steps=2, seed=0)["reverse_ais"]
    assert reverse["gap"] == pytest.approx(
        reverse["ais_log_likelihood"] - reverse["log_likelihood"]
    )
    assert reverse["gap"] > 0.3


def test_the_interval_spans_two_standard_errors_each_way(rng):
    values = rng.standard_normal(400)
    _, low, high = bootstrap(values, lambda x: x.mean(axis=-1), rng)
    assert (high - low) / 2 == pytest.approx(1.96 * values.std() / 20, rel=0.1)


def test_the_baseline_is_fitted_to_the_training_images(rng):
    train, test = np.tile([1.0, 1, 0], (99, 1)), np.tile([0.0, 0, 1], (9, 1))
    scores = likelihood_scores(random_rbm(3, 2, rng), train, test, ais_steps=100, seed=0)
    assert scores["test_baseline_log_likelihood"] < -10 < -1 < scores["baseline_log_likelihood"]


def test_a_checkpoint_is_not_flattered_by_short_forward_chains(rng):
    """A deep, narrow mode at all ones, which chains from the base never find in a few steps."""
    rbm = RBM(
        np.full((60, 17), 4, np.float32), np.full(60, -3, np.float32), np.full(17, -220, np.float32)
    )
    v = np.zeros((50, 60), np.uint8)
    v[::2] = 1
    forwards_only = ais_log_z(rbm, independent_units(rbm, v), 3, rng).value
    assert quick_log_z(rbm, v, 3)[0] > forwards_only + 10
