"""The figures that the handout asks for. Images and weights are (n, height, width)."""

import math
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.image import imsave

from lab_rbm.cd_k import gibbs_step
from lab_rbm.model import RBM, p_hidden
from lab_rbm.units import Array, sample_independently

SIGNED = colormaps["RdBu_r"].with_extremes(bad="0.35")  # "bad" colours the gaps between tiles.
GREY = colormaps["gray"].with_extremes(bad="steelblue")


def plot_error(total_errors: list[float]) -> Figure:
    figure = Figure(figsize=(6.4, 4), layout="compressed")
    axes = figure.add_subplot(title="Reconstruction error", xlabel="epoch")
    axes.plot(np.arange(len(total_errors)) + 1, total_errors, marker=".", markersize=3)
    axes.set_ylabel("total error: sum over images of\nmean |input - reconstruction|")
    axes.locator_params("x", integer=True, min_n_ticks=1)
    return figure


def plot_weights(weights: Array) -> Figure:
    columns = min(len(weights), max(5, math.isqrt(len(weights))))
    sheet = tile(np.array([w / (np.abs(w).max() or 1) for w in weights]), columns)
    across = np.clip(sheet.shape[1] / 66, 6.5, 30)  # inches, at 1.5 dots to a weight if they fit
    down = np.clip(across * len(sheet) / sheet.shape[1], 2, 1.2 * across)
    figure = Figure(figsize=(across + 1.5, down + 0.6), layout="compressed")
    axes = figure.add_subplot(title="Weights of each hidden unit", ylabel="hidden unit", xticks=[])
    image = axes.imshow(sheet, SIGNED, vmin=-1, vmax=1, interpolation="nearest")
    firsts = np.arange(0, len(weights), columns * math.ceil(columns / 25))  # of the labelled rows
    axes.set_yticks((firsts / columns + 0.5) * (weights.shape[1] + 1), firsts + 1)
    figure.colorbar(image, label="weight / unit's largest", ticks=[-1, 0, 1], shrink=0.8)
    return figure


def save_units(weights: Array, folder: Path) -> None:
    """One figure for each hidden unit. Axes are slow to draw, so only the inside is repainted."""
    folder.mkdir()
    figure = Figure(figsize=(3.6, 3))
    canvas = FigureCanvasAgg(figure)
    axes = figure.add_axes((0.16, 0.16, 0.7, 0.74), xlabel="pixel column", ylabel="pixel row")
    image = axes.imshow(weights[0], SIGNED, vmin=-1, vmax=1, interpolation="nearest")
    if weights.shape[1] == 1:  # The workbench's data may be vectors.
        axes.set(aspect="auto", xlabel="position in the vector", ylabel="", yticks=[])
    figure.colorbar(image, label="weight / largest", ticks=[-1, 0, 1])
    canvas.draw()
    background = canvas.copy_from_bbox(figure.bbox)
    for j, w in enumerate(weights, start=1):
        canvas.restore_region(background)
        image.set_data(w / (np.abs(w).max() or 1))
        axes.set_title(f"Unit {j}: largest weight {np.abs(w).max():.2g}", size=10)
        for artist in (image, axes.title, *axes.spines.values()):
            figure.draw_artist(artist)
        imsave(folder / f"unit_{j:03d}.png", canvas.buffer_rgba(), pil_kwargs={"compress_level": 1})


def one_of_each_class(classes: Array, rng: np.random.Generator) -> Array:
    """The index of a random image from each class."""
    order = rng.permutation(len(classes))
    return order[np.unique(classes[order], return_index=True)[1]]


def reconstruction_rows(rbm: RBM, images: Array, rng: np.random.Generator) -> dict[str, Array]:
    v0 = sample_independently(images.reshape(len(images), -1), rng)
    p_v1, v1, _ = gibbs_step(rbm, p_hidden(rbm, v0), rng, sample_independently)
    rows = {"original": images, "binary input": v0, "P(v | h)": p_v1, "reconstruction": v1}
    return {name: row.reshape(images.shape) for name, row in rows.items()}


def plot_rows(rows: dict[str, Array], classes: Array, title: str = "Reconstructions") -> Figure:
    """Versions of the same images, one version to a row, in bands of at most 20 images."""
    n, height, width = next(iter(rows.values())).shape
    bands = np.array_split(np.arange(n), math.ceil(n / 20))
    figure = Figure(figsize=(9, (0.6 * len(rows) + 0.8) * len(bands) + 0.4), layout="compressed")
    figure.suptitle(title)
    for band, axes in zip(bands, figure.subplots(len(bands), squeeze=False).flat, strict=True):
        sheet = tile(np.concatenate([row[band] for row in rows.values()]), len(band))
        axes.imshow(sheet, GREY, vmin=0, vmax=1, interpolation="nearest")
        axes.set_yticks((np.arange(len(rows)) + 0.5) * (height + 1) - 1, list(rows))
        axes.set_xticks((band - band[0] + 0.5) * (width + 1) - 1, classes[band], parse_math=False)
        axes.set_xlabel("class")
    return figure


def tile(images: Array, columns: int) -> Array:
    """Lay the images out row by row in one 2-D array, with NaN in the gaps."""
    padded = np.pad(images, [(0, -len(images) % columns), (0, 1), (0, 1)], constant_values=np.nan)
    return np.block([list(row) for row in np.split(padded, len(padded) // columns)])[:-1, :-1]
