"""Every setting changes the result or is refused, in every interface."""

import re
from dataclasses import fields

import numpy as np
import pytest
from conftest import saved
from sklearn.base import clone

from lab_common.errors import InputError
from lab_rbm import api, rbm
from lab_rbm.estimator import BinaryRBM
from lab_rbm.workbench.inputs import Options as RBMOptions
from lab_rbm.workbench.models.method import USED_BY_EXACT, Method
from lab_rica import api as rica_api
from lab_rica import run_soft_ica
from lab_rica.estimator import ReconstructionICA
from lab_rica.workbench.inputs import Options as RICAOptions
from lab_rica.workbench.models.method import Method as RICAMethod

RBM_VALUES = dict(
    nhidden=4,
    maxepoch=7,
    k=7,
    learning_rate=0.0123,
    batch_size=30,
    chains=7,
    weight_decay=0.3,
    l1_decay=0.05,
)
RICA_VALUES = dict(
    features=5,
    npatches=300,
    patch_width=4,
    lam=0.5,
    epsilon=0.1,
    zca_epsilon=0.1,
    maxiter=2,
    remove_dc=True,
    penalty="logcosh",
    pooling=2,
    handout_cost=True,
)

pytestmark = pytest.mark.usefixtures("no_figures")


def differ(first, second):
    return first.shape != second.shape or not np.allclose(first, second, rtol=0, atol=1e-6)


@pytest.mark.filterwarnings("ignore:the model ended worse")
@pytest.mark.parametrize("recipe", ["handout", "tuned", "exact"])
@pytest.mark.parametrize("name", [each.name for each in fields(Method) if each.name != "recipe"])
def test_each_training_setting_of_the_rbm(name, recipe, small, call, tmp_path):
    base = dict(recipe=recipe, nhidden=3, maxepoch=20)
    usual = api.fit(small, **base)
    changed = base | {name: RBM_VALUES.get(name, not getattr(usual.method, name))}
    flags = []
    for key, value in changed.items():
        word = key.replace("_", "-")
        flags += (
            [f"--{word}" if value else f"--no-{word}"]
            if isinstance(value, bool)
            else [f"--{word}", value]
        )
    np.save(tmp_path / "x.npy", small)
    run = call(rbm, "--data", "../x.npy", *flags, "--out", "a")

    if (recipe == "exact" and name not in USED_BY_EXACT) or (recipe, name) == ("handout", "chains"):
        with pytest.raises(InputError, match=f"^{name} "):
            api.fit(small, **changed)
        assert run.status == 2
        return
    model = api.fit(small, **changed)
    assert differ(model.M, usual.M)
    results, stored = saved(run.folder / "a")
    np.testing.assert_array_equal(stored["M"], model.M)
    assert results["settings"][name] == changed[name]


def test_the_exact_recipe_records_only_what_it_uses(small):
    settings = api.fit(small, recipe="exact", maxepoch=1).method.settings()
    assert {name for name, value in settings.items() if value is not None} == {
        "recipe",
        "nhidden",
        "maxepoch",
        "zero_biases",
        "invert",
        "weight_decay",
    }


@pytest.mark.parametrize("name", [each.name for each in fields(RICAMethod)])
def test_each_training_setting_of_rica(name, call, few):
    base = ["--data", few, "--features", 16, "--patch-width", 3, "--patches", 200, "--maxiter", 4]
    word = "--" + {"npatches": "patches", "lam": "lambda"}.get(name, name).replace("_", "-")
    value = RICA_VALUES[name]
    call(run_soft_ica, *base, "--out", "a")
    run = call(run_soft_ica, *base, word, *([] if value is True else [value]), "--out", "b")
    assert differ(saved(run.folder / "a")[1]["W"], saved(run.folder / "b")[1]["W"])


RBM_OPTIONS = {
    "seed": "--seed 1",
    "start": "--from ../trained",
    "binarise": "--binarise threshold",
    "validation_data": "--validation-data ../other.npy",
    "validation_variable": "--validation-variable other",
    "validation_labels": "--validation-labels none",
    "test_data": "--test-data ../other.npy",
    "test_variable": "--test-variable other",
    "test_labels": "--test-labels none",
    "likelihood": "--likelihood",
    "ais_steps": "--ais-steps 100",
    "export_features": "--export-features",
    "data": "--data ../other.npz",
    "variable": "--variable other",
    "labels": "--labels none",
    "ignore": "--ignore 101",
    "keep": "--keep 101",
    "header": "--header",
    "shape": "--shape 5x20",
    "transpose": "--transpose",
    "rescale": "--rescale",
}


@pytest.mark.parametrize(
    ("lab", "name"),
    [
        (lab, each.name)
        for lab, options in ((rbm, RBMOptions), (run_soft_ica, RICAOptions))
        for each in fields(options)
        if each.name not in ("out", "show")
    ],
    ids=lambda value: value if isinstance(value, str) else value.__package__,
)
def test_each_other_flag(lab, name, call, small, tmp_path):
    grey = 0.1 + 0.6 * small
    np.savez(tmp_path / "x.npz", data=grey, other=grey[::2], targets=np.arange(200) % 3)
    np.savez(tmp_path / "other.npz", data=grey[::2])
    np.save(tmp_path / "other.npy", grey[::2])
    sizes = (
        "--nhidden 17 --maxepoch 2" if lab is rbm else "--features 3 --patch-width 3 --maxiter 2"
    )
    base = ["--data", "../x.npz", *sizes.split()]

    def outcome(*flags, out):
        run = call(lab, *base, *flags, "--out", out)
        if run.status == 2:
            assert flags[0] in run.err
            return "refused"
        results, model = saved(run.folder / out)
        del results["settings"]
        read = re.search(r"Read .*", run.out)[0]
        return (
            results,
            model["image_shape"].tolist(),
            "no labels" in read,
            (run.folder / out / "features.mat").exists(),
        )

    assert outcome(out="../trained") != outcome(*RBM_OPTIONS[name].split(), out="b")


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize("name", [name for name in BinaryRBM().get_params() if name != "verbose"])
def test_each_parameter_of_the_rbm_estimator(name, method, small):
    values = RBM_VALUES | dict(n_components=4, n_iter=7, recipe="handout", random_state=1)
    usual = BinaryRBM(3, n_iter=20, random_state=0)
    changed = clone(usual)
    if method == "partial_fit":  # The parameter changes in the middle of the stream.
        usual.partial_fit(small), changed.partial_fit(small)
    changed.set_params(**{name: values[name]})
    if (method, name) == ("partial_fit", "n_components"):
        with pytest.raises(InputError, match=r"^n_components is 4, but the model has 3"):
            changed.partial_fit(small)
        return
    first, second = (getattr(each, method)(small).components_ for each in (usual, changed))
    assert differ(first, second) == (
        (method, name) != ("partial_fit", "n_iter")
    )  # That is for fit.


def test_a_rate_set_between_calls_is_the_rate_of_the_next(small):
    stream = BinaryRBM(3, recipe="handout", learning_rate=0.1, random_state=0).partial_fit(small)
    before = stream.components_
    stream.set_params(learning_rate=1e-6).partial_fit(small)
    assert 0 < np.abs(stream.components_ - before).max() < 2e-6


def test_a_stream_refuses_the_exact_recipe(small):
    with pytest.raises(InputError, match="call fit"):
        BinaryRBM(3, recipe="exact").partial_fit(small)


def test_a_streams_centre_follows_all_of_its_rows(small):
    stream = BinaryRBM(3, random_state=0).partial_fit(small[:20]).partial_fit(small[20:])
    np.testing.assert_allclose(stream._stream.trainer.rule.mean_v, small.mean(axis=0), atol=1e-6)


@pytest.mark.parametrize(
    ("name", "keyword", "value"),
    [
        ("n_components", "features", 4),
        ("lam", "lam", 0.1),
        ("epsilon", "epsilon", 0.5),
        ("max_iter", "maxiter", 0),
        ("random_state", "seed", 1),
        (None, "zca_epsilon", 0.3),
    ],
)
def test_each_parameter_of_ica(name, keyword, value, rng):
    x = rng.laplace(size=(2000, 5)) @ rng.standard_normal((5, 5))
    assert differ(rica_api.fit(x).unmixing, rica_api.fit(x, **{keyword: value}).unmixing)
    if name:
        usual = ReconstructionICA(random_state=0)
        assert differ(
            usual.fit(x).components_, clone(usual).set_params(**{name: value}).fit(x).components_
        )


@pytest.mark.parametrize(
    "train",
    [
        lambda x: api.fit(x, maxepoch=5, learning_rate=1000.0),
        lambda x: api.fit(x, nhidden=30, maxepoch=5, learning_rate=1000.0),
        lambda x: BinaryRBM(5, recipe="handout", n_iter=5, learning_rate=1000.0).fit(x),
    ],
)
def test_python_callers_are_warned_of_harm(train, small):
    with pytest.warns(UserWarning, match="worse than it began. Try a lower learning_rate"):
        train(small)
