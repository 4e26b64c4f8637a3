"""What the flags do and refuse, by calling each script's main()."""

import re
from dataclasses import fields

import numpy as np
import pytest
from conftest import saved
from scipy.io import savemat

from lab_common.settings import flag
from lab_rbm import rbm
from lab_rbm.workbench import command_line as rbm_workbench
from lab_rica import run_soft_ica as rica
from lab_rica import self_taught
from lab_rica.workbench import command_line as rica_workbench

pytestmark = pytest.mark.usefixtures("no_figures")


@pytest.mark.parametrize(
    ("module", "groups"),
    [
        (rbm, [rbm_workbench.Method, rbm_workbench.Options]),
        (rica, [rica_workbench.Method, rica_workbench.Options]),
        (self_taught, [self_taught.Settings]),
    ],
)
def test_help_explains_every_flag_with_its_default(module, groups, call):
    entries = [" ".join(e.split()) for e in re.split(r"\n  (?=--)", call(module, "--help").out)[1:]]
    assert {e.split()[0].rstrip(",") for e in entries} == {
        flag(f.metadata["name"] or f.name) for group in groups for f in fields(group)
    }
    for entry in entries:
        assert len(entry.split()) > 4, entry
    assert any(entry.endswith("same result (default: 0)") for entry in entries)


@pytest.mark.parametrize(
    ("module", "flags", "message"),
    [
        (rbm, "--nhidden 0", "--nhidden must be from 1"),
        (rbm, "--nhidden 1000000000", "to 10,000"),
        (rbm, "--nhidden ten", "invalid int"),
        (rbm, "--maxepoch -1", "--maxepoch"),
        (rbm, "--k 0", "--k"),
        (rbm, "--learning-rate 0", "above 0"),
        (rbm, "--learning-rate nan", "--learning-rate"),
        (rbm, "--learning-rate inf", "finite"),
        (rbm, "--learning-rate 1e300", "overflowed in epoch 1: lower --learning-rate"),
        (rbm, "--batch-size 0", "--batch-size"),
        (rbm, "--batch-size 12345678901234567890", "--batch-size must be from 1"),
        (rbm, "--ais-steps 200", "exact up to 20 units"),
        (rbm, "--from ../fitting.mat --zero-biases", "has its own biases"),
        (rbm, "--recipe exact --weight-decay 1e300", "overflowed"),
        (rbm, "--recipe exact --nhidden 17", "16 or fewer"),
        (rbm, "--seed -1", "--seed"),
        (rbm, "--shape 28", "such as 28x20"),
        (rbm, "--shape 5x5", "do not fit"),
        (rbm, "--data nothing.mat", "does not exist"),
        (rbm, "--test-data nothing.mat", "does not exist"),
        (rbm, "--from nothing.mat", "does not exist"),
        (rbm, "--from ../rica.mat", "has no M"),
        (rbm, "--from ../small.mat", "model is for images of 6 pixels"),
        (rbm, "--from ../fitting.mat --nhidden 3", "the model has 2"),
        (rbm, "--from ../sideways.mat", "M is 2 x 6"),
        (rbm, "--from ../future.mat", "newer release"),
        (rbm, "--out ..", "in use"),
        (rbm, "--out ../small.mat", "in use"),
        (rbm, "--out ../small.mat/inside", "cannot write|in use"),
        (rbm, "--colour", "unrecognized"),
        (rica, "--patch-width 29", "wider than the images"),
        (rica, "--patches 10000000", "lower --patches"),
        (rica, "--lambda -1", "--lambda"),
        (rica, "--epsilon 0", "--epsilon"),
        (rica, "--zca-epsilon 0", "--zca-epsilon"),
        (rica, "--zca-epsilon 1e100", "--zca-epsilon must be from"),
        (rica, "--penalty logcosh --epsilon 0.1", "plays no part"),
        (self_taught, "--validate --test-variable images", "takes no test set"),
        (rica, "--data ../blank.npy", "blank"),
        (rica, "--from ../small.mat", "has no W"),
        (rica, "--from ../rica.mat --patch-width 9", "the model has 3"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_is_one_line_and_leaves_nothing(module, flags, message, call, few, tmp_path):
    small = {"M": np.ones((6, 2)), "visible_bias": np.ones(6), "hidden_bias": np.ones(2)}
    savemat(tmp_path / "small.mat", small)
    savemat(tmp_path / "fitting.mat", small | {"M": np.ones((784, 2)), "visible_bias": [0] * 784})
    savemat(tmp_path / "sideways.mat", small | {"M": np.ones((2, 6))})
    savemat(tmp_path / "future.mat", small | {"format_version": 2})
    savemat(tmp_path / "rica.mat", {"W": np.ones((2, 9))})
    np.save(tmp_path / "blank.npy", np.zeros((5, 784)))
    run = call(module, "--data", few, *flags.split())
    assert run.status == 2
    assert re.fullmatch(f"error: .*({message}).*\n", run.err)
    assert not list(run.folder.iterdir())


def test_a_flag_beats_the_recipe(call, few):
    run = call(
        rbm,
        "--data",
        few,
        "--recipe",
        "tuned",
        "--k",
        1,
        "--maxepoch",
        9,
        "--no-centred",
        "--out",
        "a",
    )
    settings = saved(run.folder / "a")[0]["settings"]
    assert (settings["k"], settings["centred"], settings["persistent"]) == (1, False, True)


def test_a_saved_rbm_brings_its_size_shape_and_binarisation(call, digits, tmp_path):
    np.save(tmp_path / "tall.npy", digits[0].reshape(-1, 28, 28)[:, :, 4:24].reshape(-1, 560))
    data = ["--data", "../tall.npy"]
    call(rbm, *data, "--shape", "28x20", "--nhidden", 1, "--binarise", "threshold", "--out", "a")
    run = call(
        rbm, *data, "--test-data", "../tall.npy", "--from", "a", "--maxepoch", 0, "--out", "b"
    )
    (first, model), (second, again) = saved(run.folder / "a"), saved(run.folder / "b")
    assert again["image_shape"].tolist() == [[28, 20]]
    assert (model["M"] == again["M"]).all()
    assert second["log_likelihood"] == second["test_log_likelihood"] == first["log_likelihood"]


def test_a_saved_rica_model_resumes_where_it_ended(call, few):
    flags = ["--features", 1, "--patch-width", 5, "--remove-dc", "--maxiter", 9]
    call(rica, "--data", few, *flags, "--out", "a")
    run = call(rica, "--data", few, "--from", "a/model.mat", "--maxiter", 9, "--out", "b")
    (first, _), (second, model) = saved(run.folder / "a"), saved(run.folder / "b")
    assert second["initial_cost"] == pytest.approx(first["cost"][-1], rel=1e-4)
    assert (model["W"].shape, model["remove_dc"]) == ((1, 25), 1)


def test_a_run_that_does_harm_says_so(call, few):
    run = call(rbm, "--data", few, "--learning-rate", 1000, "--maxepoch", 5)
    assert run.status == 0
    assert "worse than it began" in run.out
