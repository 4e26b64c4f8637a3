import io
import shutil

import numpy as np
import pytest
from PIL import Image
from textbook import random_rbm

from lab_common.running.figures import write_png
from lab_rbm import figures, rbm
from lab_rbm.workbench import plots
from lab_rbm.workbench.models.trained import Model
from lab_rica import output
from lab_rica.patches import RICA

AWKWARD = "caf\N{LATIN SMALL LETTER E WITH ACUTE} $x^{$ 1"


@pytest.mark.parametrize("tile", [figures.tile, output.tile])
def test_tiles_are_upright_and_in_reading_order(tile):
    sheet = tile(np.arange(18.0).reshape(3, 2, 3), columns=2)
    assert sheet[:2, 4:].tolist() == [[6, 7, 8], [9, 10, 11]]
    assert sheet[3:, :3].tolist() == [[12, 13, 14], [15, 16, 17]]
    assert np.isnan(sheet[3:, 4:]).all()


def test_signed_weights_are_centred_on_zero_and_not_clipped():
    image = figures.plot_weights(np.array([[[-8.0, -4], [0, 2]]])).axes[0].images[0]
    assert image.norm(image.get_array()).tolist() == [[0, 0.25], [0.5, 0.625]]


def test_each_unit_picture_shows_its_own_weights_upright(tmp_path):
    M = np.zeros((6, 30), np.float32)
    M[2, 0], M[3, 1] = 1, -1  # Top right for the first unit, and bottom left for the second.
    figures.save_units(M.T.reshape(30, 2, 3), tmp_path / "units")
    pictures = sorted((tmp_path / "units").iterdir())
    first, second = (np.asarray(Image.open(picture), int)[:, :260] for picture in pictures[:2])
    red_y, red_x = np.nonzero(first[..., 0] - first[..., 2] > 50)
    blue_y, blue_x = np.nonzero(second[..., 2] - second[..., 0] > 50)
    assert red_y.mean() < blue_y.mean() - 50
    assert red_x.mean() > blue_x.mean() + 100
    assert not (second[..., 0] - second[..., 2] > 50).any()
    assert len(pictures) == 30


def test_paths_and_class_names_stay_text(rng):
    figure = plots.plot_rows({"row": rng.random((1, 2, 3))}, np.array([AWKWARD]), "title")
    write_png(figure, io.BytesIO(), AWKWARD)  # As a formula, it would fail to parse.
    assert f"Data: {AWKWARD}" in [text.get_text() for text in figure.texts]
    assert figure.axes[0].get_xticklabels()[0].get_text() == AWKWARD


def test_awkward_paths_work_throughout(call, few, tmp_path):
    data = shutil.copy(few, tmp_path / f"{AWKWARD}.npz")
    run = call(rbm, "--data", data, "--maxepoch", 1, "--out", AWKWARD)
    assert run.status == 0
    assert (run.folder / AWKWARD / "weights.png").exists()


def drawn(figure):
    return figure.axes[0].images[0].get_array()


def test_samples_come_from_the_model(rng):
    lit = random_rbm(4, 2, rng)._replace(visible_bias=np.full(4, 50, np.float32))
    sheet = drawn(plots.plot_samples(Model(lit), (2, 2), rng))
    assert sheet.min() == 1


def test_bases_are_drawn_with_the_whitening_undone():
    model = RICA(np.ones((1, 4)), np.diag([1.0, 2, 4, 8]), np.zeros(4))
    sheets = output.figures(model, np.eye(4)[:1], np.ones(2))
    np.testing.assert_allclose(drawn(sheets["bases"]), [[1, 0.5], [0.25, 0.125]])


def test_a_patch_and_its_reconstruction_share_a_scale():
    model = RICA(np.eye(4), np.eye(4), np.zeros(4))
    sheet = drawn(output.figures(model, np.eye(4)[:1], np.ones(2), scale=0.5)["reconstructions"])
    np.testing.assert_allclose(sheet[::3, 0], [1, 0.5, 1, 0.5])
