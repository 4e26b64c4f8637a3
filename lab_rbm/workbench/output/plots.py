"""The RBM's figures. Images are (n, height, width)."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from lab_common.arrays import Array
from lab_common.figures import SIGNED, new_figure, plot_curve, plot_rows, plot_sheet
from lab_common.reading.layout import Shape
from lab_rbm.model import RBM
from lab_rbm.workbench.evaluation.generate import CHAIN_STEPS, reconstruct, run_chains

MAX_EXAMPLES = 200
COMPLETION_STEPS = 200


def one_of_each_class(
    data: Array, targets: Array | None, shape: Shape, rng: np.random.Generator
) -> tuple[Array, list[str]]:
    """A random image of each class, and the classes' names. Without classes, any ten images."""
    order = rng.permutation(len(data))
    if targets is None:
        return data[order[:10]].reshape(-1, *shape), []
    chosen = order[np.unique(targets[order], return_index=True)[1][:MAX_EXAMPLES]]
    return data[chosen].reshape(-1, *shape), [str(label) for label in targets[chosen]]


def plot_error(total_errors: Sequence[float]) -> Figure:
    label = "total error: sum over images of\nmean |input - reconstruction|"
    return plot_curve(total_errors, 1, "Reconstruction error", "epoch", label)


def plot_learning(learning: dict[str, Any]) -> Figure:
    figure = new_figure(6.4, 4.4, "Log-likelihood during training")
    axes = figure.subplots()
    curve = {key: [point[key] for point in learning["curve"]] for key in learning["curve"][0]}
    for key, name in (("train", "training rows"), ("held_out", "held-out rows")):
        axes.errorbar(
            curve["epoch"], curve[key], curve["error"], marker="o", markersize=4, label=name
        )
    axes.axhline(
        learning["baseline"], color="0.4", linestyle="--", label="independent pixels, held out"
    )
    if (kept := learning.get("kept_epoch")) is not None:
        axes.axvline(kept, color="C2", linestyle=":", label=f"kept: epoch {kept:,}")
    axes.set(xlabel="epoch", ylabel="nats per row")
    axes.grid(alpha=0.3)
    axes.legend()
    return figure


def plot_weights(rbm: RBM, shape: Shape) -> Figure:
    return plot_sheet(
        rbm.M.T.reshape(-1, *shape), "Weights of each hidden unit", "hidden unit", "weight"
    )


def plot_reconstructions(
    rbm: RBM, examples: Array, classes: Sequence[str], rng: np.random.Generator
) -> Figure:
    v0, p_v1, v1 = reconstruct(rbm, examples.reshape(len(examples), -1), rng)
    rows = {
        "original": examples,
        "binary input": v0,
        "reconstruction\nprobabilities": p_v1,
        "sampled\nreconstruction": v1,
    }
    rows = {name: images.reshape(examples.shape) for name, images in rows.items()}
    return plot_rows(rows, "Reconstructions after one Gibbs step", classes=classes)


def plot_samples(
    rbm: RBM, examples: Array, classes: Sequence[str], rng: np.random.Generator
) -> Figure:
    """Chains seen early and late: a weak model's soon forget their start and all look alike."""
    shown = slice(None, None, 1 + len(examples) // 21)
    rows, done = {"start": examples[shown]}, 0
    p_v = examples[shown].reshape(-1, len(rbm.M))
    for steps in (1, 3, 10, 30, 100, 300, CHAIN_STEPS):
        p_v, done = run_chains(rbm, p_v, rng, steps - done), steps
        rows[f"{steps:,} step" + "s" * (steps > 1)] = p_v.reshape(-1, *examples.shape[1:])
    title = "Samples: P(v | h) along one Gibbs chain from each example"
    return plot_rows(rows, title, classes=classes[shown])


def plot_completions(
    rbm: RBM, examples: Array, classes: Sequence[str], rng: np.random.Generator
) -> Figure:
    shown = np.zeros(examples.shape[1:], bool)
    shown.flat[: shown.size // 2] = True
    start = np.tile(np.where(shown, examples, 0).reshape(len(examples), -1), (3, 1))
    filled = run_chains(rbm, start, rng, COMPLETION_STEPS, clamped=shown.ravel())
    rows = {"original": examples, "shown": np.where(shown, examples, np.nan)}
    rows |= {f"completion {i}": f for i, f in enumerate(filled.reshape(3, *examples.shape), 1)}
    title = f"The second half, filled in by {COMPLETION_STEPS} Gibbs steps: pixel probabilities"
    return plot_rows(rows, title, classes=classes)


def unit_pictures(rbm: RBM, shape: Shape) -> Iterator[Image.Image]:
    """The handout's figure for each hidden unit, rendered.

    Axes take most of the time to draw, so they are drawn once, and each unit repaints only its
    weights, title and scale.
    """
    figure = Figure(figsize=(4.2, 3.5), dpi=100)
    canvas = FigureCanvasAgg(figure)
    axes = figure.add_axes((0.15, 0.15, 0.6, 0.74), xlabel="pixel column", ylabel="pixel row")
    image = axes.imshow(np.zeros(shape), cmap=SIGNED, vmin=-1, vmax=1, interpolation="nearest")
    if shape[0] == 1:
        axes.set(aspect="auto", xlabel="position in the vector", ylabel="", yticks=[])
    figure.colorbar(image, figure.add_axes((0.78, 0.15, 0.04, 0.74)), ticks=[0], label="weight")
    title = figure.text(0.45, 0.93, "", ha="center", fontsize=12)
    top, bottom = (figure.text(0.83, y, "", va="center") for y in (0.88, 0.16))
    canvas.draw()
    background = canvas.copy_from_bbox(figure.bbox)

    for j, weights in enumerate(rbm.M.T, start=1):
        largest = float(np.abs(weights).max()) or 1.0
        image.set_data(weights.reshape(shape) / largest)
        title.set_text(f"Hidden unit {j}")
        top.set_text(f"+{largest:.2g}")
        bottom.set_text(f"\N{MINUS SIGN}{largest:.2g}")
        canvas.restore_region(background)
        for artist in (image, *axes.spines.values(), title, top, bottom):
            figure.draw_artist(artist)
        yield Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
