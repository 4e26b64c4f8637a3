"""A model prepares all later data as it did its training data, from a script or from Python."""

import threading
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from conftest import saved
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_info, threadpool_limits

from lab_common import blocks
from lab_common.errors import InputError
from lab_common.reading.pixel_format import PixelFormat
from lab_common.reading.scaling import Scaling
from lab_rbm import api, rbm, storage
from lab_rica import api as rica_api
from lab_rica import run_soft_ica
from lab_rica import storage as rica_storage
from lab_rica.workbench.models.trained import FilterBank


def test_an_rbm_brings_its_scale_order_and_threshold(call, digits, tmp_path):
    by_column = digits[0].reshape(-1, 28, 28)[:, :, 4:24].transpose(0, 2, 1).reshape(200, -1)
    np.savez(tmp_path / "a.npz", train=(stored := by_column / 100 - 1), again=stored)
    data = ["--data", "../a.npz", "--variable", "train"]
    call(rbm, *data, "--transpose", "--rescale", "--binarise", "threshold", "--out", "a")
    run = call(rbm, *data, "--test-variable", "again", "--from", "a", "--maxepoch", 0, "--out", "b")
    (first, _), (second, _) = saved(run.folder / "a"), saved(run.folder / "b")
    assert first["log_likelihood"] == second["log_likelihood"] == second["test_log_likelihood"]

    model = storage.load_model(run.folder / "a")
    assert model.pixel_format.shape == (28, 20)
    assert api.log_likelihood(model, stored) == pytest.approx(first["log_likelihood"])
    drawn = api.draw_samples(model, stored, steps=1)
    assert np.corrcoef(drawn.mean(axis=0), stored.mean(axis=0))[0, 1] > 0.9


@pytest.mark.parametrize("unit", [1 / 255**2, 1e-25, 1e6])
def test_rica_filters_do_not_depend_on_the_units(unit, call, digits, tmp_path):
    features = []
    for name, scale in (("a", 1), ("b", unit)):
        np.save(tmp_path / f"{name}.npy", images := digits[0] * scale)
        run = call(run_soft_ica, "--data", f"../{name}.npy", "--maxiter", 5, "--out", name)
        patches = images.reshape(-1, 28, 28)[:, 9:18, 9:18].reshape(-1, 81)
        features.append(rica_storage.load_model(run.folder / name).transform(patches))
    np.testing.assert_allclose(*features, atol=1e-3)


@pytest.mark.parametrize(("columns", "features"), [(5, 5), (9, 3), (4, 1), (1, 1), (3, 7)])
def test_general_ica_survives_saving(columns, features, rng, tmp_path):
    samples = rng.laplace(size=(300, columns)) + 50
    rica_storage.save_model(tmp_path / "a.mat", model := rica_api.fit(samples, features))
    again = rica_storage.load_model(tmp_path / "a.mat")
    np.testing.assert_array_equal(again.transform(samples), model.transform(samples))


def test_vectors_get_figures_of_a_readable_size(call, rng, tmp_path):
    np.savetxt(tmp_path / "bits.data", rng.random((50, 181)) < 0.3, "%d", ",")
    model = storage.load_model(call(rbm, "--data", "../bits.data", "--out", "a").folder / "a")
    from lab_rbm.workbench.plots import plot_weights

    axes = plot_weights(model.M.T.reshape(10, *model.pixel_format.shape)).axes[0]
    assert (axes.images[0].get_array().shape, axes.get_aspect()) == ((10, 181), "auto")


def test_sparse_matrices_and_mixed_frames(rng):
    bits = rng.random((40, 6)) < 0.4
    frame = pd.DataFrame(bits).astype({0: int, 1: float, 2: "Int64"})
    for form in (csr_matrix(bits), frame):
        np.testing.assert_array_equal(api.fit(form, maxepoch=3).M, api.fit(bits, maxepoch=3).M)


def test_errors_name_the_keyword(rng):
    x = rng.random((9, 4))
    with pytest.raises(InputError, match=r"^learning_rate must"):
        api.fit(x, learning_rate=-1)
    with pytest.raises(InputError, match=r"^lam must"):
        rica_api.fit(x, 2, lam=-1)
    with pytest.raises(InputError, match=r"^lam must"):
        rica_api.fit(x, 2, lam=None)
    with pytest.raises(InputError, match=r"^nhidden is 3, but the model has 10"):
        api.fit(x, api.fit(x, maxepoch=0), nhidden=3)


def test_a_loop_of_single_steps_keeps_moving(rng):
    model = api.fit(x := rng.random((9, 30)), maxepoch=0)
    assert not np.array_equal(*(api.draw_samples(model, x, steps=1) for _ in range(2)))
    assert np.array_equal(*(api.draw_samples(model, x, steps=1, seed=3) for _ in range(2)))


def test_overlapping_fits_give_blas_its_threads_back():
    inside, may_leave = threading.Event(), threading.Event()

    def second():
        with blocks.all_cores():
            inside.set()
            may_leave.wait()

    with threadpool_limits(2, "blas"):
        with blocks.all_cores():
            (thread := threading.Thread(target=second)).start()
            inside.wait()
        may_leave.set()
        thread.join()
        assert {lib["num_threads"] for lib in threadpool_info() if lib["user_api"] == "blas"} == {2}


def test_a_blas_that_reports_no_thread_count(monkeypatch, rng):
    monkeypatch.setattr(blocks._blas_libraries(), "info", lambda: [{"num_threads": None}])
    assert api.fit(rng.random((900, 4)), maxepoch=1).M.shape == (4, 10)


def test_validation_rows_are_inverted_with_the_training_rows(small):
    light, dark = (api.fit(x[::2], validation=x[1::2], maxepoch=30) for x in (small, ~small))
    assert (light.method.invert, dark.method.invert) == (False, True)
    assert dark.learning == light.learning


def test_a_transposed_model_turns_its_patches_back(rng):
    bank = FilterBank(W=np.eye(4), whitening=np.eye(4), pixel_format=PixelFormat(transposed=True))
    stored = np.array([[0, 0.6, 0.8, 0]])
    np.testing.assert_allclose(bank.transform(stored), [[0, 0.8, 0.6, 0]], atol=1e-6)
    np.testing.assert_allclose(bank.inverse_transform(bank.transform(stored)), stored, atol=1e-6)


BY_COLUMN = Scaling(np.arange(6.0) - 2, 10.0 ** np.arange(6), True, (0, 1))


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(
    "scaling", [Scaling(), Scaling(0, 255, False, (0, 1)), Scaling(-1, 2, True, (0, 1)), BY_COLUMN]
)
def test_restore_is_the_inverse_of_prepare_for_each_row_alone(scaling, transposed, rng):
    stored = PixelFormat((2, 3), scaling, transposed)
    pixels = np.vstack([np.zeros(6), np.ones(6), rng.random(6), rng.random(6) / 300])
    pixels[2, 1] = np.nan
    for rows in (pixels, *pixels[:, None]):
        assert stored.restore(rows).dtype == np.float32
        np.testing.assert_allclose(stored.prepare(stored.restore(rows), (2, 3)), rows, atol=1e-6)


def test_a_scale_for_each_column_survives_saving(call, rng, tmp_path):
    pixels = np.vstack([rng.random((20, 6)), np.zeros(6), np.ones(6)])
    model = api.fit(pixels, maxepoch=3)
    scaled = replace(model, pixel_format=PixelFormat(scaling=BY_COLUMN), own_data=True)
    storage.save_model(tmp_path / "a.mat", scaled)
    table = pixels * BY_COLUMN.divisor + BY_COLUMN.offset
    found = api.hidden_features(storage.load_model(tmp_path / "a.mat"), table)
    np.testing.assert_allclose(found, api.hidden_features(model, pixels), atol=1e-6)
    np.save(tmp_path / "a.npy", table)
    run = call(rbm, "--from", "../a.mat", "--data", "../a.npy", "--maxepoch", 0, "--out", "a")
    score = saved(run.folder / "a")[0]["log_likelihood"]
    assert score == pytest.approx(api.log_likelihood(model, pixels))


@pytest.mark.parametrize(("shape", "bit"), [((2, 2), 1), ((1, 4), 1 / 255)])
def test_a_model_of_bytes_takes_fractions_row_by_row(shape, bit):
    stored = PixelFormat(shape, Scaling(0, 255, False, (0, 1)))
    rows = np.array([[0, 51, 255, 1], [0, 0.2, 1, 0], [0, 1, 1, 0]])
    wanted = [[0, 0.2, 1, 1 / 255], [0, 0.2, 1, 0], [0, bit, bit, 0]]
    np.testing.assert_allclose(stored.prepare(rows, shape), wanted, rtol=1e-6)
    np.testing.assert_allclose(stored.restore(np.array(wanted), like=rows), rows, rtol=1e-6)


def test_the_columns_of_a_frame_are_matched_by_name(rng, tmp_path):
    frame = pd.DataFrame(rng.random((50, 3)), columns=["a", "bé c", "=d"])
    turned = frame[["=d", "a", "bé c"]].assign(other=1)
    storage.save_model(tmp_path / "a.mat", api.fit(frame, maxepoch=3))
    model, ica = storage.load_model(tmp_path / "a.mat"), rica_api.fit(frame)
    np.testing.assert_array_equal(*(api.hidden_features(model, x) for x in (frame, turned)))
    np.testing.assert_allclose(ica.transform(frame), ica.transform(turned))
    np.testing.assert_array_equal(api.complete(model, turned.iloc[:, :3]), turned.iloc[:, :3])
    with pytest.raises(InputError, match="'a' is missing"):
        api.hidden_features(model, frame.rename(columns={"a": "z"}))
