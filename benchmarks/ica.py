"""General ICA beside FastICA and picard: accuracy on many kinds of source, EEG, and speed."""

import itertools
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from picard import picard
from sklearn.decomposition import FastICA

from benchmarks.racing import Row, race
from benchmarks.sources import KINDS, information_removed, mixture, recurring
from lab_common.arrays import Array
from lab_common.running.comparison import markdown_table
from lab_rica.estimator import ReconstructionICA
from lab_rica.workbench.measures import amari_index

EEG = Path(__file__).resolve().parents[2] / "shared" / "signals" / "eeg.npz"  # not in the project
MIXTURES = 10
EEG_SEEDS = 10


def ours(x: Array, seed: int = 0, **settings: Any) -> Array:
    return ReconstructionICA(random_state=seed, **settings).fit(x).components_


def by_fastica(x: Array, seed: int = 0) -> Array:
    return np.asarray(FastICA(random_state=seed).fit(x).components_)


def by_picard(x: Array, seed: int = 0, extended: bool = False) -> Array:
    """In its more accurate, non-orthogonal form. Flat sources need it `extended`."""
    whitening, unmixing, _ = picard(x.T, ortho=False, extended=extended, random_state=seed)
    return np.asarray(unmixing @ whitening)


METHODS: dict[str, Callable[..., Array]] = {
    "ours": ours,
    "FastICA": by_fastica,
    "picard": by_picard,
}


def accuracy() -> None:
    warnings.filterwarnings("ignore", ".*did not converge")
    methods = METHODS | {"extended": partial(by_picard, extended=True)}
    cases = {kind: (kind, 5000, 0) for kind in KINDS}
    cases["Laplace, 300 rows"] = ("Laplace", 300, 0)
    cases |= {f"{kind}, 5 spikes": (kind, 5000, 5) for kind in ("Laplace", "uniform")}
    rows = []
    for name, (kind, n, spikes) in cases.items():
        mixtures = [mixture(kind, n, 8, seed, spikes) for seed in range(MIXTURES)]
        row: dict[str, Any] = {
            method: np.median([amari_index(unmix(x) @ mixing) for x, mixing in mixtures])
            for method, unmix in methods.items()
        }
        row["picard"] = min(row["picard"], row.pop("extended"))
        rows.append(
            {
                "sources": name,
                **row,
                "ratio": row["ours"] / min(row[p] for p in ("FastICA", "picard")),
            }
        )
    formats = {"sources": "", "ratio": ".2f"}
    print(markdown_table(rows, {key: (key, formats.get(key, ".4f")) for key in rows[0]}))


def eeg() -> Iterator[Row]:
    if not EEG.exists():
        return
    warnings.filterwarnings("ignore", ".*did not converge")
    x = np.load(EEG)["eeg"].astype(np.float64)
    for name, unmix in METHODS.items():
        found = [unmix(x, seed) for seed in range(EEG_SEEDS)]
        removed = np.median([information_removed(x, unmixing) for unmixing in found])
        again = np.median([recurring(x, *pair) for pair in itertools.combinations(found, 2)])
        print(f"  {name}: {removed:.3f} nats removed; {again:g} components recur")
    jobs = {"ours": partial(ours, x), "picard": partial(by_picard, x)}
    yield race("ICA of the EEG", jobs)


def speed() -> Iterator[Row]:
    """Each runs to its own convergence."""
    for n, sources, rounds in ((20_000, 16, 7), (200_000, 64, 3)):
        x, mixing = mixture("Laplace", n, sources, seed=n)
        jobs = {name: partial(METHODS[name], x) for name in ("ours", "FastICA")}
        yield race(f"ICA of {n:,} x {sources} Laplace sources", jobs, rounds)
        print(
            "  Amari index:",
            {name: f"{amari_index(job() @ mixing):.5f}" for name, job in jobs.items()},
        )
