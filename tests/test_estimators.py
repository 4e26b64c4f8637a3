"""The scikit-learn estimators, and models and features going in and out of files."""

import pickle

import numpy as np
import pytest
from conftest import saved
from scipy.io import loadmat
from scipy.sparse import csr_matrix
from scipy.special import logsumexp
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks
from textbook import states, transition

from lab_rbm import api, rbm, storage
from lab_rbm.estimator import BinaryRBM
from lab_rica import run_soft_ica
from lab_rica import storage as rica_storage
from lab_rica.estimator import ReconstructionICA


@parametrize_with_checks([BinaryRBM(5, n_iter=3), ReconstructionICA()])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "step", [BinaryRBM(n_iter=150, random_state=0), ReconstructionICA(random_state=0)]
)
def test_in_a_grid_search_on_sparse_input(step, digits):
    x, name = csr_matrix(digits[0] / 255), type(step).__name__.lower()
    pipeline = make_pipeline(step, LogisticRegression(max_iter=999)).set_output(transform="pandas")
    search = GridSearchCV(pipeline, {f"{name}__n_components": [1, 17]}, cv=2, n_jobs=1)
    best = pickle.loads(pickle.dumps(search.fit(x, digits[1]).best_estimator_))
    assert search.best_score_ > 0.55
    assert best[0].transform(x).columns[-1] == f"{name}16"


@pytest.mark.parametrize("nhidden", [3, 25])
def test_the_rbms_attributes_scores_and_gibbs_step_belong_to_one_model(nhidden, rng):
    x = states(5)[rng.choice([3, 3, 3, 28, 28, 17], 300)]
    fitted = BinaryRBM(nhidden, n_iter=100, random_state=0).fit(x)
    activation = x @ fitted.components_.T + fitted.intercept_hidden_
    np.testing.assert_allclose(fitted.transform(x), 1 / (1 + np.exp(-activation)), atol=1e-5)
    assert logsumexp(fitted.score_samples(states(5))) == pytest.approx(0, abs=0.05)
    if nhidden == 3:
        stepped = fitted.gibbs(np.tile(states(5)[9], (20_000, 1))).mean(axis=0)
        np.testing.assert_allclose(stepped, transition(fitted.model_)[9] @ states(5), atol=0.02)


def test_partial_fit_learns_from_a_stream(digits):
    x, streamed = digits[0] > 127, BinaryRBM(10, random_state=0)
    before = streamed.partial_fit(x[:1]).partial_fit(x).score(x)
    for i in range(600):
        streamed.partial_fit(x[i % 4 :: 4])
    assert streamed.score(x) > max(before + 30, -175)


def test_an_rbm_estimator_is_saved_scored_and_exported_by_the_script(call, few, digits, tmp_path):
    fitted = BinaryRBM(6, n_iter=20, random_state=0).fit(digits[0])
    storage.save_model(tmp_path / "a.mat", fitted)
    wanted = fitted.transform(digits[0])
    again = api.hidden_features(storage.load_model(tmp_path / "a.mat"), digits[0])
    np.testing.assert_allclose(again, wanted, atol=1e-6)
    flags = ["--from", "../a.mat", "--maxepoch", 0, "--export-features", "--out", "a"]
    exported = loadmat(call(rbm, "--data", few, *flags).folder / "a" / "features.mat")
    np.testing.assert_allclose(exported["features"], wanted, atol=1e-6)
    np.testing.assert_array_equal(exported["labels"][:, 0], digits[1])


@pytest.mark.parametrize("maxiter", [0, 50])
def test_an_ica_of_signals_goes_through_the_script(maxiter, call, rng, tmp_path):
    x = np.rint(
        100
        + 20 * rng.uniform(size=(3000, 3)) @ rng.uniform(size=(3, 7)) * 2
        + rng.random((3000, 7))
    )
    fitted = ReconstructionICA(3, random_state=0).fit(x)
    rica_storage.save_model(tmp_path / "a.mat", fitted)
    np.save(tmp_path / "x.npy", x)
    flags = ["--from", "../a.mat", "--maxiter", maxiter, "--export-features", "--out", "a"]
    folder = call(run_soft_ica, "--data", "../x.npy", *flags).folder / "a"
    for found in (
        loadmat(folder / "features.mat")["features"],
        rica_storage.load_model(folder).transform(x),
    ):
        np.testing.assert_allclose(found, fitted.transform(x), atol=0.05)
    np.testing.assert_allclose(
        fitted.transform(x), (x - fitted.mean_) @ fitted.components_.T, atol=1e-9
    )


def test_rica_exports_a_row_for_each_image_and_its_model_round_trips(call, few, tmp_path):
    flags = ["--features", 3, "--maxiter", 2, "--export-features", "--out", "a"]
    folder = call(run_soft_ica, "--data", few, *flags).folder / "a"
    assert loadmat(folder / "features.mat")["features"].shape == (200, 4 * 4 * 2 * 3)
    rica_storage.save_model(tmp_path / "b.mat", rica_storage.load_model(folder))
    first, second = saved(folder)[1], loadmat(tmp_path / "b.mat")
    assert first.keys() == second.keys()
    assert all(np.array_equal(first[name], second[name]) for name in first if name[0] != "_")


def test_the_icas_attributes_mean_what_fasticas_do(rng):
    x = rng.laplace(size=(2000, 3)) @ rng.standard_normal((3, 5)) + 4
    fitted = ReconstructionICA(3, random_state=0).fit(x)
    np.testing.assert_allclose(fitted.mean_, x.mean(axis=0))
    np.testing.assert_allclose(np.cov(fitted.whitening_ @ x.T, bias=True), np.eye(3), atol=1e-6)
    np.testing.assert_allclose(fitted.components_ @ fitted.mixing_, np.eye(3), atol=1e-6)
