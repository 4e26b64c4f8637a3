"""The comparison results that the handout leaves as TODO, and what the usual mistakes look like.

Each experiment changes one thing from the variables of run_soft_ica.py, and is measured on patches
that it did not learn from.
"""

import sys
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

if not __package__:
    sys.path.insert(1, str(Path(__file__).resolve().parents[1]))

from lab_common.arrays import Array
from lab_common.blocks import map_lazily
from lab_common.reading.images import load_images
from lab_common.running.comparison import plot_table, tabulate
from lab_common.running.console import say, script
from lab_common.running.run_folder import Run, new_run
from lab_common.settings import DataSettings, read_flags
from lab_rica import api
from lab_rica.check_gradient import Cost
from lab_rica.soft_ica_cost import reconstruction_term, sparsity_term
from lab_rica.workbench.fitting.costs import build_cost, choose_variant
from lab_rica.workbench.fitting.optimising import minimise
from lab_rica.workbench.inputs import MNIST
from lab_rica.workbench.measures import amari_index, measure
from lab_rica.workbench.models.method import Method
from lab_rica.workbench.models.trained import FilterBank, random_filters
from lab_rica.workbench.plots import plot_banks, plot_separation
from lab_rica.workbench.preparing import cut_patches, whiten

LAB = Method()
PIXELS = LAB.patch_width**2


class Experiment(NamedTuple):
    group: str
    name: str
    lam: float = LAB.lam
    zca_epsilon: float | None = LAB.zca_epsilon  # None: no whitening
    features: int = LAB.features
    filters: str = "rica"  # or "overcomplete", "random", "pca", "unprojected"


EXPERIMENTS = [
    Experiment("defaults", "defaults"),
    *(Experiment("lambda", f"lambda {lam:g}", lam=lam) for lam in (5e-4, 5e-3, 0.5)),
    *(Experiment("whitening", f"ZCA epsilon {e:g}", zca_epsilon=e) for e in (0.01, 0.1)),
    Experiment("whitening", "no whitening", zca_epsilon=None),
    Experiment("size", "25 filters, undercomplete", features=25),
    Experiment("size", f"{PIXELS} filters, complete", features=PIXELS),
    *(Experiment("size", f"{k}x, handout's cost", features=k * PIXELS) for k in (2, 4)),
    *(
        Experiment("size", f"{k}x, overcomplete cost", features=k * PIXELS, filters="overcomplete")
        for k in (2, 4, 8)
    ),
    Experiment("control", "random filters", filters="random"),
    Experiment("control", "PCA filters", filters="pca"),
    Experiment("mistake", "no row projection", filters="unprojected"),
    Experiment("mistake", "no projection, lambda 0.5", lam=0.5, filters="unprojected"),
    # Averaging one term and summing the other scales lambda by the number of patches.
    Experiment("mistake", "only sparsity averaged", lam=LAB.lam / LAB.npatches),
    Experiment("mistake", "only reconstruction averaged", lam=LAB.lam * LAB.npatches),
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
def main(argv: Sequence[str] | None = None) -> None:
    settings = DataSettings(**read_flags([DataSettings], argv, __doc__))
    images = load_images(settings, MNIST, any_range=True)
    rng = np.random.default_rng(settings.seed)
    raw, held_out = (cut_patches(images, LAB, rng) for _ in range(2))
    start = random_filters(max(e.features for e in EXPERIMENTS), PIXELS, rng)

    with new_run("rica-compare", settings) as run:
        say(f"Read {images.description}")
        separate_sources(run, rng)
        banks: dict[str, Array] = {}
        rows = (run_experiment(e, raw, held_out, start[: e.features], banks) for e in EXPERIMENTS)
        table = tabulate(run, rows, len(EXPERIMENTS), COLUMNS)
        sound = [row for row in table if row["group"] != "mistake"]
        mistakes = [row for row in table if row["group"] in ("defaults", "mistake")]
        keys = ("reconstruction_error", "sparsity", "largest_cosine")
        run.save_figures(
            filters=plot_banks({row["name"]: banks[row["name"]] for row in sound}, "Filters"),
            mistakes=plot_banks({row["name"]: banks[row["name"]] for row in mistakes}, "Mistakes"),
            measures=plot_table(sound, COLUMNS, keys, "RICA on held-out patches: lower is better"),
        )


def separate_sources(run: Run, rng: np.random.Generator) -> None:
    """RICA as plain ICA: mix three flat signals and a sparse one at random, and unmix them."""
    t = np.arange(4000)
    true = np.column_stack(
        [np.sin(t / 11), np.sign(np.sin(t / 17)), t % 47 / 23 - 1, rng.laplace(size=len(t))]
    )
    mixing = rng.standard_normal((4, 4))
    mixed = true @ mixing
    model = api.fit(mixed)
    found, amari = model.transform(mixed), amari_index(model.unmixing @ mixing.T)
    correlations = np.corrcoef(true.T, found.T)[:4, 4:]
    best = np.abs(correlations).argmax(axis=1)  # ICA leaves their order and signs open.
    match = correlations[range(4), best]
    run.save_results(separation=np.abs(match).tolist())
    say(f"Source separation: worst correlation {min(abs(match)):.4f}, Amari index {amari:.4f}")
    signals = {"true": true, "mixed": mixed, "recovered": found[:, best] * np.sign(match)}
    run.save_figures(separation=plot_separation({name: s[:300] for name, s in signals.items()}))


def run_experiment(
    experiment: Experiment, raw: Array, held_out: Array, W: Array, banks: dict[str, Array]
) -> dict[str, Any]:
    """Learn from W, add the filters to `banks`, and return their row of the table."""
    began = time.perf_counter()
    method = replace(LAB, features=len(W), handout_cost=experiment.filters != "overcomplete")
    if experiment.zca_epsilon is None:
        bank = FilterBank(W=W, whitening=np.eye(PIXELS))
        x = bank.whiten(raw)
    else:
        x, bank = whiten(raw, W, replace(method, zca_epsilon=experiment.zca_epsilon))

    variant = choose_variant(x, method)
    iterations, stop_reason = 0, "not optimised"
    if experiment.filters == "pca":
        W = np.linalg.svd(raw, full_matrices=False)[2][: len(W)]
    elif experiment.filters == "unprojected":
        fit = minimise(unprojected_cost(x, experiment.lam), W, LAB.maxiter)
        W, iterations, stop_reason = fit.W, fit.iterations, fit.stop_reason
    elif experiment.filters != "random":
        fit = minimise(build_cost(x, W, experiment.lam, LAB.epsilon, variant), W, LAB.maxiter)
        W, iterations, stop_reason = (
            variant.filters(fit.W),
            fit.iterations,
            fit.stop_reason,
        )
    banks[experiment.name] = W
    return {
        **experiment._asdict(),
        "seconds": time.perf_counter() - began,
        "iterations": iterations,
        "stop_reason": stop_reason,
        "shortest_row": float(np.linalg.norm(W, axis=1).min()),
        **measure(W, bank.whiten(held_out), variant.reconstruction_scale),
    }


def unprojected_cost(x: Array, lam: float) -> Cost:
    """The mistake: the two terms of soft_ica_cost on W as it is."""
    scatter = x.T @ x

    def cost(W: Array) -> tuple[float, Array]:
        sparsity, sparsity_grad = sparsity_term(W, x, LAB.epsilon, mapper=map_lazily)
        reconstruction, reconstruction_grad = reconstruction_term(W, scatter)
        return lam * sparsity + reconstruction, lam * sparsity_grad + reconstruction_grad

    return cost


if __name__ == "__main__":
    main()
