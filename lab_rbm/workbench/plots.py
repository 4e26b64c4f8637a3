"""The lab's figures for any data, and those beyond the handout. Images are (n, height, width)."""

import numpy as np
from matplotlib.figure import Figure

from lab_common.arrays import Array
from lab_common.reading.layout import Shape
from lab_common.running.figures import new_figure, plot_vectors
from lab_common.running.run_folder import Run
from lab_rbm import figures
from lab_rbm.units import sample_independently
from lab_rbm.workbench.evaluation.completion import fill_in
from lab_rbm.workbench.evaluation.generate import draw_from_model
from lab_rbm.workbench.inputs import Inputs
from lab_rbm.workbench.models.trained import Learning, Model

MAX_EXAMPLES = 200
UNLABELLED_EXAMPLES = 10
SAMPLE_ROWS = 3
SAMPLES_PER_ROW = 12
SAMPLE_STEPS = 300  # of annealing. So few draws could not show what more would change.
LONGEST_LEVEL_NAME = 6  # Longer class names are slanted, so that they do not run together.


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
        samples=plot_samples(model, inputs.shape, rng),
        completions=plot_completions(model, examples, classes),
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


def plot_samples(model: Model, shape: Shape, rng: np.random.Generator) -> Figure:
    count = SAMPLE_ROWS * SAMPLES_PER_ROW
    p_v = draw_from_model(model.rbm, model.mixture, count, rng, most_steps=SAMPLE_STEPS)
    rows = {}
    for number, p in enumerate(p_v.reshape(SAMPLE_ROWS, -1, *shape), 1):
        rows[f"draws {number}"] = sample_independently(p, rng)
        rows[f"P(v | h) {number}"] = p
    return plot_rows(rows, None, "Draws from the model, each above its pixel probabilities")


def plot_completions(model: Model, examples: Array, classes: Array | None) -> Figure:
    shown = examples.reshape(len(examples), -1).copy()
    shown[:, shown.shape[1] // 2 :] = np.nan
    rows = {
        "original": examples,
        "shown": shown.reshape(examples.shape),
        "completed": fill_in(model.rbm, model.mixture, shown).reshape(examples.shape),
    }
    return plot_rows(rows, classes, "The second half: each pixel's probability, given the first")
