import numpy as np
import pytest
from scipy.special import expit
from textbook import expected_statistics, joint, random_rbm, states, transition

from lab_rbm import api
from lab_rbm.cd_k import cd_k, gibbs_step, sum_over_images
from lab_rbm.figures import one_of_each_class
from lab_rbm.model import RBM, p_hidden
from lab_rbm.units import sample, sample_independently, sigmoid
from lab_rbm.workbench.evaluation.generate import run_chains
from lab_rbm.workbench.evaluation.likelihood import softplus

N = 200_000
IMAGE = 22  # One of the 32 states of five pixels.


def two_modes(rng):
    """A model that mixes slowly."""
    M = random_rbm(5, 3, rng, scale=3).M
    return RBM(M, 0.3 - M.sum(axis=1) / 2, -M.sum(axis=0) / 2)


def copies_of_one_image():
    return np.tile(states(5)[IMAGE].astype(np.float32), (N, 1)), np.eye(32)[IMAGE]


@pytest.mark.parametrize("k", [1, 3])
def test_statistics_match_their_exact_expectation(k, rng):
    rbm = two_modes(rng)
    v0, p_v0 = copies_of_one_image()

    def exact(steps):
        p_vk = p_v0 @ np.linalg.matrix_power(transition(rbm), steps)
        return np.array(expected_statistics(rbm, p_v0), object) - np.array(
            expected_statistics(rbm, p_vk), object
        )

    delta, error = sum_over_images(cd_k, rbm, v0, k, rng)
    for found, wanted in zip(delta, exact(k), strict=True):
        np.testing.assert_allclose(found / N, wanted, atol=0.005)
    assert np.abs(exact(k)[0] - exact(k + 1)[0]).max() > 0.01  # So a wrong k would fail.
    one_step_error = transition(rbm)[IMAGE] @ np.abs(states(5) - v0[0]).mean(axis=1)
    assert error / N == pytest.approx(one_step_error, abs=0.003)
    assert (v0 == states(5)[IMAGE]).all()


def test_persistent_chains_reach_the_likelihood_gradient(rng):
    rbm = two_modes(rng)
    v0, p_v0 = copies_of_one_image()
    early, late = (
        api.fit(v0[:25_000], rbm, persistent=True, maxepoch=n, learning_rate=1e-3)
        for n in (99, 100)
    )
    data, model, cd_1 = (
        expected_statistics(early, p)[0]
        for p in (p_v0, joint(early).sum(1), p_v0 @ transition(early))
    )
    np.testing.assert_allclose((late.M - early.M) / 1e-3, data - model, atol=0.02)
    assert np.abs(model - cd_1).max() > 0.05  # So chains that restart would fail.


def test_a_reconstruction_is_one_gibbs_step(rng):
    rbm, (v0, _) = random_rbm(5, 3, rng), copies_of_one_image()
    p_v1, v1, _ = gibbs_step(rbm, p_hidden(rbm, v0), rng, sample_independently)
    for found in (p_v1, v1):
        np.testing.assert_allclose(found.mean(0), transition(rbm)[IMAGE] @ states(5), atol=0.005)


@pytest.mark.parametrize("draw", [sample, sample_independently])
def test_samples_have_the_right_means_and_no_correlation_within_a_row(draw, rng):
    p = np.array([0, 0.001, 0.3, 0.5, 0.5, 0.999, 1], np.float32)
    v = draw(np.tile(p, (N + 1, 1)), rng)
    assert set(np.unique(v)) == {0, 1}
    for half in np.array_split(v, 2):
        assert (np.abs(half.mean(axis=0) - p) <= 4 * np.sqrt(p * (1 - p) / len(half))).all()
        np.testing.assert_allclose(np.corrcoef(half[:, 2:5].T), np.eye(3), atol=0.015)


def test_a_generator_of_32_bits_is_as_fair():
    p = np.full((1000, 8), 0.3, np.float32)
    v = sample(p, np.random.Generator(np.random.MT19937(0)))
    np.testing.assert_allclose(v[:500].mean(axis=0), 0.3, atol=0.07)


def test_each_call_draws_new_numbers(rng):
    p = np.full((1, 999), 0.5, np.float32)
    assert 0.4 < np.mean(sample(p, rng) != sample(p, rng)) < 0.6


def test_sigmoid_and_softplus_do_not_overflow():
    x = np.array([-1e30, -800, -3, 0, 3, 800, 1e30])
    np.testing.assert_allclose(sigmoid(x), expit(x), atol=1e-13)
    assert x[2] == -3
    np.testing.assert_allclose(softplus(x), np.logaddexp(0, x))


def test_long_chains_sample_the_model(rng):
    rbm = random_rbm(5, 3, rng)
    V, p_v = states(5), joint(rbm).sum(axis=1)
    start = copies_of_one_image()[0][:20_000]
    np.testing.assert_allclose(run_chains(rbm, start, rng, 20).mean(axis=0), p_v @ V, atol=0.01)


def test_examples_are_one_of_each_class_and_random(rng):
    labels = np.repeat([5, 1, 3], 100)
    first, second = (one_of_each_class(labels, rng) for _ in range(2))
    assert labels[first].tolist() == [1, 3, 5]
    assert first.tolist() != second.tolist()
