"""The experiments that the handout invites, each a change from the defaults of rbm.py.

Models learn from four fifths of the images, and their likelihood is measured on the rest.
"""

import sys
import time
from collections import deque
from pathlib import Path
from typing import Any

import numpy as np

if __name__ == "__main__":
    sys.path.insert(1, str(Path(__file__).resolve().parents[1]))

from lab_common.arrays import Array
from lab_common.console import progress, say, script
from lab_common.errors import InputError
from lab_common.images import load_images
from lab_common.run_folder import new_run
from lab_common.settings import DataSettings, given_flags
from lab_common.tables import markdown_table, plot_table
from lab_rbm.cd_k import cd_k
from lab_rbm.model import RBM, initial_rbm
from lab_rbm.rbm import Settings
from lab_rbm.recipes import complete
from lab_rbm.scores import likelihood_scores
from lab_rbm.training import train
from lab_rbm.units import sample_precisely

AIS_STEPS = 5000
EXPERIMENTS: list[tuple[str, str, dict[str, Any]]] = [
    ("defaults", "defaults: 10 units, CD-1", {}),
    ("k", "CD-3", {"k": 3}),
    ("k", "CD-10", {"k": 10}),
    ("nhidden", "1 unit", {"nhidden": 1}),
    ("nhidden", "16 units", {"nhidden": 16}),
    ("nhidden", "100 units (AIS)", {"nhidden": 100}),
    ("statistics", "samples in the statistics", {"sampled_statistics": True}),
    ("start", "zero biases", {"zero_biases": True}),
    ("start", "zero biases, 20 epochs", {"zero_biases": True, "maxepoch": 20}),
    ("start", "log-odds biases, 20 epochs", {"maxepoch": 20}),
    ("recipe", "tuned, 10 units", {"recipe": "tuned"}),
    ("recipe", "tuned, 16 units", {"recipe": "tuned", "nhidden": 16}),
    ("recipe", "tuned, 100 units (AIS)", {"recipe": "tuned", "nhidden": 100}),
]
COLUMNS = {
    "name": ("experiment", ""),
    "error": ("error per pixel", ".4f"),
    "test_log_likelihood": ("held-out log-likelihood", ".1f"),
    "seconds": ("seconds to train", ".1f"),
}


@script()
def main() -> None:
    settings = DataSettings(**given_flags(DataSettings, __doc__))
    data = load_images(settings)
    rng = np.random.default_rng(settings.seed)
    shuffled = rng.permutation(data.rows())
    if len(shuffled) < 5:
        raise InputError("holding out a fifth needs at least 5 images")
    held_out, images = np.split(shuffled, [len(shuffled) // 5])

    with new_run("rbm-compare", settings) as run:
        say(f"Read {data.description}")
        rows: list[dict[str, Any]] = []
        notes = []
        with run.until_interrupted(), progress(len(EXPERIMENTS), "experiment") as advance:
            for group, name, given in EXPERIMENTS:
                start, rbm, row = run_experiment({**given, "seed": settings.seed}, images, held_out)
                rows.append({"group": group, "name": name, **row})
                if group == "defaults":
                    ratios = [variance_ratio(model, images, rng) for model in (start, rbm)]
                    run.save_results(
                        variance_ratio=dict(zip(("start", "end"), ratios, strict=True))
                    )
                    notes = [
                        f"Independent pixels score {row['test_baseline_log_likelihood']:.1f}.",
                        "Samples give an image's weight update {:.2f} times the variance that "
                        "probabilities do at the start, and {:.2f} times at the end.".format(
                            *ratios
                        ),
                    ]
                advance(name)

        run.save_results(experiments=rows)
        run.save_text("table.md", table := "\n".join([markdown_table(rows, COLUMNS), *notes, ""]))
        say(table)
        figure = plot_table(
            rows,
            COLUMNS,
            list(COLUMNS)[1:],
            "RBM experiments: lower error and higher likelihood are better",
        )
        run.save_figures({"comparison": figure}, settings.data)


def run_experiment(
    given: dict[str, Any], images: Array, held_out: Array
) -> tuple[RBM, RBM, dict[str, Any]]:
    """The model before and after training, and its row of the table."""
    settings = complete(Settings(**given), given, images)
    rng = np.random.default_rng(settings.seed)
    start = initial_rbm(images, settings.nhidden, settings.zero_biases, rng)
    began = time.perf_counter()
    [(rbm, total_error)] = deque(train(start, images, settings, rng), maxlen=1)
    seconds = time.perf_counter() - began
    scores = likelihood_scores(rbm, images, held_out, AIS_STEPS, settings.seed, reverse=False)
    return start, rbm, {"error": total_error / len(images), "seconds": seconds, **scores}


def variance_ratio(rbm: RBM, images: Array, rng: np.random.Generator) -> float:
    """The variance of one image's delta_M from samples, over that from probabilities.

    Each is summed over the weights and over 50 binary images, from 50 repeats of CD-1 on each.
    """
    inputs = sample_precisely(images[:50], rng)

    def variance(sampled: bool) -> float:
        repeats = (
            [cd_k(rbm, v0[None], 1, rng, sampled_statistics=sampled).delta_M for _ in range(50)]
            for v0 in inputs
        )
        return sum(float(np.var(deltas, axis=0).sum()) for deltas in repeats)

    return variance(sampled=True) / (variance(sampled=False) or 1)


if __name__ == "__main__":
    main()
