"""The lab's figures for either kind of model, and those of the experiments."""

import math

import numpy as np
from matplotlib.figure import Figure

from lab_common.arrays import Array
from lab_common.running.figures import new_figure, plot_vectors
from lab_rica import output
from lab_rica.workbench.models.trained import FilterBank, Model, unit_rows

EXAMPLES = 12
FAINTEST_BANK = 0.1  # A bank whose weights have all shrunk below this is drawn pale.


def model_figures(model: Model, samples: Array, costs: Array) -> dict[str, Figure]:
    if isinstance(model, FilterBank):  # Its samples have already lost any DC.
        return output.figures(model.rica, samples, costs, model.reconstruction_scale)

    # An unmixing acts on principal components, so all is turned back to the samples' columns.
    before = samples[:EXAMPLES]
    x = model.whiten(before)
    after = x @ unit_rows(model.unwhiten(np.eye(x.shape[1])))
    rebuilt = model.reconstruction_scale * x @ model.W.T @ model.W
    original, rebuilt = output.scaled(model.unwhiten(x), model.unwhiten(rebuilt))

    def plot(title: str, **rows: Array) -> Figure:
        if model.shape[0] == 1:
            return plot_vectors(rows, title, signed=True)
        tiles = np.vstack(list(rows.values()))
        if len(rows) > 1:
            return output.plot_tiles(tiles, len(x), title, list(rows), model.shape[0])
        return output.plot_tiles(
            tiles, max(10, math.isqrt(len(tiles))), title, height=model.shape[0]
        )

    return {
        "patches": plot(
            "Samples before and after whitening",
            before=output.scaled(before)[0],
            after=output.scaled(after)[0],
        ),
        "cost": output.plot_cost(costs),
        "filters": plot("Filters on the centred samples", filter=output.scaled(model.unmixing)[0]),
        "bases": plot(
            "Features among the samples", feature=output.scaled(model.unwhiten(model.W))[0]
        ),
        "reconstructions": plot("Reconstructions", centred=original, rebuilt=rebuilt),
    }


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
        side = math.isqrt(W.shape[1])
        tiles = W[:shown].reshape(-1, side, side) / max(np.abs(W[:shown]).max(), FAINTEST_BANK)
        image = axes.imshow(
            output.tile(tiles, 5), output.SIGNED, vmin=-1, vmax=1, interpolation="nearest"
        )
        axes.set(xticks=[], yticks=[])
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
