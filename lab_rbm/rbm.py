"""Lab 1: train a binary restricted Boltzmann machine on digits by contrastive divergence."""

import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

if not __package__:  # Run as a file: the helpers are in this folder or the one above.
    sys.path[:0] = [str(folder) for folder in Path(__file__).resolve().parents[:2]]
    if not sys.argv[1:] and "IPython" not in sys.modules:
        os.environ.setdefault("OMP_NUM_THREADS", "1")  # The cores share blocks, not products.

import numpy as np
from numpy.random import Generator
from scipy.io import loadmat

from lab_rbm import files
from lab_rbm.cd_k import cd_k, sum_over_images
from lab_rbm.model import RBM, initial_rbm, stable_rate
from lab_rbm.units import Array

nhidden = 10  # hidden units
maxepoch = 200  # The handout suggests 10 to 20, but an epoch is one update, and 20 learn little.
k = 1  # Gibbs steps in CD-k
learning_rate = None  # epsilon times the number of images; None picks a stable one, here 0.3
zero_biases = False  # True starts the visible biases at 0, not at each pixel's log-odds.
seed = 0  # The same seed gives the same result.


def train(
    rbm: RBM, data: Array, maxepoch: int, k: int, epsilon: float, rng: Generator, mapper: Any = map
) -> Iterator[tuple[RBM, float]]:
    """The handout's loop. Yields the model and the total error after each epoch."""
    for _epoch in range(maxepoch):
        # cd_k sees one block of the images at a time, and the blocks' results are added up.
        delta, total_error = sum_over_images(cd_k, rbm, data, k, rng, mapper)
        rbm = update(rbm, delta, epsilon)
        yield rbm, total_error


def update(rbm: RBM, delta: RBM, epsilon: float) -> RBM:
    """M' = M + epsilon * sum_n delta_M, and likewise for both biases."""
    return RBM(
        M=rbm.M + epsilon * delta.M,
        visible_bias=rbm.visible_bias + epsilon * delta.visible_bias,
        hidden_bias=rbm.hidden_bias + epsilon * delta.hidden_bias,
    )


def main(argv: Sequence[str] | None = None) -> tuple[Any, list[float]]:
    """Run the lab, or the workbench if `argv` has flags. Returns the model and the total errors."""
    if argv:
        if not (find_spec("lab_rbm.workbench") and find_spec("lab_common")):
            sys.exit("This copy of the lab takes no flags: change the variables at its top.")
        from lab_rbm.workbench import command_line

        return command_line.main(argv, script=globals())
    from lab_rbm import figures  # Only now: matplotlib is slow to import.

    if min(nhidden, maxepoch, k) < 1 or (learning_rate is not None and learning_rate <= 0):
        sys.exit("nhidden, maxepoch and k must be at least 1, and learning_rate above 0.")
    warnings.filterwarnings("ignore", ".* encountered in matmul")  # False alarms on Apple's M4.
    if not (files.DATA / "digitRBM.mat").is_file():
        sys.exit(f"digitRBM.mat is missing from {files.DATA}.")
    digits = loadmat(files.DATA / "digitRBM.mat")
    data, classes = digits["data"].astype(np.float32, order="C"), digits["targets"].argmax(axis=1)
    if data.shape[1] != 28 * 28 or not 0 <= data.min() <= data.max() <= 1:
        sys.exit("digitRBM.mat must hold 28 x 28 images in [0, 1]. The workbench reads others.")
    folder = files.new_folder()

    rng = np.random.default_rng(seed)
    rbm = initial_rbm(data, nhidden, zero_biases, rng)
    rate = learning_rate or stable_rate(data.mean(axis=0), nhidden)
    settings = dict(nhidden=nhidden, maxepoch=maxepoch, k=k, zero_biases=zero_biases, seed=seed)
    print(f"Training on {len(data):,} images with epsilon {rate / len(data):.3g} and {settings}")
    errors = []
    with suppress(KeyboardInterrupt), ThreadPoolExecutor(os.cpu_count()) as cores:
        epochs = train(rbm, data, maxepoch, k, rate / len(data), rng, cores.map)
        for epoch, (rbm, total_error) in enumerate(epochs, start=1):
            if not np.isfinite(rbm.M).all():
                sys.exit("Training overflowed: lower learning_rate.")
            errors.append(total_error)
            if epoch == 1 or epoch * 8 % maxepoch < 8:  # the first epoch, and each eighth of all
                with suppress(OSError):  # A closed pipe must not end training.
                    print(f"  epoch {epoch}/{maxepoch}  total error {total_error:.1f}", flush=True)
    files.save_run(folder, rbm, {**settings, "learning_rate": rate}, errors)

    weights, chosen = rbm.M.T.reshape(nhidden, 28, 28), figures.one_of_each_class(classes, rng)
    rows = figures.reconstruction_rows(rbm, data[chosen].reshape(-1, 28, 28), rng)
    figures.plot_error(errors).savefig(folder / "error.png")
    figures.plot_weights(weights).savefig(folder / "weights.png")
    figures.plot_rows(rows, classes[chosen]).savefig(folder / "reconstructions.png")
    figures.save_units(weights, folder / "units")
    files.show_in_notebook(folder)
    with suppress(OSError):
        print(f"Saved {len(errors)} of {maxepoch} epochs in {folder}")
    if len(errors) < maxepoch:
        sys.exit(130)  # the usual status after Ctrl-C
    return rbm, errors


if __name__ == "__main__":
    model, total_errors = main(sys.argv[1:])
