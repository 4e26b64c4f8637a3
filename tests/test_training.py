import numpy as np
import pytest
from textbook import expected_statistics, random_rbm, states, transition
from threadpoolctl import threadpool_limits

from lab_common.blocks import all_cores
from lab_common.errors import InputError
from lab_rbm import api
from lab_rbm.cd_k import Statistics
from lab_rbm.model import RBM
from lab_rbm.rbm import Settings
from lab_rbm.recipes import complete
from lab_rbm.scores import got_worse, stuck_units
from lab_rbm.training import split_batches, train
from lab_rbm.updates import HIDDEN_BIAS_BOOST, UpdateRule


def test_an_epoch_is_one_update_from_freshly_binarised_images(rng):
    start = random_rbm(5, 3, rng)
    grey = np.array([0.2, 0.9, 0.5, 0, 1], np.float32)
    p_v0 = np.where(states(5), grey, 1 - grey).prod(axis=1)
    data, model = (expected_statistics(start, p) for p in (p_v0, p_v0 @ transition(start)))
    end = api.fit(np.tile(grey, (200_000, 1)), start, maxepoch=1, learning_rate=0.3)
    for i, rate in enumerate([0.3, 0.3, 0.3 * HIDDEN_BIAS_BOOST]):
        np.testing.assert_allclose((end[i] - start[i]) / rate, data[i] - model[i], atol=0.005)


def test_uneven_batches_are_scaled_by_their_own_size(rng):
    # The model never turns a pixel on, so each batch of ones adds exactly the rate to each bias.
    start = RBM(
        np.zeros((4, 2), np.float32), np.full(4, -50, np.float32), np.full(2, -50, np.float32)
    )
    end = api.fit(np.ones((101, 4)), start, maxepoch=1, batch_size=50, learning_rate=1.0)
    np.testing.assert_allclose(end.visible_bias, -47)
    assert [rows.stop - rows.start for rows in split_batches(101, 50)] == [33, 34, 34]


def test_mini_batches_are_shuffled():
    images = np.repeat([[1.0], [0.0]], 5000, axis=0)
    rbm = api.fit(images, nhidden=1, maxepoch=1, batch_size=100, learning_rate=0.5)
    assert api.draw_samples(rbm, images[:500], steps=5).mean() == pytest.approx(0.5, abs=0.1)


def test_the_centred_step_is_the_enhanced_gradient(rng):
    rbm, n = random_rbm(5, 3, rng), 10
    dM, dv, dh = (part.copy() for part in random_rbm(5, 3, rng))
    images, mean_h = rng.random((n, 5), dtype=np.float32), rng.random(3, dtype=np.float32)
    mean_v = images.mean(axis=0)
    rule = UpdateRule(rbm, images, Settings(centred=True, weight_decay=0.1, learning_rate=1.0), 1)
    end = rule.apply(rbm, Statistics(n * dM, n * dv, n * dh, n * mean_h, 0.0), n)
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
    settings = complete(Settings(recipe="tuned", maxepoch=3), {"maxepoch"}, images)
    kept = [(rbm.M, rbm.M.copy()) for rbm, _ in train(random_rbm(5, 3, rng), images, settings, rng)]
    assert len(kept) == 3
    assert all((copy == M).all() for M, copy in kept)
    assert (images == before).all()


@all_cores()
@pytest.mark.parametrize(("nhidden", "error"), [(1, 0.168), (10, 0.14), (100, 0.1), (500, 0.11)])
def test_the_default_rate_suits_every_size(nhidden, error, digits):
    images = (digits[0] / 255).astype(np.float32)
    rng, settings = np.random.default_rng(0), complete(Settings(nhidden=nhidden), {}, images)
    *_, (rbm, total_error) = train(
        api.fit(images, nhidden=nhidden, maxepoch=0), images, settings, rng
    )
    assert total_error / len(images) < error
    assert stuck_units(rbm, images) == (0, 0)


def test_the_default_rate_suits_bright_images(digits):
    images = 1 - digits[0] / 255
    untrained = api.log_likelihood(api.fit(images, maxepoch=0), images)
    assert api.log_likelihood(api.fit(images), images) > untrained + 5


def test_the_tuned_recipe_beats_the_handouts_rule(digits):
    images = np.tile(digits[0] / 255, (20, 1))
    plain, tuned = (api.fit(images, recipe=r, maxepoch=40) for r in ("handout", "tuned"))
    assert api.log_likelihood(tuned, images) > api.log_likelihood(plain, images) + 15


def test_stuck_units_are_counted(rng):
    rbm = random_rbm(5, 4, rng)._replace(hidden_bias=np.array([40, -40, -40, 0], np.float32))
    assert stuck_units(rbm, rng.random((9, 5))) == (1, 2)


@pytest.mark.parametrize("nhidden", [5, 30])
def test_harm_is_noticed(nhidden, digits):
    images = (digits[0] / 255).astype(np.float32)
    start, good, bad = (
        api.fit(images, nhidden=nhidden, **given)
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
        (np.ones((3, 4)), {"recipe": "best"}, "handout or tuned"),
        (np.ones((3, 4)), {"binarise": "threshold"}, "setting of the script"),
    ],
)
def test_fit_refuses(images, given, message):
    with pytest.raises(InputError, match=message):
        api.fit(images, **given)
