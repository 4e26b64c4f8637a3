"""Print the tables of docs/performance.md.

Usage: python -m benchmarks [--long] [PART ...]
"""

import os
import sys
from collections.abc import Callable, Iterator
from importlib.metadata import version

from threadpoolctl import threadpool_info

from benchmarks import claims, density, estimators, ica, quality, steps, waiting_times
from benchmarks.racing import CORES, Row
from lab_common.running.comparison import markdown_table

Part = Callable[[], Iterator[Row] | None]  # It gives rows of the main table, or prints its own.

PARTS: dict[str, Part] = {
    "epochs": steps.epochs,
    "rica": steps.rica,
    "ica-accuracy": ica.accuracy,
    "ica-eeg": ica.eeg,
    "ica-speed": ica.speed,
    "estimators": estimators.fit_and_transform,
    "digits": estimators.digits,
    "claims": claims.claims,
    "waits": waiting_times.waits,
    "growth": waiting_times.growth,
}
LONG: dict[str, Part] = {
    "peers": quality.peers,
    "density": density.density,
    "mnist": quality.on_mnist,
}
COLUMNS = {
    "work": ("work", ""),
    "ours": ("ours", ""),
    "peer": ("fastest peer (threads)", ""),
    "theirs": ("its time", ""),
    "ratio": ("ratio", ".1f"),
}


def main(words: list[str]) -> None:
    parts = PARTS | LONG
    if set(words) - {"--long", *parts}:
        sys.exit(f"{__doc__}The parts are {', '.join(parts)}.")
    print(", ".join(f"{p} {version(p)}" for p in ("numpy", "scipy", "scikit-learn", "torch")))
    kernels = {lib.get("architecture") for lib in threadpool_info() if lib["user_api"] == "blas"}
    print(f"{CORES} cores; BLAS kernel {kernels}", "(forced)" * ("OPENBLAS_CORETYPE" in os.environ))
    chosen = [word for word in words if word in parts] or list(parts if words else PARTS)
    if rows := [row for name in chosen for row in parts[name]() or ()]:
        print(f"\n{markdown_table(rows, COLUMNS)}")


main(sys.argv[1:])
