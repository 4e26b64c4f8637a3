import numpy as np
import pytest
from conftest import saved
from PIL import Image
from sklearn.linear_model import LogisticRegression

from lab_rica import self_taught
from lab_rica.check_gradient import TOLERANCE, check_gradient
from lab_rica.workbench.classify.convolution import pooled_features
from lab_rica.workbench.classify.softmax import fit_softmax, softmax_cost
from lab_rica.workbench.models.method import Method
from lab_rica.workbench.models.trained import random_filters
from lab_rica.workbench.preparing import whiten


def test_softmax_gradient(rng):
    x, one_hot = rng.standard_normal((600, 5)), np.eye(3)[rng.integers(3, size=600)]
    assert (
        check_gradient(lambda t: softmax_cost(t, x, one_hot, 0.3), rng.random((6, 3)), rng)
        < TOLERANCE
    )


def test_softmax_predicts_as_scikit_learn_does(rng):
    labels = rng.choice([2, 5, 7], 400)
    x = rng.standard_normal((400, 4)) + labels[:, None] / 3 + 10
    theirs = LogisticRegression(C=1 / (0.5 * x.var(axis=0).sum()), max_iter=999).fit(x, labels)
    assert np.mean(fit_softmax(x, labels, 0.5).predict(x) == theirs.predict(x)) > 0.98


def test_pooling_matches_a_loop_over_windows(rng):
    _, model = whiten(rng.random((50, 9)), random_filters(2, 9, rng), Method(zca_epsilon=0.1))
    image = rng.random((6, 8), dtype=np.float32)
    wanted = np.zeros((2, 2, 2, 2))
    for top, left, i, j in np.ndindex(4, 6, 2, 2):
        z = model.transform(image[top : top + 3, left : left + 3].reshape(1, 9))[0]
        weight = np.exp(-((top - [0.5, 2.5][i]) ** 2) / 2 - ((left - [1, 4][j]) / 1.5) ** 2 / 2)
        wanted[i, j] += weight * np.maximum([z, -z], 0) ** 2
    np.testing.assert_allclose(
        pooled_features(model, image[None], 2)[0], wanted.ravel() ** 0.25, rtol=1e-3
    )


def test_any_first_labels_are_balanced(rng):
    labels = rng.choice(4, 500, p=[0.1, 0.2, 0.3, 0.4])
    order = self_taught.class_balanced_order(labels, rng)
    assert sorted(order) == list(range(500))
    assert np.bincount(labels[order[:40]]).tolist() == [10] * 4


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "--test-data"),
        (["--validate", "--labelled", 99], "only 33"),
    ],
)
def test_refusals(flags, message, call, few):
    run = call(self_taught, "--data", few, *flags)
    assert run.status == 2
    assert message in run.err


def test_class_folders_are_mixed_and_match_numbered_test_labels(call, few, digits, tmp_path):
    for i, (image, label) in enumerate(zip(*digits, strict=True)):
        (tmp_path / "set" / str(label)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image.reshape(28, 28)).save(tmp_path / "set" / str(label) / f"{i}.png")
    run = call(self_taught, "--data", "../set", "--test-data", few, "--features", 8, "--out", "a")
    assert saved(run.folder / "a")[0]["accuracy"]["rica"] > 0.6
    assert (run.folder / "a" / "accuracy.png").exists()
