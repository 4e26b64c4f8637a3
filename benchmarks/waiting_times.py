"""Everything else that users wait for, from the command line and from Python."""

import gzip
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import h5py
import numpy as np
from PIL import Image
from scipy.io import savemat

from benchmarks.racing import timed
from lab_common.arrays import Array
from lab_common.reading.images import load_images
from lab_common.running.comparison import markdown_table
from lab_common.settings import DataSettings
from lab_rbm import api
from lab_rbm.workbench.inputs import DIGITS
from lab_rica.workbench.inputs import MNIST

ROOT = Path(__file__).resolve().parents[1]
COMMANDS = [
    "lab_rbm/rbm.py",
    "lab_rbm/rbm.py --seed 0",
    "lab_rbm/rbm.py --help",
    "lab_rbm/rbm.py --recipe exact",
    "lab_rbm/rbm.py --recipe exact --nhidden 7 --data small.npy",
    "lab_rbm/rbm.py --nhidden 37 --data small.npy",
    "lab_rbm/rbm.py --nhidden 37 --data small.npy --validation-data small.npy",
    "lab_rbm/check.py cd_k.py",
    "lab_rica/run_soft_ica.py",
    "lab_rica/run_soft_ica.py --seed 0",
    "lab_rica/run_soft_ica.py --features 324",
    "lab_rica/run_soft_ica.py --features 75 --patch-width 5 --data small.npy",
    "lab_rica/run_soft_ica.py --features 64 --pooling 3",
    "lab_rica/check.py soft_ica_cost.py",
    "lab_rica/check.py class-of-6",
    "lab_rica/check.py class-of-60",
]
GROWING = [
    "lab_rbm/rbm.py --data x.npy --maxepoch 20",
    "lab_rbm/rbm.py --data x.npy --maxepoch 3 --recipe tuned",
    "lab_rbm/rbm.py --data x.npy --maxepoch 20 --recipe exact",
    "lab_rica/run_soft_ica.py --patches 100000 --maxiter 5 --features 196 --pooling 3",
]


def run(command: str, folder: str) -> tuple[float, float]:
    """The seconds from start to exit, and the peak memory in GB (on Linux)."""
    script, *flags = command.split()
    arguments = [sys.executable, str(ROOT / script), *flags]
    # Started by a small process, because a child's peak begins at its parent's.
    report = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True)\n"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    job = partial(subprocess.check_output, [sys.executable, "-c", report, *arguments], cwd=folder)
    seconds, output = timed(job)
    return seconds, int(output.split()[-1]) / 1e6


def waits() -> None:
    images = load_images(DataSettings(), DIGITS).rows()
    jobs: dict[str, Callable[[], object]] = {}
    with tempfile.TemporaryDirectory() as folder:
        np.save(f"{folder}/small.npy", images.reshape(-1, 28, 28)[::5, :, 4:24][:1965])
        for name in ("lab_rbm/cd_k.py", "lab_rica/soft_ica_cost.py"):
            Path(folder, Path(name).name).write_bytes((ROOT / name).read_bytes())
        for size in (6, 60):
            Path(folder, f"class-of-{size}").mkdir()
            for student in range(size):
                copy = Path(folder, f"class-of-{size}", f"{student}.py")
                copy.write_bytes((ROOT / "lab_rica/soft_ica_cost.py").read_bytes())
        rows = [{"work": f"`{c.split('/')[1]}`", "seconds": run(c, folder)[0]} for c in COMMANDS]
    for nhidden in (16, 500):
        model = api.fit(images, nhidden=nhidden, maxepoch=5)
        jobs[f"`log_likelihood`, {nhidden} units"] = partial(api.log_likelihood, model, images)
        for count in (100, 1000):
            halves = np.where(np.arange(784) < 392, images[: count // 10], np.nan)
            jobs[f"`sample`, {count:,} draws, {nhidden} units"] = partial(api.sample, model, count)
            jobs[f"`complete`, {len(halves)} rows, {nhidden} units"] = partial(
                api.complete, model, halves
            )
    rows += [{"work": name, "seconds": timed(job)[0]} for name, job in jobs.items()]
    print(markdown_table(rows, {"work": ("work", ""), "seconds": ("seconds", ".2f")}))


def growth() -> None:
    """Each job on some of MNIST, and on ten times as much."""
    digits = load_images(DataSettings(), MNIST).stacks[0]
    table: dict[str, list[str]] = {}
    for n in (2000, 20_000):
        with tempfile.TemporaryDirectory() as folder:
            for name in _write_every_format(digits[:n], Path(folder)):
                seconds, _ = timed(
                    partial(load_images, DataSettings(data=f"{folder}/{name}"), MNIST)
                )
                table.setdefault(f"read `{name}`, 2,000 images", []).append(f"{seconds:.2f} s")
    for scale in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            np.save(f"{folder}/x.npy", np.tile(digits[:20_000], (scale, 1, 1)))
            for command in GROWING:
                seconds, peak = run(command.replace("100000", f"{scale}00000"), folder)
                name = f"`{command.split('/')[1]}`".replace("x.npy", "20000-images.npy")
                table.setdefault(name, []).append(f"{seconds:.1f} s, {peak:.2f} GB")
    rows = [{"work": name, "once": once, "ten": ten} for name, (once, ten) in table.items()]
    print(
        markdown_table(
            rows, {"work": ("work", ""), "once": ("as named", ""), "ten": ("ten times that", "")}
        )
    )


def _write_every_format(images: Array, folder: Path) -> list[str]:
    rows = images.reshape(len(images), -1)
    np.savetxt(folder / "table.csv", rows, "%d", ",")
    text = (folder / "table.csv").read_text()
    (folder / "utf-16.txt").write_text(text, "utf-16")
    (folder / "table.gz").write_bytes(gzip.compress(text.encode(), 1))
    (folder / "decimal-commas.csv").write_text(text.replace(",", ",0;"))
    np.save(folder / "colour.npy", np.repeat(images[..., None], 3, axis=3))
    with h5py.File(folder / "groups.h5", "w") as file:
        file["train/images"] = images
    savemat(folder / "cells.mat", {"images": np.fromiter(images, object)})
    (folder / "pictures").mkdir()
    for i, image in enumerate(images):
        Image.fromarray(image).save(folder / "pictures" / f"{i}.png", compress_level=1)
    return sorted(os.listdir(folder))
