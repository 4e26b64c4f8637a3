"""Build digitRBM.mat and mnist_train.mat from MNIST's four gzipped IDX files.

Usage: python data/build_data.py FOLDER_WITH_THE_IDX_FILES
"""

import argparse
import sys
from pathlib import Path

import numpy as np
from scipy.io import savemat

if __name__ == "__main__":
    sys.path.insert(1, str(Path(__file__).resolve().parents[1]))

from lab_common.arrays import Array
from lab_common.reading.formats import read_arrays


def read_split(folder: Path, prefix: str) -> tuple[Array, Array]:
    """Images (n, 784), pixels row by row, and their one-of-10 targets (n, 10), both uint8."""
    images = read_arrays(folder / f"{prefix}-images-idx3-ubyte.gz")["array"]
    labels = read_arrays(folder / f"{prefix}-labels-idx1-ubyte.gz")["array"]
    return images.reshape(len(images), -1), np.eye(10, dtype=np.uint8)[labels]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mnist", type=Path, help="folder that holds the IDX files")
    mnist = parser.parse_args().mnist
    here = Path(__file__).parent

    images, targets = read_split(mnist, "t10k")
    by_class = np.argsort(targets.argmax(axis=1), kind="stable")
    course = {"data": images[by_class] / 255, "targets": targets[by_class].astype(np.float64)}
    savemat(here / "digitRBM.mat", course, do_compression=True)

    images, targets = read_split(mnist, "train")
    savemat(here / "mnist_train.mat", {"data": images, "targets": targets}, do_compression=True)


if __name__ == "__main__":
    main()
