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
from lab_rica.model import RICA, Whitener

EXAMPLES = 12


def squares(rows: Array) -> Array:
    """(n, width * width) -> (n, width, width)."""
    width = math.isqrt(rows.shape[1])
    return rows.reshape(-1, width, width)


def example_patches(raw: Array) -> Array:
    """The first few patches with at least median contrast: a blank one would show nothing."""
    contrast = raw[:1000].std(axis=1)
    return raw[np.flatnonzero(contrast >= np.median(contrast))[:EXAMPLES]]


def plot_patches(whitener: Whitener, raw: Array) -> Figure:
    rows = {"before": raw, "after": whitener.apply(raw)}
    rows = {name: over_largest(squares(patches))[0] for name, patches in rows.items()}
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


def plot_filters(W: Array) -> Figure:
    return plot_sheet(squares(W), "Filters: the rows of W", "filter", "weight")


def plot_bases(model: RICA) -> Figure:
    bases = squares(model.whitener.undo(model.W))
    return plot_sheet(bases, "Bases: the features in pixel space", "feature", "value")


def plot_reconstructions(model: RICA, raw: Array) -> Figure:
    x = model.whitener.apply(raw)
    rebuilt = x @ model.W.T @ model.W
    names = ("whitened patch x", "reconstruction W'Wx", "x in pixel space", "W'Wx in pixel space")
    versions = [
        *over_largest(squares(x), squares(rebuilt)),
        *over_largest(squares(model.whitener.undo(x)), squares(model.whitener.undo(rebuilt))),
    ]
    title = "Patches and their reconstructions, each pair on one scale"
    return plot_rows(dict(zip(names, versions, strict=True)), title, signed=True)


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
        image = draw_tiles(axes, squares(W[:shown]) / scale, 5, signed=True)
        axes.set_title(name, fontsize=9)
    for axes in panels[len(banks) :]:
        axes.set_axis_off()
    figure.colorbar(
        image, ax=panels.tolist(), label="relative weight", ticks=[-1, 0, 1], shrink=1 / rows
    )
    return figure
