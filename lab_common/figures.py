"""Figures that both labs draw. They are plain Figure objects, so no display is needed."""

import math
import sys
import textwrap
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.ticker import MaxNLocator

from lab_common.arrays import Array
from lab_common.running.blocks import split
from lab_common.running.console import say

DPI = 100
SIGNED = colormaps["RdBu_r"].with_extremes(bad="0.35")  # "bad" colours the gaps between tiles.
GREY = colormaps["gray"].with_extremes(bad="steelblue")
MAX_WINDOWS = 20  # Beyond this, matplotlib warns and nobody looks.


def new_figure(width: float, height: float, title: str = "") -> Figure:
    figure = Figure(figsize=(width, height), dpi=DPI, layout="compressed")
    if title:
        figure.suptitle(title)
    return figure


def tile(images: Array, columns: int) -> Array:
    """Lay (n, height, width) out row by row in one 2-D array, with NaN in the gaps."""
    n, height, width = images.shape
    rows = math.ceil(n / columns)
    cells = np.full((rows * columns, height + 1, width + 1), np.nan, np.float32)
    cells[:n, :height, :width] = images
    sheet = cells.reshape(rows, columns, height + 1, width + 1).swapaxes(1, 2)
    return sheet.reshape(rows * (height + 1), -1)[:-1, :-1]


def over_largest(*versions: Array) -> list[Array]:
    """Each image over the largest size in any of its versions, each (n, height, width)."""
    largest = np.abs(versions).max(axis=(0, 2, 3))[:, None, None]
    return [images / np.where(largest > 0, largest, 1) for images in versions]


def draw_tiles(axes: Axes, images: Array, columns: int, signed: bool = False) -> AxesImage:
    """Draw images in [0, 1] in grey or, if signed, in [-1, 1] from blue through white to red."""
    axes.set(xticks=[], yticks=[])
    return axes.imshow(
        tile(images, columns),
        cmap=SIGNED if signed else GREY,
        vmin=-1 if signed else 0,
        vmax=1,
        interpolation="nearest",
        interpolation_stage="data",
    )


def plot_sheet(
    images: Array, title: str, item: str, quantity: str, columns: int | None = None
) -> Figure:
    """All the signed images (n, height, width) on one sheet, numbered row by row."""
    n, height, width = images.shape
    if height == 1:
        return _plot_vectors({item: over_largest(images)[0]}, title, f"{quantity} / row's largest")
    columns = columns or next((c for c in (5, 10) if n <= c * c), math.ceil(math.sqrt(n)))
    columns = min(n, columns)
    rows = math.ceil(n / columns)
    across = float(np.clip(columns * (width + 1) * 1.5 / DPI, 6.5, 30))
    down = float(np.clip(across * rows * height / (columns * width), 2, max(across, 6.5)))
    figure = new_figure(across + 1.5, down + 0.6, title)
    axes = figure.subplots()
    image = draw_tiles(axes, over_largest(images)[0], columns, signed=True)
    labelled = np.arange(0, rows, math.ceil(rows / 25))
    axes.set_yticks((labelled + 0.5) * (height + 1), labelled * columns + 1)
    axes.set_ylabel(item)
    figure.colorbar(image, label=f"{quantity} / tile's largest", ticks=[-1, 0, 1], shrink=0.8)
    return figure


def plot_rows(
    rows: dict[str, Array], title: str, signed: bool = False, classes: Sequence[str] = ()
) -> Figure:
    """Versions of the same images (n, height, width), one version to a row, in bands of 20."""
    n, height, width = next(iter(rows.values())).shape
    if height == 1:
        return _plot_vectors(rows, title, "relative value" if signed else None)
    bands = split(n, math.ceil(n / 20))
    across = min(0.75, 12 * len(bands) / n)
    down = float(np.clip(across * height / width, 0.4, 1.2))
    figure = new_figure(
        max(across * n / len(bands) + 1.8 + signed, 7),
        (down * len(rows) + 0.5 * bool(classes)) * len(bands) + 0.6,
        title,
    )
    for band, axes in zip(bands, figure.subplots(len(bands), squeeze=False).flat, strict=True):
        count = band.stop - band.start
        image = draw_tiles(axes, np.concatenate([r[band] for r in rows.values()]), count, signed)
        axes.set_yticks((np.arange(len(rows)) + 0.5) * (height + 1) - 1, list(rows))
        if classes:
            slant = 30 if max(map(len, classes)) > 6 else 0
            axes.set_xticks((np.arange(count) + 0.5) * (width + 1) - 1)
            axes.set_xticklabels(classes[band], parse_math=False, rotation=slant)
            axes.set_xlabel("class")
        if signed:
            figure.colorbar(image, label="relative value", ticks=[-1, 0, 1])
    return figure


def _plot_vectors(panels: dict[str, Array], title: str, signed_quantity: str | None) -> Figure:
    """Vectors (n, 1, length) are no pictures: each set is a matrix with a vector to a row."""
    n, _, length = next(iter(panels.values())).shape
    figure = new_figure(10, 1.2 + len(panels) * float(np.clip(n / 12, 1.2, 6)), title)
    colours, low = (SIGNED, -1) if signed_quantity else (GREY, 0)
    column = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
    for axes, (name, vectors) in zip(column, panels.items(), strict=True):
        extent = (0.5, length + 0.5, n + 0.5, 0.5)
        smoothing = "nearest" if length < 800 and n < 600 else "antialiased"
        image = axes.imshow(
            vectors[:, 0], colours, aspect="auto", extent=extent, interpolation=smoothing
        )
        image.set_clim(low, 1)
        axes.set_ylabel(name, rotation=0, ha="right", va="center")
        axes.yaxis.set_major_locator(MaxNLocator("auto", integer=True))
    axes.set_xlabel("position in the vector")
    figure.colorbar(image, ax=column.tolist(), label=signed_quantity or "value", ticks=[low, 0, 1])
    return figure


def plot_curve(values: Sequence[float], first: int, title: str, x: str, y: str) -> Figure:
    """A quantity against the epoch or iteration, which is numbered from `first`."""
    figure = new_figure(6.4, 4, title)
    axes = figure.subplots()
    axes.plot(np.arange(len(values)) + first, values, marker="." if len(values) <= 30 else "")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set(xlabel=x, ylabel=y)
    axes.grid(alpha=0.3)
    return figure


def write_png(figure: Figure, file: BinaryIO, source: str | None = None) -> None:
    """`source` goes underneath as typed: a $ in a path starts no formula."""
    if source:
        text = source.encode(errors="replace").decode()
        lines = textwrap.fill(f"Data: {text}", int(12 * figure.get_figwidth()))
        figure.supxlabel(lines, fontsize=8, color="0.35", parse_math=False)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(file, format="png", dpi=DPI, pil_kwargs={"compress_level": 3})


def show_saved(folder: Path, windows: bool) -> None:
    """Show a run's figures: inline in a notebook or, if asked, in windows until they are closed."""
    paths = sorted(folder.glob("*.png"))
    ipython = sys.modules.get("IPython")
    if ipython and hasattr(ipython.get_ipython(), "kernel"):
        ipython.display.display(*(ipython.display.Image(path.read_bytes()) for path in paths))
    elif windows:
        _open_windows(paths + sorted(folder.glob("*/*.png")))


def _open_windows(paths: list[Path]) -> None:
    from matplotlib import pyplot as plt

    for path in paths[:MAX_WINDOWS]:
        picture = plt.imread(path)
        window = plt.figure(path.name, figsize=(picture.shape[1] / DPI, picture.shape[0] / DPI))
        axes = window.add_axes((0, 0, 1, 1))
        axes.imshow(picture)
        axes.set_axis_off()
    if plt.get_backend().lower() == "agg":  # What matplotlib falls back to.
        say("There is no display for --show: open the saved figures instead.")
    else:
        plt.show()
