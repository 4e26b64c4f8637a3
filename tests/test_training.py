import numpy as np
import pytest
from textbook import expected_statistics, random_rbm, states, transition
from threadpoolctl import threadpool_limits

from lab_common.errors import InputError
from lab_common.reading.pixel_format import PixelFormat
from lab_rbm import api
from lab_rbm.model import RBM, p_hidden
from lab_rbm.workbench.evaluation.harm import got_worse
from lab_rbm.workbench.evaluation.scores import stuck_units
from lab_rbm.workbench.models.method import Method, Progress
from lab_rbm.workbench.recipes.history import Job
from lab_rbm.workbench.recipes.refinements import Rule, Statistics

# The model never turns a unit on, so a batch of ones gives each visible bias a gradient of 1.
DARK = RBM(np.zeros((4, 2), np.float32), *(np.full(n, -50, np.float32) for n in (4, 2)))


@pytest.mark.parametrize("k", [1, 2])
@pytest.mark.parametrize("given", [{}, {"batch_size": 100_000}, {"sampled_statistics": True}])
def test_an_epoch_is_the_expectation_of_cd_k_on_freshly_binarised_images(given, k, rng):
    start = random_rbm(5, 3, rng, scale=2)
    grey = np.array([0.2, 0.9, 0.5, 0, 1], np.float32)
    p_v0 = np.where(states(5), grey, 1 - grey).prod(axis=1)
    p_vk = p_v0 @ np.linalg.matrix_power(transition(start), k)
    data, model = (expected_statistics(start, p) for p in (p_v0, p_vk))
    images = np.tile(grey, (200_000, 1))
    end = api.fit(images, start, maxepoch=1, k=k, learning_rate=0.002, **given).rbm
    rate = 0.002 * (2 if "batch_size" in given else 1)
    for i in range(3):
        np.testing.assert_allclose((end[i] - start[i]) / rate, data[i] - model[i], atol=0.006)


@pytest.mark.parametrize("given", [{}, {"batch_size": 50}, {"batch_size": 50, "persistent": True}])
def test_the_total_error_covers_every_image(given):
    model = api.fit(np.tile([1, 1, 1, 0], (501, 1)), DARK, maxepoch=2, learning_rate=1e-3, **given)
    assert model.total_errors == pytest.approx([501 * 0.75] * 2)


def test_rmsprop_lets_the_rate_fall_as_a_square():
    end = api.fit(np.ones((9, 4)), DARK, maxepoch=4, rmsprop=True, learning_rate=1.0)
    squares = np.array([16, 9, 4, 1]) / 16
    np.testing.assert_allclose(end.visible_bias + 50, np.sum(0.03 + 0.97 * squares), rtol=1e-4)


def test_uneven_batches_are_scaled_by_their_own_size(rng):
    end = api.fit(np.ones((101, 4)), DARK, maxepoch=1, batch_size=50, learning_rate=1.0)
    np.testing.assert_allclose(end.visible_bias, -47)


def test_mini_batches_are_shuffled():
    images = np.repeat([[1.0], [0.0]], 5000, axis=0)
    rbm = api.fit(images, nhidden=1, maxepoch=1, batch_size=100, learning_rate=0.5)
    assert api.draw_samples(rbm, images[:500], steps=5).mean() == pytest.approx(0.5, abs=0.1)


def test_the_centred_step_is_the_enhanced_gradient(rng):
    rbm, v0, vk = random_rbm(5, 3, rng), rng.random((10, 5)), rng.random((4, 5))
    h0, hk = p_hidden(rbm, v0), p_hidden(rbm, vk)
    dM, dv, dh = v0.T @ h0 / 10 - vk.T @ hk / 4, v0.mean(0) - vk.mean(0), h0.mean(0) - hk.mean(0)
    mean_v, mean_h, end = v0.mean(axis=0), h0.mean(axis=0), RBM(*map(np.copy, rbm))
    method = Method(centred=True, weight_decay=0.1, learning_rate=1.0)
    job = Job(data=v0, method=method, progress=Progress(), rng=rng, pixel_format=PixelFormat())
    statistics = Statistics(images=10, chains=4, nvisible=5, nhidden=3)
    statistics.v[:], statistics.h[:] = np.vstack([v0, vk]) - mean_v, np.vstack([h0, hk])
    Rule(rbm, job).update_in_place(end, statistics)
    step = dM - np.outer(mean_v, dh) - np.outer(dv, mean_h) - 0.1 * rbm.M
    for new, old, change in zip(
        end, rbm, (step, dv - step @ mean_h, dh - mean_v @ step), strict=True
    ):
        np.testing.assert_allclose(new - old, change, atol=1e-5)


@pytest.mark.parametrize("given", [{}, {"recipe": "tuned", "nhidden": 300}])
def test_the_number_of_threads_changes_nothing(given, digits):
    images = np.tile(digits[0] / 255, (25, 1))[:4999]
    models = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            models.append(api.fit(images, maxepoch=1, **given))
    for one, two in zip(*models, strict=True):
        np.testing.assert_array_equal(one, two)


def test_models_already_yielded_and_the_images_stay_unchanged(rng):
    images = rng.random((30, 5), dtype=np.float32)
    before = images.copy()
    kept = []
    api.fit(
        images,
        batch_size=7,
        maxepoch=3,
        learning_rate=0.01,
        callback=lambda _, m: kept.append((m.M, m.M.copy())),
    )
    assert len(kept) == 3
    assert all((copy == M).all() for M, copy in kept)
    assert (images == before).all()


@pytest.mark.parametrize(("nhidden", "error"), [(1, 0.168), (10, 0.14), (100, 0.1), (500, 0.11)])
def test_the_default_rate_suits_every_size(nhidden, error, digits):
    images = (digits[0] / 255).astype(np.float32)
    rbm = api.fit(images, nhidden=nhidden)
    assert rbm.total_errors[-1] / len(images) < error
    assert stuck_units(rbm.rbm, images) == (0, 0)


def test_the_tuned_recipe_beats_the_handouts_rule(digits):
    images = np.tile(digits[0] / 255, (20, 1))
    plain, tuned = (api.fit(images, recipe=r, maxepoch=40) for r in ("handout", "tuned"))
    assert api.log_likelihood(tuned, images) > api.log_likelihood(plain, images) + 15


def test_stuck_units_are_counted(rng):
    rbm = random_rbm(5, 4, rng)._replace(hidden_bias=np.array([40, -40, -40, 0], np.float32))
    assert stuck_units(rbm, rng.random((9, 5))) == (1, 2)


@pytest.mark.filterwarnings("ignore:the model ended worse")
@pytest.mark.parametrize("nhidden", [5, 30])
def test_harm_is_noticed(nhidden, digits):
    images = (digits[0] / 255).astype(np.float32)
    start, good, bad = (
        api.fit(images, nhidden=nhidden, **given).rbm
        for given in ({"maxepoch": 0}, {"maxepoch": 50}, {"maxepoch": 50, "learning_rate": 500.0})
    )
    assert not got_worse(start, good, images)
    assert got_worse(start, bad, images)


@pytest.mark.parametrize(
    ("images", "given", "message"),
    [
        (np.full((3, 4), 255), {}, r"\[0, 1\]"),
        (np.full((3, 4), np.nan), {}, "NaN"),
        (np.ones(4), {}, "one sample per row"),
        (np.ones((3, 4)), {"recipe": "best"}, "handout or tuned or exact"),
        (np.ones((3, 4)), {"binarise": "threshold"}, "setting of the script"),
    ],
)
def test_fit_refuses(images, given, message):
    with pytest.raises(InputError, match=message):
        api.fit(images, **given)


def test_visible_biases_start_at_the_log_odds_or_at_zero():
    images = np.arange(1000)[:, None] < [100, 500, 600]
    assert not api.fit(images, maxepoch=0, zero_biases=True).visible_bias.any()
    start = api.fit(images, maxepoch=0)
    np.testing.assert_allclose(start.visible_bias, np.log([1 / 9, 1, 6 / 4]), atol=0.03)
    assert start.M.std() == pytest.approx(0.1, abs=0.03)
