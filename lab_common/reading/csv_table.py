"""A CSV file as pixels and labels: deciding which columns are which."""

import csv
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from lab_common.arrays import Array
from lab_common.errors import InputError
from lab_common.reading.formats import reading

CSV_SUFFIXES = (".csv", ".tsv", ".txt")
LABEL_NAME = re.compile(r"labels?|targets?|class|digit|category|y")
INDEX_NAME = re.compile(r"|unnamed: ?\d+|index|(image|row)?[ _]?id")


def read_csv(path: Path, labels: str | None, pixels: int | None) -> tuple[Array, Array | None]:
    """The pixel columns (rows, columns), and the label column if there is one.

    `labels` is first, last, none or a column's name; `pixels` is an image's size, if known.
    """
    with reading(path, "a CSV file in UTF-8"):
        table = _Table(path)
        label, ignored = _special_columns(table.names, labels)
        width = len(table.names) - len(ignored)
        if width - (label is not None) < 1:
            raise InputError(f"{path} has no columns of pixels")
        if label is None and labels != "none" and _one_too_many(width, pixels):
            raise InputError(
                f"{path} has {width} columns, one more than an image, and no header says which is "
                "the label: add --labels first or --labels last (or none, if all are pixels)"
            )
        values, classes = table.read(label, ignored)
        return values, None if labels == "none" else classes


def read_csv_labels(path: Path) -> Array:
    """A file of labels alone: one column, a label column among others, or one-hot rows."""
    with reading(path, "a CSV file in UTF-8"):
        table = _Table(path)
        label, ignored = _special_columns(table.names, "first" if len(table.names) == 1 else None)
        values, classes = table.read(label, ignored)
        return values.squeeze() if classes is None else classes


class _Table:
    """A file's separator and column names. With no header, each name is its column's number."""

    def __init__(self, path: Path) -> None:
        self.path, self.line = path, 0
        top = list(islice(self._lines(), 2))
        if not top:
            raise InputError(f"{path} is empty")
        self.separator = next((mark for mark in ";\t|, " if mark in top[-1].strip(" ")), ",")
        rows = list(csv.reader(map(self._tidy, top), delimiter=self.separator))
        if len(rows[0]) != len(rows[-1]):
            raise InputError(
                f"{path}, line {self.line}: {len(rows[-1])} cells, but the line before has "
                f"{len(rows[0])}; only one header line may stand above the rows"
            )
        if sum(not cell.strip() for cell in rows[0]) > len(rows[0]) / 2:
            raise InputError(f"{path}: the first line is mostly empty; if it is a title, delete it")
        self.has_header = _is_header(rows[0])
        if self.has_header and len(rows) == 1:
            raise InputError(f"{path} has a header and no rows")
        self.names = [
            cell.strip().lower() if self.has_header or not cell.strip() else str(column)
            for column, cell in enumerate(rows[0])
        ]
        if not self.has_header and "" in self.names[:-1]:
            raise InputError(f"{path}: a cell of the first row is empty")

    def read(self, label: int | None, ignored: list[int]) -> tuple[Array, Array | None]:
        """The numbers in the other columns, and the label column, which may hold words."""
        codes: dict[str, int] = {}
        converters: dict[int | str, Callable[[str], int]] = dict.fromkeys(ignored, lambda _: 0)
        if label is not None:
            converters[label] = lambda cell: codes.setdefault(cell.strip(), len(codes))
        try:
            values = np.loadtxt(
                map(self._tidy, islice(self._lines(), int(self.has_header), None)),
                delimiter=self.separator,
                converters=converters,
                comments=None,
                quotechar='"',
                encoding="utf-8",
                ndmin=2,
            )
        except UnicodeError:
            raise
        except ValueError as error:
            cause = re.sub(r" at row \d+|; use `usecols`.*| to float64", "", str(error))
            raise InputError(f"{self.path}, line {self.line}: {cause}") from None
        classes = (
            None if label is None else self._classes(list(codes))[values[:, label].astype(int)]
        )
        columns = [i for i in range(len(self.names)) if i != label and i not in ignored]
        return values.take(_in_numbered_order(columns, self.names), axis=1), classes

    def _classes(self, cells: list[str]) -> Array:
        words = [cell for cell in cells if not _is_number(cell)]
        if "" in cells or 0 < len(words) < len(cells):
            raise InputError(f"{self.path}: among the labels, {min(words)!r} is not a number")
        return np.array(cells) if words else np.array(cells, dtype=float)

    def _lines(self) -> Iterator[str]:
        """The lines that hold anything, keeping the number of the latest for messages."""
        with self.path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(file, start=1):
                if line.strip(';\t|, "\n'):
                    self.line = number
                    yield line.rstrip("\n")

    def _tidy(self, line: str) -> str:
        if self.separator == " ":
            line = " ".join(line.split())
        return line if self.separator == "," else line.replace(",", ".")  # A decimal comma.


def _is_number(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return True


def _is_header(cells: list[str]) -> bool:
    """Mostly words, or the column numbers 0, 1, 2... that pandas writes."""
    numbers = [float(cell) for cell in cells if _is_number(cell)]
    counts_up = len(numbers) > 3 and numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())
    return counts_up or len(numbers) < len(cells) / 2


def _special_columns(names: list[str], labels: str | None) -> tuple[int | None, list[int]]:
    """The label column, and the other columns that hold no pixels.

    Pixel columns share a pattern, such as pixel0, pixel1... or 1x1, 1x2...; the rest stand out.
    """
    patterns = [re.sub(r"\d+", "#", name) for name in names]
    usual, count = Counter(patterns).most_common(1)[0]
    odd = [i for i, p in enumerate(patterns) if p != usual] if count > len(names) / 2 else []
    index = [i for i, name in enumerate(names) if INDEX_NAME.fullmatch(name)]
    named = [i for i, name in enumerate(names) if LABEL_NAME.fullmatch(name)]
    others = [i for i in range(len(names)) if i not in index]

    if labels in ("first", "last"):
        found = others[:1] if labels == "first" else others[-1:]
    elif labels in (None, "none"):
        found = named or [i for i in odd if i not in index]
    elif not (found := [i for i, name in enumerate(names) if name == str(labels).lower()]):
        raise InputError(f"--labels {labels} is neither a file nor a column of the CSV")
    if len(found) > 1 and labels is None:
        choices = ", ".join(names[i] for i in found[:10])
        raise InputError(f"several columns could hold the labels ({choices}): choose with --labels")
    label = found[0] if found else None
    return label, sorted({*odd, *index, *named} - set(found[:1]))


def _in_numbered_order(columns: list[int], names: list[str]) -> list[int]:
    """pixel2 comes before pixel10, even after a tool has sorted the columns alphabetically."""
    numbers = {i: re.findall(r"\d+", names[i]) for i in columns}
    prefixes = {re.sub(r"\d+", "", names[i]) for i in columns}
    if len(prefixes) > 1 or any(len(found) != 1 for found in numbers.values()):
        return columns
    return sorted(columns, key=lambda i: int(numbers[i][0]))


def _one_too_many(width: int, pixels: int | None) -> bool:
    return width - 1 == (pixels or math.isqrt(width - 1) ** 2)
