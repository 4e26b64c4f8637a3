"""Both estimators beside the classes that they replace."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.ndimage import shift
from sklearn.datasets import load_digits
from sklearn.decomposition import FastICA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.neural_network import BernoulliRBM

from benchmarks.racing import Row, race, timed
from lab_common.reading.images import load_images
from lab_common.settings import DataSettings
from lab_rbm.estimator import BinaryRBM
from lab_rica.estimator import ReconstructionICA
from lab_rica.workbench.inputs import MNIST


def fit_and_transform() -> Iterator[Row]:
    """On MNIST in float32, with the same parameters given to both classes."""
    images = load_images(DataSettings(), MNIST).rows()
    warnings.filterwarnings("ignore", "FastICA did not converge")
    for n, n_iter, rounds in ((200, 10, 5), (60_000, 1, 1)):
        x = images[:n]
        rbm: dict[str, Any] = {"n_components": 256, "n_iter": n_iter, "random_state": 0}
        pairs = {
            "RBM": (BinaryRBM(**rbm), BernoulliRBM(**rbm)),
            "RBM with batches of 100": (
                BinaryRBM(batch_size=100, **rbm),
                BernoulliRBM(batch_size=100, **rbm),
            ),
            "ICA": (ReconstructionICA(50, random_state=0), FastICA(50, random_state=0)),
        }
        for name, (ours, theirs) in pairs.items():
            for method in ["fit"] if "batches" in name else ["fit", "transform"]:
                count = rounds if method == "fit" else 9
                jobs = {
                    "ours": partial(getattr(ours, method), x),
                    type(theirs).__name__: partial(getattr(theirs, method), x),
                }
                yield race(f"`{method}` on {n:,} rows, {name}", jobs, count)


def digits() -> None:
    """scikit-learn's example of RBM features: its 8 x 8 digits, each also moved by one pixel."""
    small = load_digits()
    moves = ((0, 0), (1, 0), (-1, 0), (0, 1), (0, -1))
    x = np.concatenate([shift(small.images / 16, (0, *move), order=0) for move in moves])
    parts = train_test_split(
        x.reshape(-1, 64), np.tile(small.target, 5), test_size=0.2, random_state=0
    )
    x_train, x_test, y_train, y_test = parts
    for rbm in (
        BernoulliRBM(100, learning_rate=0.06, n_iter=10, random_state=0),
        BinaryRBM(100, random_state=0),
        BernoulliRBM(256, learning_rate=0.06, n_iter=10, random_state=0),
        BinaryRBM(random_state=0),
    ):
        seconds, features = timed(partial(rbm.fit_transform, x_train))
        classifier = LogisticRegression(C=6000, solver="newton-cg", tol=1e-4).fit(features, y_train)
        print(f"  {rbm}: {classifier.score(rbm.transform(x_test), y_test):.1%} in {seconds:.1f} s")
