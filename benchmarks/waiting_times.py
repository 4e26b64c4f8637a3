"""Time everything else that users wait for, from the command line and from Python.

Usage: python -m benchmarks.waiting_times
"""

import io
import os
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from lab_common.comparison import markdown_table
from lab_common.reading.images import load_images
from lab_common.running.settings import DataSettings
from lab_rbm import api as rbm_api
from lab_rbm.inputs import DIGITS
from lab_rbm.output.plots import unit_pictures
from lab_rica import api as rica_api
from lab_rica.classify.convolution import pooled_features
from lab_rica.inputs import MNIST
from lab_rica.model import RICA, random_filters
from lab_rica.run_soft_ica import whiten

ROOT = Path(__file__).resolve().parents[1]
ROUNDS = 3

Jobs = dict[str, Callable[[], object]]


def command_line_jobs(folder: Path) -> Jobs:
    def command(script: str, flags: str = "", **environment: str) -> Callable[[], object]:
        arguments = [sys.executable, str(ROOT / script), *flags.split()]
        env = os.environ | environment
        return partial(
            subprocess.run, arguments, cwd=folder, env=env, check=True, capture_output=True
        )

    digits = load_images(DataSettings(), DIGITS).stacks[0]
    np.save(folder / "odd.npy", digits[::5, :, 4:24][:1965])
    rbm, rica = "lab_rbm/rbm.py", "lab_rica/run_soft_ica.py"
    return {
        "`rbm.py`": command(rbm),
        "`rbm.py`, one thread": command(rbm, OPENBLAS_NUM_THREADS="1"),
        "`rbm.py --help`": command(rbm, "--help"),
        "`rbm.py --nhidden 37`, 1,965 images of 28 x 20": command(
            rbm, "--nhidden 37 --data odd.npy --shape 28x20"
        ),
        "`run_soft_ica.py`": command(rica),
        "`run_soft_ica.py`, one thread": command(rica, OPENBLAS_NUM_THREADS="1"),
        "`run_soft_ica.py --help`": command(rica, "--help"),
        "`run_soft_ica.py --features 37 --patch-width 11`": command(
            rica, "--features 37 --patch-width 11"
        ),
    }


def python_jobs(folder: Path) -> Jobs:
    images = load_images(DataSettings(), DIGITS).rows()
    rbm = {n: rbm_api.fit(images, nhidden=n, maxepoch=20) for n in (16, 20, 37, 500)}
    rng = np.random.default_rng(0)
    rica = RICA(random_filters(32, 81, rng), whiten(rng.random((999, 81)), 0.1)[1])
    samples = rng.laplace(size=(20_000, 16)) @ rng.standard_normal((16, 16))
    np.savetxt(folder / "digits.csv", np.rint(images * 255), "%d", ",")

    def draw_units() -> None:
        for picture in unit_pictures(rbm[500], (28, 28)):
            picture.save(io.BytesIO(), "png", compress_level=1)

    return {
        "load `mnist_train.mat`": lambda: load_images(DataSettings(), MNIST).rows(),
        "load a CSV of 10,000 digits": lambda: load_images(
            DataSettings(data=str(folder / "digits.csv")), DIGITS
        ).rows(),
        "10 epochs of CD-10, 37 units": lambda: rbm_api.fit(images, nhidden=37, k=10, maxepoch=10),
        "exact likelihood, 16 units": lambda: rbm_api.log_likelihood(rbm[16], images),
        "exact likelihood, 20 units": lambda: rbm_api.log_likelihood(rbm[20], images),
        "AIS, 37 units": lambda: rbm_api.log_likelihood(rbm[37], images),
        "AIS, 500 units": lambda: rbm_api.log_likelihood(rbm[500], images),
        "100 samples of 1,000 steps, 500 units": lambda: rbm_api.draw_samples(
            rbm[500], images[:100]
        ),
        "hidden features of 10,000 digits, 500 units": lambda: rbm_api.hidden_features(
            rbm[500], images
        ),
        "500 per-unit figures": draw_units,
        "RICA fit, 20,000 x 16": lambda: rica_api.fit(samples, 16),
        "pooled RICA features of 10,000 digits": lambda: pooled_features(
            rica, images.reshape(-1, 28, 28), 4
        ),
    }


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name, job in (command_line_jobs(Path(folder)) | python_jobs(Path(folder))).items():
            low, median, high = np.percentile(
                timeit.repeat(job, number=1, repeat=ROUNDS), [0, 50, 100]
            )
            rows.append({"work": name, "seconds": f"{median:.2f} ({low:.2f} to {high:.2f})"})
    table = markdown_table(rows, {"work": ("work", ""), "seconds": ("seconds", "")})
    print(f"Median (range) of {ROUNDS} rounds.\n\n{table}")


if __name__ == "__main__":
    main()
