"""RICA's figures. Patches and filters come as rows."""

import math

import numpy as np
from matplotlib.figure import Figure

from lab_common.arrays import Array
from lab_common.figures import (
    draw_tiles,
    new_figure,
    over_largest,
    plot_curve,
    plot_rows,
    plot_sheet,
)
from lab_common.reading.layout import Shape
from lab_rica.patches import unit_length
from lab_rica.workbench.model import RICA, Whitener

EXAMPLES = 12


def example_patches(raw: Array) -> Array:
    """The first few patches with at least median contrast: a blank one would show nothing."""
    contrast = raw[:1000].std(axis=1)
    return raw[np.flatnonzero(contrast >= np.median(contrast))[:EXAMPLES]]


def plot_patches(whitener: Whitener, raw: Array, shape: Shape) -> Figure:
    after = whitener.apply(raw)
    if not whitener.normalised:  # Its axes are principal components: turn them back to pixels.
        after = after @ unit_length(whitener.undo(np.eye(after.shape[1])), 0)
    rows = {"before": raw, "after": after}
    rows = {name: over_largest(patches.reshape(-1, *shape))[0] for name, patches in rows.items()}
    return plot_rows(rows, "Patches before and after ZCA, each on its own scale", signed=True)


def plot_cost(costs: Array) -> Figure:
    """`costs` is per patch, from iteration 0. Most of the fall is early, hence the log axis."""
    figure = plot_curve(costs.tolist(), 0, "RICA cost", "L-BFGS iteration", "cost per patch")
    if len(costs) > 30:
        axes = figure.axes[0]
        axes.set_xscale("symlog", linthresh=1, linscale=0.3)
        axes.xaxis.set_major_formatter("{x:.0f}")
        axes.set(xlim=(0, len(costs)), xlabel="L-BFGS iteration (logarithmic)")
    return figure


def plot_filters(model: RICA, shape: Shape) -> Figure:
    """A model of general data has filters on its principal components, so map those to pixels."""
    W = model.W if model.whitener.normalised else model.unmixing
    return plot_sheet(
        W.reshape(-1, *shape), "Filters: the rows of W", "filter", "weight", _torus_side(model)
    )


def plot_bases(model: RICA, shape: Shape) -> Figure:
    bases, title = (
        model.whitener.undo(model.W).reshape(-1, *shape),
        "Bases: the features in pixel space",
    )
    return plot_sheet(bases, title, "feature", "value", _torus_side(model))


def _torus_side(model: RICA) -> int | None:
    return math.isqrt(len(model.W)) if model.settings.get("pooling", 1) > 1 else None


def plot_reconstructions(model: RICA, raw: Array, shape: Shape) -> Figure:
    x = model.whitener.apply(raw)
    pair = np.array([x, model.gain * x @ model.W.T @ model.W])
    rows: dict[str, Array] = {}
    if model.whitener.normalised:
        whitened = over_largest(*pair.reshape(2, -1, *shape))
        rows = {"whitened patch x": whitened[0], "reconstruction W'Wx": whitened[1]}
    pixels = over_largest(*(model.whitener.undo(each).reshape(-1, *shape) for each in pair))
    rows |= {"x in pixel space": pixels[0], "W'Wx in pixel space": pixels[1]}
    return plot_rows(rows, "Patches and their reconstructions, each pair on one scale", signed=True)


def plot_accuracy(counts: list[int], curves: dict[str, list[float]]) -> Figure:
    names = {"rica": "RICA filters", "random": "random filters", "pixels": "pixels"}
    figure = new_figure(6.4, 4.4, "Softmax classifier on held-out images")
    axes = figure.subplots()
    for method, curve in curves.items():
        axes.plot(counts[: len(curve)], 100 * np.array(curve), marker="o", label=names[method])
    axes.set(xscale="log", xlabel="labelled images", ylabel="accuracy (%)")
    axes.set_xticks(counts, [f"{count:,}" for count in counts])
    axes.set_xticks([], minor=True)
    axes.grid(alpha=0.3)
    axes.legend()
    return figure


def plot_banks(banks: dict[str, Array], title: str, shown: int = 25) -> Figure:
    """The first filters of several banks, one scale to a bank, so a shrunken filter is pale."""
    columns = min(len(banks), 5)
    rows = math.ceil(len(banks) / columns)
    figure = new_figure(
        2.3 * columns + 1, 2.55 * rows + 0.5, f"{title}: the first {shown} rows of W"
    )
    panels = figure.subplots(rows, columns, squeeze=False).ravel()
    for axes, (name, W) in zip(panels, banks.items(), strict=False):
        scale = max(np.abs(W[:shown]).max(), 0.1)  # A bank that has shrunk to nothing stays blank.
        side = math.isqrt(W.shape[1])
        image = draw_tiles(axes, W[:shown].reshape(-1, side, side) / scale, 5, signed=True)
        axes.set_title(name, fontsize=9)
    for axes in panels[len(banks) :]:
        axes.set_axis_off()
    figure.colorbar(
        image, ax=panels.tolist(), label="relative weight", ticks=[-1, 0, 1], shrink=1 / rows
    )
    return figure


def plot_separation(signals: dict[str, Array]) -> Figure:
    """A column for each set of signals (time, channels)."""
    channels = next(iter(signals.values())).shape[1]
    figure = new_figure(11, 1.2 * channels + 1, "Source separation by lab_rica.api.fit")
    grid = figure.subplots(channels, len(signals), sharex=True)
    for column, (name, values) in zip(grid.T, signals.items(), strict=True):
        for i, axes in enumerate(column):
            axes.plot(values[:, i], color="0.3" if name == "mixed" else f"C{i}", linewidth=1)
        column[0].set_title(name)
        column[-1].set_xlabel("sample")
    return figure
