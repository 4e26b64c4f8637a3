"""BinaryRBM on data in any units, and on streams."""

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import BernoulliRBM
from sklearn.preprocessing import scale

from benchmarks.modes_data import clusters
from lab_rbm import api, storage
from lab_rbm.estimator import BinaryRBM
from lab_rbm.model import RBM
from lab_rbm.workbench.recipes.stream import Memory

X, Y = load_digits(return_X_y=True)
BITS = clusters((0.6, 0.3, 0.1), bits=60, rows=600, seed=0)


@pytest.mark.parametrize("x", [scale(X), np.column_stack([X, 100.0 * np.arange(len(X))])])
def test_columns_on_different_scales_are_scaled_each_by_itself(x, tmp_path):
    fitted = BinaryRBM(30, n_iter=60, weight_decay=0.001, random_state=0).fit(x)
    features = fitted.transform(x)
    assert LogisticRegression(max_iter=999).fit(features, Y).score(features, Y) > 0.85
    storage.save_model(tmp_path / "a.mat", fitted)
    again = api.hidden_features(storage.load_model(tmp_path / "a.mat"), x)
    np.testing.assert_allclose(again, features, atol=1e-5)


def test_images_keep_their_common_scale():
    counts, fractions = (BinaryRBM(5, n_iter=3, random_state=0).fit(x) for x in (X, X / 16))
    np.testing.assert_array_equal(counts.components_, fractions.components_)


def test_grey_rows_score_as_fresh_samples_of_them_do(rng):
    fitted = BinaryRBM(12, n_iter=60, random_state=0).fit(X)
    sampled = 16 * (rng.random((5 * len(X), 64)) < np.tile(X / 16, (5, 1)))
    assert fitted.score(X) == pytest.approx(fitted.score(sampled), abs=0.3)
    assert fitted.score_samples(X[7:8])[0] == pytest.approx(fitted.score_samples(X)[7])


@pytest.mark.parametrize(("off", "on"), [(0, 255), (-1, 1)])
def test_steps_and_draws_come_in_the_units_of_the_data(off, on):
    def stored(bits):
        return off + (on - off) * bits

    plain, other = (BinaryRBM(5, n_iter=9, random_state=0).fit(x) for x in (BITS, stored(BITS)))
    twice = plain.gibbs(plain.gibbs(BITS))
    np.testing.assert_array_equal(other.gibbs(other.gibbs(stored(BITS))), stored(1.0 * twice))
    np.testing.assert_array_equal(
        api.sample(other.model_, 9, seed=0), stored(api.sample(plain.model_, 9, seed=0))
    )
    np.testing.assert_allclose(
        api.draw_samples(other.model_, stored(BITS[:5]), steps=3, seed=0),
        stored(api.draw_samples(plain.model_, BITS[:5], steps=3, seed=0)),
        atol=1e-4,
    )


@pytest.mark.parametrize(("batch", "passes"), [(1, 1), (10, 3), (300, 50)])
def test_a_stream_in_batches_of_any_size_beats_scikit_learns(batch, passes):
    ours, theirs = BinaryRBM(12, random_state=0), BernoulliRBM(12, batch_size=batch, random_state=0)
    for rows in np.split(BITS, len(BITS) // batch) * passes:
        ours.partial_fit(rows)
        theirs.partial_fit(rows)
    peer = RBM(theirs.components_.T, theirs.intercept_visible_, theirs.intercept_hidden_)
    assert ours.score(BITS) > max(-24, api.log_likelihood(peer, BITS))  # The truth is -20.4.


def test_a_stream_learns_its_scale_from_more_than_its_first_row(rng):
    units = rng.uniform(1, 1000, 60) ** 2
    streamed = BinaryRBM(12, random_state=0)
    for row in BITS * units:
        streamed.partial_fit([row])
    assert streamed.score(BITS * units) > -24


def test_the_memory_is_an_even_sample_of_the_stream(rng):
    memory = Memory(nvisible=1)
    for rows in np.split(np.arange(20_000.0)[:, None], 40):
        memory.add(rows, rng)
    assert len(np.unique(memory.rows())) == 2000
    np.testing.assert_allclose(np.histogram(memory.rows(), bins=4)[0], 500, atol=60)
