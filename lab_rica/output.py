"""What a run leaves in its folder: the model, its results and the figures."""

import json
import math
import sys
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from scipy.io import savemat

from lab_rica.patches import PATCH_NORM_EPSILON, RICA, Array, unit_length

SIGNED = colormaps["RdBu_r"].with_extremes(bad="0.35")  # "bad" colours the gaps between tiles.


def new_folder() -> Path:
    folder = Path("results", f"rica-{datetime.now():%Y%m%d-%H%M%S-%f}")
    try:
        folder.mkdir(parents=True)
    except OSError as error:
        sys.exit(f"{error}. To save elsewhere, run the script from a folder that you can write to.")
    return folder


def save_run(folder: Path, model: RICA, settings: Any, costs: list[float], **results: Any) -> None:
    stored = {name: settings[name] for name in ("patch_width", "lambda", "epsilon", "zca_epsilon")}
    stored |= dict(format_version=1, W=model.W, whitening=model.whitening, sample_mean=model.mean)
    stored |= dict(patch_norm_epsilon=PATCH_NORM_EPSILON, normalised=True, remove_dc=False)
    stored |= dict(image_shape=[28.0, 28.0], pixel_divisor=255.0, own_data=False)
    savemat(folder / "model.mat", dict(stored, handout_cost=True, reconstruction_gain=1.0))
    status = "interrupted" if results["stop_reason"] == "interrupted" else "finished"
    results |= dict(format_version=1, status=status, settings=settings, initial_cost=costs[0])
    results |= dict(cost_per_patch=costs[-1] / settings["patches"], cost=costs[1:])
    (folder / "results.json").write_text(json.dumps(results, indent=2))


def show_in_notebook(folder: Path) -> None:
    ipython = sys.modules.get("IPython")
    if ipython and hasattr(ipython.get_ipython(), "kernel"):
        for path in sorted(folder.glob("*.png")):
            ipython.display.display(ipython.display.Image(path.read_bytes()))


def figures(model: RICA, patches: Array, costs: Array, scale: float = 1) -> dict[str, Figure]:
    side = math.isqrt(len(model.W))
    columns = side if side**2 == len(model.W) else max(10, side)  # A square bank may be a map.
    contrast = patches[:1000].std(axis=1)  # A blank example would show nothing.
    raw = patches[np.flatnonzero(contrast >= np.median(contrast))[:12]]
    x = unit_length((raw - model.mean) @ model.whitening)
    to_pixels, rebuilt = np.linalg.pinv(model.whitening, 1e-6), scale * x @ model.W.T @ model.W
    steps = np.vstack([*scaled(raw), *scaled(x)])
    pairs = np.vstack([*scaled(x, rebuilt), *scaled(x @ to_pixels, rebuilt @ to_pixels)])
    pair_names = ["whitened patch x", "W'Wx", "x in pixel space", "W'Wx in pixel space"]
    return {
        "patches": plot_tiles(steps, len(x), "Patches before and after ZCA", ["before", "after"]),
        "cost": plot_cost(costs),
        "filters": plot_tiles(scaled(model.W)[0], columns, "Filters: the rows of W"),
        "bases": plot_tiles(scaled(model.W @ to_pixels)[0], columns, "Features in pixel space"),
        "reconstructions": plot_tiles(pairs, len(x), "Reconstructions", pair_names),
    }


def scaled(*versions: Array) -> Array:
    """Each row over the largest size that it has in any of the versions."""
    largest = np.abs(versions).max(axis=(0, 2))
    return np.asarray(versions / np.where(largest > 0, largest, 1)[:, None])


def plot_cost(costs: Array) -> Figure:
    figure = Figure(figsize=(6.4, 4), layout="compressed")
    axes = figure.add_subplot(title="RICA cost", xlabel="L-BFGS iteration", ylabel="cost per patch")
    axes.plot(costs, marker=".", markersize=3)
    axes.set_xscale("symlog", linthresh=1, linscale=0.3)  # Most of the fall is early.
    return figure


def plot_tiles(rows: Array, columns: int, title: str, names: Any = None, height: int = 0) -> Figure:
    """Each row as a picture, square unless `height` is given. Each line of them has a name."""
    tiles = rows.reshape(len(rows), height or math.isqrt(rows.shape[1]), -1)
    sheet = tile(tiles, min(columns, len(rows)))
    figure = Figure(figsize=(8, 1 + 6 * min(1, len(sheet) / sheet.shape[1])), layout="compressed")
    axes = figure.add_subplot(title=title, xticks=[], ylabel="" if names else "filter")
    image = axes.imshow(sheet, SIGNED, vmin=-1, vmax=1, interpolation="nearest")
    middles = np.arange((tiles.shape[1] - 1) / 2, len(sheet), tiles.shape[1] + 1)
    names = names or [str(first + 1) for first in range(0, len(rows), columns)]
    every = math.ceil(len(names) / 10)
    axes.set_yticks(middles[::every], names[::every])
    figure.colorbar(image, label="relative value", ticks=[-1, 0, 1])
    return figure


def tile(tiles: Array, columns: int) -> Array:
    """Lay (n, height, width) out line by line in one 2-D array, with NaN in the gaps."""
    padded = np.pad(tiles, [(0, -len(tiles) % columns), (0, 1), (0, 1)], constant_values=np.nan)
    return np.block([list(line) for line in np.split(padded, len(padded) // columns)])[:-1, :-1]
