"""The lab's figures for any data, and those beyond the handout. Images are (n, height, width)."""

import math

import numpy as np
from matplotlib.figure import Figure

from lab_common.arrays import Array
from lab_common.running.figures import new_figure, plot_vectors
from lab_common.running.run_folder import Run
from lab_rbm import figures
from lab_rbm.model import RBM
from lab_rbm.workbench.evaluation.generate import CHAIN_STEPS, run_chains
from lab_rbm.workbench.inputs import Inputs
from lab_rbm.workbench.models.trained import Learning, Model

MAX_EXAMPLES = 200
UNLABELLED_EXAMPLES = 10
MAX_CHAINS_SHOWN = 20
LONGEST_LEVEL_NAME = 6  # Longer class names are slanted, so that they do not run together.
COMPLETION_STEPS = 200


def save_figures(run: Run, model: Model, inputs: Inputs, rng: np.random.Generator) -> None:
    if inputs.labels is None:
        chosen, classes = rng.permutation(len(inputs.data))[:UNLABELLED_EXAMPLES], None
    else:
        chosen = figures.one_of_each_class(inputs.labels, rng)[:MAX_EXAMPLES]
        classes = inputs.labels[chosen]
    examples = inputs.data[chosen].reshape(-1, *inputs.shape)
    weights = model.M.T.reshape(-1, *inputs.shape)
    reconstructions = figures.reconstruction_rows(model.rbm, examples, rng)
    run.save_figures(
        error=figures.plot_error(model.total_errors),
        weights=plot_weights(weights),
        reconstructions=plot_rows(reconstructions, classes, "Reconstructions"),
        samples=plot_samples(model.rbm, examples, classes, rng),
        completions=plot_completions(model.rbm, examples, classes, rng),
    )
    if model.record.learning:
        run.save_figures(learning=plot_learning(model.record.learning))
    figures.save_units(weights, run.folder / "units")


def plot_weights(weights: Array) -> Figure:
    if weights.shape[1] == 1:
        return plot_vectors(
            {"hidden unit": weights[:, 0]}, "Weights of each hidden unit", signed=True
        )
    return figures.plot_weights(weights)


def plot_rows(rows: dict[str, Array], classes: Array | None, title: str) -> Figure:
    count, height, _ = next(iter(rows.values())).shape
    if height == 1:
        return plot_vectors({name: images[:, 0] for name, images in rows.items()}, title)
    figure = figures.plot_rows(rows, np.arange(count) if classes is None else classes, title)
    for axes in figure.axes:
        if classes is None:
            axes.set(xticks=[], xlabel="")
        elif max(len(str(name)) for name in classes) > LONGEST_LEVEL_NAME:
            axes.tick_params("x", labelrotation=30)
    return figure


def plot_learning(learning: Learning) -> Figure:
    figure = new_figure(6.4, 4.4, "Log-likelihood during training")
    axes = figure.subplots()
    epochs = [checkpoint.epoch for checkpoint in learning.curve]
    errors = [checkpoint.error for checkpoint in learning.curve]
    curves = {
        "training rows": [checkpoint.train for checkpoint in learning.curve],
        "held-out rows": [checkpoint.held_out for checkpoint in learning.curve],
    }
    for name, scores in curves.items():
        axes.errorbar(epochs, scores, errors, marker="o", markersize=4, label=name)
    axes.axhline(
        learning.baseline, color="0.4", linestyle="--", label="independent pixels, held out"
    )
    if (kept := learning.kept_epoch) is not None:
        axes.axvline(kept, color="C2", linestyle=":", label=f"kept: epoch {kept:,}")
    axes.set(xlabel="epoch", ylabel="nats per row")
    axes.grid(alpha=0.3)
    axes.legend()
    return figure


def plot_samples(
    rbm: RBM, examples: Array, classes: Array | None, rng: np.random.Generator
) -> Figure:
    """Chains seen early and late: a weak model's soon forget their start and all look alike."""
    shown = slice(None, None, math.ceil(len(examples) / MAX_CHAINS_SHOWN))
    rows, done = {"start": examples[shown]}, 0
    p_v = examples[shown].reshape(-1, len(rbm.M))
    for steps in (1, 3, 10, 30, 100, 300, CHAIN_STEPS):
        p_v = run_chains(rbm, p_v, rng, steps - done)
        done = steps
        rows[f"step {steps:,}"] = p_v.reshape(-1, *examples.shape[1:])
    title = "Samples: P(v | h) along one Gibbs chain from each example"
    return plot_rows(rows, None if classes is None else classes[shown], title)


def plot_completions(
    rbm: RBM, examples: Array, classes: Array | None, rng: np.random.Generator
) -> Figure:
    shown = np.zeros(examples.shape[1:], bool)
    shown.flat[: shown.size // 2] = True
    start = np.tile(np.where(shown, examples, 0).reshape(len(examples), -1), (3, 1))
    filled = run_chains(rbm, start, rng, COMPLETION_STEPS, clamped=shown.ravel())
    rows = {"original": examples, "shown": np.where(shown, examples, np.nan)}
    rows |= {f"completion {i}": f for i, f in enumerate(filled.reshape(3, *examples.shape), 1)}
    title = f"The second half, filled in by {COMPLETION_STEPS} Gibbs steps: pixel probabilities"
    return plot_rows(rows, classes, title)
