"""The experiments that the handout invites, each a change from the variables of rbm.py.

Models learn from four fifths of the images, and their likelihood is measured on the rest.
"""

import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

if not __package__:
    sys.path.insert(1, str(Path(__file__).resolve().parents[1]))

from lab_common.arrays import Array
from lab_common.errors import InputError
from lab_common.reading.images import load_images
from lab_common.running.comparison import plot_table, tabulate
from lab_common.running.console import say, script
from lab_common.running.run_folder import new_run
from lab_common.settings import DataSettings, read_flags
from lab_rbm import api
from lab_rbm.cd_k import gibbs_step
from lab_rbm.model import RBM, p_hidden
from lab_rbm.units import sample_independently
from lab_rbm.workbench.evaluation.partition import estimate_log_z
from lab_rbm.workbench.evaluation.scores import likelihood_scores
from lab_rbm.workbench.inputs import DIGITS

AIS_STEPS = 5000
EXPERIMENTS: list[tuple[str, str, dict[str, Any]]] = [
    ("defaults", "defaults: 10 units, CD-1", {}),
    ("k", "CD-3", {"k": 3}),
    ("k", "CD-10", {"k": 10}),
    ("k", "persistent chains", {"persistent": True}),
    ("nhidden", "1 unit", {"nhidden": 1}),
    ("nhidden", "16 units", {"nhidden": 16}),
    ("nhidden", "100 units (AIS)", {"nhidden": 100}),
    ("statistics", "samples in the statistics", {"sampled_statistics": True}),
    ("start", "zero biases", {"zero_biases": True}),
    ("start", "zero biases, 20 epochs", {"zero_biases": True, "maxepoch": 20}),
    ("start", "log-odds biases, 20 epochs", {"maxepoch": 20}),
    ("recipe", "tuned", {"recipe": "tuned"}),
    ("recipe", "exact gradient, L-BFGS", {"recipe": "exact"}),
    ("recipe", "tuned, 100 units (AIS)", {"recipe": "tuned", "nhidden": 100, "maxepoch": 100}),
]
COLUMNS = {
    "name": ("experiment", ""),
    "error": ("error per pixel", ".4f"),
    "test_log_likelihood": ("held-out log-likelihood", ".1f"),
    "seconds": ("seconds to train", ".1f"),
}


@script()
def main(argv: Sequence[str] | None = None) -> None:
    settings = DataSettings(**read_flags([DataSettings], argv, __doc__))
    data = load_images(settings, DIGITS)
    rng = np.random.default_rng(settings.seed)
    shuffled = rng.permutation(data.rows())
    if len(shuffled) < 5:
        raise InputError("holding out a fifth needs at least 5 images")
    held_out, images = np.split(shuffled, [len(shuffled) // 5])

    with new_run("rbm-compare", settings) as run:
        say(f"Read {data.description}")
        models = {"start": api.fit(images, maxepoch=0), "end": api.fit(images, seed=settings.seed)}
        ratios = {when: variance_ratio(model.rbm, images, rng) for when, model in models.items()}
        run.save_results(variance_ratio=ratios)
        rows = (
            {"group": group, "name": name, **run_experiment(given, images, held_out, settings.seed)}
            for group, name, given in EXPERIMENTS
        )
        table = tabulate(run, rows, len(EXPERIMENTS), COLUMNS)
        say(
            f"Independent pixels score {table[0]['test_baseline_log_likelihood']:.1f}.\n"
            f"Samples give an image's weight update {ratios['start']:.2f} times the variance that "
            f"probabilities do at the start, and {ratios['end']:.2f} times at the end."
        )
        title = "RBM experiments: lower error and higher likelihood are better"
        run.save_figures(comparison=plot_table(table, COLUMNS, list(COLUMNS)[1:], title))


def run_experiment(
    given: dict[str, Any], images: Array, held_out: Array, seed: int
) -> dict[str, Any]:
    began = time.perf_counter()
    model = api.fit(images, seed=seed, **given)
    row = {"error": model.total_errors[-1] / len(images), "seconds": time.perf_counter() - began}
    log_z = estimate_log_z(model.rbm, model.mixture, steps=AIS_STEPS, seed=seed)
    return row | likelihood_scores(model.rbm, log_z, images, held_out)


def variance_ratio(rbm: RBM, images: Array, rng: np.random.Generator) -> float:
    """The variance of one image's delta_M from samples, over that from probabilities.

    Each is summed over the weights and over 50 binary images, from 50 repeats of CD-1 on each.
    """
    variances = np.zeros(2)
    for v0 in sample_independently(images[:50], rng):
        p_h0 = np.tile(p_hidden(rbm, v0), (50, 1))
        h0 = sample_independently(p_h0, rng)
        _, v1, p_h1 = gibbs_step(rbm, h0, rng, sample_independently)
        for i, (first, last) in enumerate([(h0, sample_independently(p_h1, rng)), (p_h0, p_h1)]):
            delta_M = v0[:, None] * first[:, None] - v1[..., None] * last[:, None]
            variances[i] += delta_M.var(axis=0).sum()
    return float(variances[0] / (variances[1] or 1))


if __name__ == "__main__":
    main()
