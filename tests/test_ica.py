"""lab_rica.api.fit as independent component analysis."""

import numpy as np
import pytest
from picard import picard
from sklearn.decomposition import FastICA

from lab_common.errors import InputError
from lab_rica import api
from lab_rica.workbench.measures import amari_index

T = np.linspace(0, 40, 4000)
SOURCES = {
    "uniform": lambda rng: rng.uniform(size=(4000, 2)),
    "waves": lambda rng: np.column_stack([np.sin(2 * T), np.sign(np.sin(3 * T))]),
    "both kinds": lambda rng: np.hstack(
        [rng.uniform(size=(8000, 3)), rng.laplace(size=(8000, 3)), rng.random((8000, 1)) < 0.5]
    ),
    "skewed and spiky": lambda rng: np.hstack(
        [
            rng.exponential(size=(8000, 2)),
            rng.standard_t(3, (8000, 2)),
            rng.random((8000, 1)) < 0.02,
        ]
    ),
}


def worst_correlation(true, found):
    n = true.shape[1]
    return np.abs(np.corrcoef(true.T, found.T)[:n, n:]).max(axis=1).min()


@pytest.mark.parametrize("kind", SOURCES)
def test_sources_are_separated_for_every_seed(kind):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        true = SOURCES[kind](rng)
        mixed = true @ rng.standard_normal((true.shape[1],) * 2)
        assert worst_correlation(true, api.fit(mixed, seed=seed).transform(mixed)) > 0.99


def test_three_sources_in_twenty_noisy_channels():
    for seed in range(10):
        rng = np.random.default_rng(seed)
        true = np.column_stack([np.sin(2 * T), rng.laplace(size=(len(T), 2))])
        mixed = true @ rng.standard_normal((3, 20)) + 0.1 * rng.standard_normal((len(T), 20))
        assert worst_correlation(true, api.fit(mixed, 3, seed=seed).transform(mixed)) > 0.99


@pytest.mark.parametrize(("n", "sources", "seeds"), [(20_000, 16, 2)])
def test_laplace_sources_are_unmixed_better_than_by_fastica_and_picard(n, sources, seeds):
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        mixing = rng.standard_normal((sources, sources))
        mixed = rng.laplace(size=(n, sources)) @ mixing.T + 3
        whitening, rotation, _ = picard(mixed.T, ortho=False, extended=False, random_state=seed)
        peers = FastICA(random_state=seed).fit(mixed).components_, rotation @ whitening
        ours = amari_index(api.fit(mixed, seed=seed).unmixing @ mixing)
        assert ours < min(amari_index(unmixing @ mixing) for unmixing in peers)


@pytest.mark.parametrize("features", [3, 7])
def test_any_units_and_constant_columns_come_back(features, rng):
    units = np.array([1e-9, 1, 1e9, 1])
    samples = np.column_stack([rng.laplace(size=(2000, 3)) + 5, np.full(2000, 0.1)]) * units
    model = api.fit(samples, features)
    responses = model.transform(samples)
    np.testing.assert_allclose(responses.std(axis=0), 1, atol=1e-3)
    np.testing.assert_allclose(responses.mean(axis=0), 0, atol=1e-4)
    np.testing.assert_allclose(
        model.inverse_transform(responses) / units, samples / units, atol=1e-6
    )
    with pytest.raises(InputError, match="takes 4 columns"):
        model.transform(samples[:, :3])


def test_data_with_far_more_columns_than_rows_is_separated(rng):
    true = rng.uniform(size=(300, 2))
    mixed = (true @ rng.standard_normal((2, 50_000)) + 7).astype(np.float32)
    model = api.fit(mixed)  # Its covariance matrix would take 20 GB.
    found = model.transform(mixed)
    assert found.shape == (300, 2)
    assert worst_correlation(true, found) > 0.99
    np.testing.assert_allclose(model.inverse_transform(found), mixed, atol=0.01)


def test_a_component_can_be_removed(rng):
    true, mixing = np.column_stack([np.sin(9 * T), rng.laplace(size=len(T))]), rng.random((2, 5))
    model = api.fit(true @ mixing, 2)
    found = model.transform(true @ mixing)
    hum = np.abs(true[:, 0] @ found).argmax()
    assert abs(np.corrcoef(model.mixing[:, hum], mixing[0])[0, 1]) > 0.99
    found[:, hum] = 0
    np.testing.assert_allclose(model.inverse_transform(found), true[:, 1:] @ mixing[1:], atol=0.25)
