"""The comparison results that the handout leaves as TODO, and what the usual mistakes look like.

Each experiment changes one thing from the defaults of run_soft_ica.py, and is measured on patches
that it did not learn from.
"""

import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

if __name__ == "__main__":
    sys.path.insert(1, str(Path(__file__).resolve().parents[1]))

from lab_common.arrays import Array
from lab_common.console import progress, say, script
from lab_common.images import load_images
from lab_common.run_folder import new_run
from lab_common.settings import DataSettings, given_flags
from lab_common.tables import markdown_table, plot_table
from lab_rica.measures import measure
from lab_rica.model import RICA, Preprocessing, fit_preprocessing, random_filters
from lab_rica.optimise import Objective, optimise, rica_objective
from lab_rica.patches import random_patches
from lab_rica.plots import plot_banks
from lab_rica.run_soft_ica import Settings
from lab_rica.soft_ica_cost import reconstruction_term, scatter_matrix, sparsity_term

LAB = Settings()
PIXELS = LAB.patch_width**2


class Experiment(NamedTuple):
    group: str
    name: str
    lam: float = LAB.lambda_
    zca_epsilon: float | None = LAB.zca_epsilon  # None: no whitening
    features: int = LAB.features
    filters: str = "rica"  # or "random", "pca", "unprojected"


EXPERIMENTS = [
    Experiment("defaults", "defaults"),
    *(Experiment("lambda", f"lambda {lam:g}", lam=lam) for lam in (5e-4, 5e-3, 0.5)),
    *(Experiment("whitening", f"ZCA epsilon {e:g}", zca_epsilon=e) for e in (0.01, 0.1)),
    Experiment("whitening", "no whitening", zca_epsilon=None),
    Experiment("size", "25 filters, undercomplete", features=25),
    Experiment("size", f"{PIXELS} filters, complete", features=PIXELS),
    *(Experiment("size", f"{k * PIXELS} filters, {k}x", features=k * PIXELS) for k in (2, 4)),
    Experiment("control", "random filters", filters="random"),
    Experiment("control", "PCA filters", filters="pca"),
    Experiment("mistake", "no row projection", filters="unprojected"),
    Experiment("mistake", "no projection, lambda 0.5", lam=0.5, filters="unprojected"),
    # Averaging one term and summing the other scales lambda by the number of patches.
    Experiment("mistake", "only sparsity averaged", lam=LAB.lambda_ / LAB.patches),
    Experiment("mistake", "only reconstruction averaged", lam=LAB.lambda_ * LAB.patches),
]
COLUMNS = {
    "name": ("experiment", ""),
    "reconstruction_error": ("reconstruction error", ".3f"),
    "gain": ("gain", ".2f"),
    "sparsity": ("sparsity", ".3f"),
    "largest_cosine": ("largest cosine", ".3f"),
    "twins": ("twins", ""),
    "shortest_row": ("shortest row", ".2f"),
    "iterations": ("iterations", ""),
    "seconds": ("seconds", ".1f"),
}


@script()
def main() -> None:
    settings = DataSettings(**given_flags(DataSettings, __doc__))
    images = load_images(settings, "mnist_train.mat", any_range=True)
    rng = np.random.default_rng(settings.seed)
    raw, held_out = (random_patches(images, LAB.patches, LAB.patch_width, rng) for _ in range(2))
    start = random_filters(max(e.features for e in EXPERIMENTS), PIXELS, rng)

    with new_run("rica-compare", settings) as run:
        say(f"Read {images.description}")
        rows: list[dict[str, Any]] = []
        banks: dict[str, dict[str, Array]] = {"filters": {}, "mistakes": {}}
        with run.until_interrupted(), progress(len(EXPERIMENTS), "experiment") as advance:
            for experiment in EXPERIMENTS:
                W, row = run_experiment(experiment, raw, held_out, start[: experiment.features])
                rows.append(row)
                if experiment.group != "mistake":
                    banks["filters"][experiment.name] = W
                if experiment.group in ("defaults", "mistake"):
                    banks["mistakes"][experiment.name] = W
                advance(experiment.name)

        run.save_results(experiments=rows)
        run.save_text("table.md", table := markdown_table(rows, COLUMNS))
        say(table)
        figures = {
            name: plot_banks(bank, name.capitalize()) for name, bank in banks.items() if bank
        }
        sound = [row for row in rows if row["group"] != "mistake"]
        keys = ("reconstruction_error", "sparsity", "largest_cosine")
        figures["measures"] = plot_table(
            sound, COLUMNS, keys, "RICA on held-out patches: lower is better"
        )
        run.save_figures(figures, settings.data)


def run_experiment(
    experiment: Experiment, raw: Array, held_out: Array, W: Array
) -> tuple[Array, dict[str, Any]]:
    """The filters reached from W, and their row of the table."""
    began = time.perf_counter()
    if experiment.zca_epsilon is None:
        preprocessing = Preprocessing(np.eye(PIXELS))
    else:
        preprocessing = fit_preprocessing(raw, experiment.zca_epsilon)
    patches = preprocessing.apply(raw)

    iterations, stop_reason = 0, "not optimised"
    if experiment.filters == "pca":
        W = np.linalg.svd(raw, full_matrices=False)[2][: len(W)]
    elif experiment.filters != "random":
        projected = experiment.filters == "rica"
        objective = (rica_objective if projected else unprojected_objective)(
            patches, experiment.lam, LAB.epsilon
        )
        W, costs, stop_reason = optimise(objective, W, LAB.maxiter)
        W = RICA.from_filters(W, preprocessing).W if projected else W
        iterations = len(costs) - 1
    return W, {
        **experiment._asdict(),
        "seconds": time.perf_counter() - began,
        "iterations": iterations,
        "stop_reason": stop_reason,
        "shortest_row": float(np.linalg.norm(W, axis=1).min()),
        **measure(W, preprocessing.apply(held_out)),
    }


def unprojected_objective(patches: Array, lam: float, epsilon: float) -> Objective:
    """The mistake: the two terms of soft_ica_cost on W as it is."""
    scatter = scatter_matrix(patches)

    def objective(W: Array) -> tuple[float, Array]:
        sparsity, sparsity_grad = sparsity_term(W.astype(patches.dtype), patches, epsilon)
        reconstruction, reconstruction_grad = reconstruction_term(W, scatter)
        return lam * sparsity + reconstruction, lam * sparsity_grad + reconstruction_grad

    return objective


if __name__ == "__main__":
    main()
