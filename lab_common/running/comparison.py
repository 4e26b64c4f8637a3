"""A comparison's results, as a Markdown table and as a chart."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from matplotlib.figure import Figure

from lab_common.running.console import progress, say
from lab_common.running.figures import new_figure
from lab_common.running.run_folder import Run

Rows = Sequence[Mapping[str, Any]]
Columns = dict[str, tuple[str, str]]  # For each key of the rows, its heading and its format.


def tabulate(run: Run, rows: Iterable[Mapping[str, Any]], count: int, columns: Columns) -> Rows:
    """Run the `count` experiments behind `rows`, save each as it ends, and print the table."""
    table = []
    with run.until_interrupted(), progress(count, "experiment") as advance:
        for row in rows:
            table.append(row)
            run.save_text("table.md", markdown_table(table, columns))
            run.save_results(experiments=table)
            advance(row["name"])
    if not table:
        raise KeyboardInterrupt
    say(markdown_table(table, columns))
    return table


def markdown_table(rows: Rows, columns: Columns) -> str:
    """Padded, so that it also reads well in a terminal."""
    lines = [[heading for heading, _ in columns.values()]]
    lines += [[format(row[key], spec) for key, (_, spec) in columns.items()] for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "".join(f"| {' | '.join(map(str.ljust, line, widths))} |\n" for line in lines)


def plot_table(rows: Rows, columns: Columns, keys: Sequence[str], title: str) -> Figure:
    """A panel for each of `keys`, with a labelled dot for each row, coloured by its "group"."""
    figure = new_figure(3 + 2.7 * len(keys), 1.3 + 0.3 * len(rows), title)
    groups = list(dict.fromkeys(row["group"] for row in rows))
    colours = [f"C{groups.index(row['group'])}" for row in rows]
    for axes, key in zip(figure.subplots(1, len(keys), sharey=True), keys, strict=True):
        heading, spec = columns[key]
        values = [row[key] for row in rows]
        axes.scatter(values, range(len(rows)), color=colours, zorder=2)
        for y, value in enumerate(values):
            axes.text(value, y, f"  {value:{spec}}", va="center", size=8)
        low, high = axes.get_xlim()
        axes.set(xlabel=heading, xlim=(low, high + (high - low) / 4), ylim=(len(rows), -1))
        axes.set_yticks(range(len(rows)), [row["name"] for row in rows])
        axes.grid(alpha=0.3)
    return figure
