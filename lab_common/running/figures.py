"""What the workbenches add to the labs' own figures: vectors, captions and windows."""

import sys
import textwrap
import warnings
from pathlib import Path
from typing import BinaryIO

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from lab_common.arrays import Array
from lab_common.running.console import say

DPI = 100
MAX_WINDOWS = 20  # Beyond this, matplotlib warns and nobody looks.


def new_figure(width: float, height: float, title: str) -> Figure:
    figure = Figure(figsize=(width, height), dpi=DPI, layout="compressed")
    figure.suptitle(title)
    return figure


def plot_vectors(panels: dict[str, Array], title: str, signed: bool = False) -> Figure:
    """Vectors are no pictures, so each set (n, length) is drawn as a matrix, a vector to a row.

    Values are in [0, 1] or, if `signed`, each row is drawn over its largest size.
    """
    n, length = next(iter(panels.values())).shape
    figure = new_figure(10, 1.2 + len(panels) * float(np.clip(n / 12, 1.2, 6)), title)
    colours, low, label = (
        ("RdBu_r", -1, "value / row's largest") if signed else ("gray", 0, "value")
    )
    column = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
    for axes, (name, vectors) in zip(column, panels.items(), strict=True):
        if signed:
            vectors = np.array([row / (np.abs(row).max() or 1) for row in vectors])
        extent = (0.5, length + 0.5, n + 0.5, 0.5)
        smoothing = "nearest" if length < 800 and n < 600 else "antialiased"
        image = axes.imshow(vectors, colours, aspect="auto", extent=extent, interpolation=smoothing)
        image.set_clim(low, 1)
        axes.set_ylabel(name, rotation=0, ha="right", va="center")
        axes.yaxis.set_major_locator(MaxNLocator("auto", integer=True))
    axes.set_xlabel("position in the vector")
    figure.colorbar(image, ax=column.tolist(), label=label, ticks=[low, 0, 1])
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
