"""Everything that a model holds survives its file, and every release's files still open."""

import json
import shutil
from dataclasses import fields, replace

import numpy as np
import pytest
from conftest import ROOT, saved
from scipy.io import loadmat, savemat
from textbook import random_rbm

from lab_common.reading.pixel_format import PixelFormat
from lab_common.reading.scaling import Scaling
from lab_rbm import api, rbm
from lab_rbm import storage as rbm_storage
from lab_rbm.workbench.models.method import Method, Progress
from lab_rbm.workbench.models.trained import Model
from lab_rica import run_soft_ica
from lab_rica import storage as rica_storage
from lab_rica.workbench.models.trained import FilterBank, Unmixing

SAMPLES = ROOT / "tests" / "format_1"
UNUSUAL_PIXELS = PixelFormat((3, 2), Scaling(-2.0, 5.0, True, (0.25, 0.75)), True, True)

pytestmark = pytest.mark.usefixtures("no_figures")


def assert_unusual(instance, but=()):
    """So that a field which is added later must be added to these tests too."""
    for each in fields(instance):
        value = getattr(instance, each.name)
        assert each.name in but or not np.array_equal(np.array(value, object), each.default), (
            each.name
        )


def test_every_field_of_an_rbm_survives(rng, tmp_path):
    switches = {each.name: True for each in fields(Method) if each.type in (bool, bool | None)}
    method = Method(
        nhidden=4,
        maxepoch=9,
        k=2,
        learning_rate=0.5,
        recipe="tuned",
        batch_size=3,
        chains=5,
        weight_decay=0.25,
        l1_decay=0.125,
        **switches,
    )
    model = Model(random_rbm(6, 4, rng), UNUSUAL_PIXELS, method, Progress(70, 8, True), True)
    assert_unusual(method), assert_unusual(model.progress)
    rbm_storage.save_model(tmp_path / "a.mat", model)
    again = rbm_storage.load_model(tmp_path / "a.mat")
    np.testing.assert_equal(tuple(again), tuple(model))
    for name in {each.name for each in fields(Model)} - {"rbm", "record"}:
        assert getattr(again, name) == getattr(model, name)


def test_a_changed_model_keeps_the_rest(small):
    model = replace(api.fit(small, maxepoch=1), pixel_format=UNUSUAL_PIXELS)
    M, visible_bias, hidden_bias = replace(model, own_data=False)
    assert replace(model, rbm=model.rbm._replace(M=2 * M)).pixel_format == UNUSUAL_PIXELS
    assert (M.shape, visible_bias.shape, hidden_bias.shape) == ((100, 10), (100,), (10,))


@pytest.mark.parametrize("kind", [FilterBank, Unmixing])
def test_every_field_of_rica_survives(kind, rng, tmp_path):
    components = 6 if kind is FilterBank else 4
    own = {"remove_dc": True} if kind is FilterBank else {"unwhitening": rng.random((4, 6))}
    settings = dict(
        lam=0.5, epsilon=0.25, zca_epsilon=0.125, penalty="logcosh", pooling=2, handout_cost=True
    )
    model = kind(
        W=rng.random((5, components)),
        whitening=rng.random((6, components)),
        mean=rng.random(6),
        reconstruction_scale=0.75,
        pixel_format=UNUSUAL_PIXELS,
        settings=settings,
        own_data=True,
        **own,
    )
    assert_unusual(model, but=["iterations", "converged", "pixel_format"])
    rica_storage.save_model(tmp_path / "a.mat", model)
    again = rica_storage.load_model(tmp_path / "a.mat")
    assert type(again) is kind
    np.testing.assert_equal(vars(again), vars(model))


def flattened(path):
    variables = loadmat(path, simplify_cells=True)
    training = {f"training.{name}": value for name, value in variables.pop("training", {}).items()}
    return {name: value for name, value in (variables | training).items() if name[0] != "_"}


@pytest.mark.parametrize("path", sorted(SAMPLES.rglob("model.mat")), ids=lambda p: p.parent.name)
def test_a_releases_file_opens_whole(path, tmp_path):
    storage = rbm_storage if "rbm" in path.parent.name else rica_storage
    storage.save_model(tmp_path / "a.mat", storage.load_model(path))
    old, new = flattened(path), flattened(tmp_path / "a.mat")
    if (
        old.get("training.recipe") == "exact"
    ):  # The release also wrote settings that played no part.
        old = {name: old[name] for name in old if "training." not in name or name in new}
        assert "training.weight_decay" in old
    for name, value in old.items():
        if np.size(value):
            np.testing.assert_array_equal(new[name], value, name)


@pytest.mark.parametrize(
    ("name", "row", "wanted"),
    [
        ("rbm_tuned", np.linspace(-2, 3, 80), [1.6093254e-06, 0.99987489, 0.015120834]),
        ("rbm_exact", np.linspace(0, 1, 784), [0.42471236, 0.99920446]),
        ("rica_map", np.linspace(-2, 3, 9), [-0.00881186, 0.09713267, 0.78707122, 0.43442113]),
        ("rica_sources", np.arange(5.0), [-0.83563368, -0.072702, 2.47976837]),
    ],
)
def test_a_releases_model_gives_the_features_that_it_gave_then(name, row, wanted):
    folder = SAMPLES / "2.0.0" / name
    if name.startswith("rbm"):
        found = api.hidden_features(rbm_storage.load_model(folder), [row])
    else:
        found = rica_storage.load_model(folder).transform([row])
    np.testing.assert_allclose(found[0, :4], wanted, atol=1e-5)


@pytest.mark.parametrize(
    ("lab", "name", "flag", "measure"),
    [
        (rbm, "lab_rbm", "--maxepoch", "log_z"),
        (rbm, "2.0.0/rbm_exact", "--maxepoch", "log_z"),
        (run_soft_ica, "lab_rica", "--maxiter", "largest_cosine"),
    ],
)
def test_a_releases_run_is_scored_again_and_goes_on(lab, name, flag, measure, call):
    run = call(lab, "--from", SAMPLES / name, flag, 0, "--out", "a")
    then, now = saved(SAMPLES / name)[0], saved(run.folder / "a")[0]
    assert now[measure] == pytest.approx(then[measure])
    assert then.keys() <= now.keys()
    assert then["settings"].keys() <= now["settings"].keys()
    assert call(lab, "--from", SAMPLES / name, flag, 1).status == 0


@pytest.mark.parametrize(("lab", "flag"), [(rbm, "--maxepoch"), (run_soft_ica, "--maxiter")])
def test_a_model_of_other_data_does_not_go_on_with_the_bundled_digits(lab, flag, call, few):
    folder = call(lab, "--data", few, flag, 1, "--out", "a").folder
    run = call(lab, "--from", "a", flag, 1)
    assert (run.status, run.err) == (2, f"error: a was trained on {few}: name it with --data\n")
    shutil.copy(folder / "a/model.mat", folder / "moved.mat")
    assert "your own data" in call(lab, "--from", "moved.mat", flag, 0).err

    variables = loadmat(folder / "moved.mat")
    older = {name: variables[name] for name in variables if name != "own_data" and name[0] != "_"}
    savemat(folder / "a/model.mat", older)
    assert str(few) in call(lab, "--from", "a", flag, 1).err
    savemat(folder / "moved.mat", older)
    assert "does not say" in call(lab, "--from", "moved.mat", flag, 1).err
    assert call(lab, "--from", "moved.mat", flag, 0, "--out", "b").status == 0
    assert json.loads((folder / "b/results.json").read_text())["settings"]["data"] is None


def test_files_with_only_the_weights_claim_nothing_else(rng, tmp_path):
    savemat(tmp_path / "rbm.mat", random_rbm(6, 4, rng)._asdict())
    model = rbm_storage.load_model(tmp_path / "rbm.mat")
    assert (model.method, model.progress, model.own_data) == (None, Progress(), None)
    savemat(tmp_path / "rica.mat", {"W": rng.random((2, 9))})
    bank = rica_storage.load_model(tmp_path / "rica.mat")
    assert (bank.remove_dc, bank.reconstruction_scale, bank.settings) == (False, 1, {})


@pytest.mark.parametrize(
    ("start", "flags", "kept"),
    [
        ("a", "", True),
        ("a", "--zca-epsilon 1e-4", True),
        ("a", "--zca-epsilon 0.1", False),
        ("a", "--remove-dc", False),
        ("bare.mat", "", False),
    ],
)
def test_a_bank_keeps_its_whitening_unless_it_has_none_or_another_is_asked_for(
    start, flags, kept, call, few
):
    sizes = ["--data", few, "--features", 3, "--patch-width", 3, "--maxiter", 0]
    folder = call(run_soft_ica, *sizes, "--out", "a").folder
    first = saved(folder / "a")[1]
    savemat(folder / "bare.mat", {"W": first["W"]})
    call(run_soft_ica, *sizes, "--from", start, "--seed", 1, *flags.split(), "--out", "b")
    whitening = saved(folder / "b")[1]["whitening"]
    assert np.array_equal(whitening, first["whitening"]) == kept
    assert not np.allclose(whitening, np.eye(9))
    if not flags:
        np.testing.assert_allclose(saved(folder / "b")[1]["W"], first["W"])


def test_a_bank_brings_its_scale_and_pixel_order(call, few):
    flags = ["--data", few, "--maxiter", 0]
    call(run_soft_ica, *flags, "--rescale", "--transpose", "--out", "a")
    model = saved(call(run_soft_ica, *flags, "--from", "a", "--out", "b").folder / "b")[1]
    assert (model["rescaled"], model["transposed"]) == (1, 1)
