"""A text table as named arrays: its pixel columns under "data", and each other column by name."""

import csv
import io
import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, BinaryIO

import numpy as np

from lab_common.arrays import Array
from lab_common.errors import InputError
from lab_common.reading.variables import LABEL_NAME, OTHER_NAME

SEPARATORS = ";\t|, "
TRUTH = {"true": 1.0, "false": 0.0}


def read_table(file: BinaryIO, label: str | None) -> dict[str, Array]:
    """`label` is a column to keep apart from the pixels: a name, first or last."""
    table = _Table(file)
    names = table.names
    if label in ("first", "last"):
        named = [i for i, name in enumerate(names) if not OTHER_NAME.fullmatch(name)]
        names[named[0 if label == "first" else -1]] = label
    names = [label if label and name == label.lower() else name for name in names]

    # Pixel columns hold numbers, and mostly share a pattern such as pixel0, pixel1 or 1x1, 1x2.
    patterns = [re.sub(r"\d+", "#", name) for name in names]
    usual, count = Counter(patterns).most_common(1)[0]
    pixels = [
        i
        for i, name in enumerate(names)
        if any(table.is_numeric)
        and (patterns[i] == usual if count > len(names) / 2 else table.is_numeric[i])
        and not (name == label or LABEL_NAME.fullmatch(name) or OTHER_NAME.fullmatch(name))
    ]
    values, others = table.read(sorted(set(range(len(names))) - set(pixels)))
    if count > len(names) / 2:  # A tool may have sorted pixel10 before pixel2.
        pixels.sort(key=lambda i: [int(number) for number in re.findall(r"\d+", names[i])])

    groups = defaultdict(list)  # label_0, label_1... are one array of one-hot labels.
    for i, column in others.items():
        groups[names[i] if patterns.count(patterns[i]) == 1 else patterns[i]].append(column)
    arrays = {name: g[0] if len(g) == 1 else np.column_stack(g) for name, g in groups.items()}
    return arrays | ({"data": values.take(pixels, axis=1)} if pixels else {})


class _Table:
    """The separator, the first row of data and the columns' names, found from the top lines."""

    def __init__(self, file: BinaryIO) -> None:
        encoding = json.detect_encoding(file.read(4))  # It tells UTF-8, -16 and -32 apart.
        self.text, self.line = io.TextIOWrapper(file, encoding, "backslashreplace"), 0
        top = {}
        for line in islice(self._lines(0), 40):
            top[self.line] = line.removeprefix("#")
        if not top or any("\0" in line for line in top.values()):
            raise InputError("it holds no table, nor any other format that the labs read")
        lower = list(top.values())[len(top) // 2 :][:3]
        self.separator = max(
            SEPARATORS, key=lambda mark: sum(len(_numbers(_cells(line, mark))) for line in lower)
        )
        rows = {number: _cells(line, self.separator) for number, line in top.items()}
        typical = max(
            (_cells(line, self.separator) for line in lower), key=lambda r: len(_numbers(r))
        )
        starts = (number for number, row in rows.items() if _is_data(row, typical))
        if (first := next(starts, None)) is None:
            raise InputError("the table has no rows of numbers")
        self.first, width = first, len(rows[first])
        body = [row for number, row in rows.items() if number >= first and len(row) == width]
        self.is_numeric = [bool(_numbers(list(cells))) for cells in zip(*body, strict=True)]

        # Of the lines above the data, the header has the most names; titles and units have few.
        header = max((rows[n] for n in rows if n < first), key=lambda r: len(set(r)), default=[])
        if header and len(header) == width - 1:  # R's row names, or rows that end in a separator.
            header = ["", *header] if rows[first][-1] else [*header, ""]
        if len(header) != width or len(set(header)) <= width / 2:
            numeric = np.flatnonzero(self.is_numeric)
            inside = range(numeric[0], numeric[-1] + 1) if len(numeric) else ()
            header = [
                str(i) if i in inside else rows[first][i] and f"text {i}" for i in range(width)
            ]
        self.names = [name.lower() for name in header]

    def read(self, apart: list[int]) -> tuple[Array, dict[int, Array]]:
        """All the cells as numbers, and the columns `apart`, which may hold words."""
        codes: dict[int, dict[str, int]] = {i: {} for i in apart}
        coders = {i: _coder(codes[i]) for i in apart}
        try:
            values = self._parse(coders)
        except InputError:  # Slower, for True, False and decimal commas.
            numbers = _Numbers()
            slowly = dict.fromkeys(range(len(self.names)), numbers.__getitem__)
            values = self._parse(slowly | coders)
            numbers.refuse_ambiguous_commas()
        return values, {i: self._column(list(codes[i]), values[:, i].astype(int)) for i in apart}

    def _parse(self, converters: dict[Any, Callable[[str], float]]) -> Array:
        lines = (line.strip(" ") for line in self._lines(self.first) if not line.startswith("# "))
        delimiter = self.separator.strip(" ") or None
        try:
            return np.loadtxt(
                lines, float, None, delimiter, converters, ndmin=2, encoding="utf-8", quotechar='"'
            )
        except ValueError as error:
            cause = re.sub(r" at row \d+|; use `usecols`.*| to float64", "", str(error))
            raise InputError(f"line {self.line}: {cause}") from None

    def _column(self, cells: list[str], index: Array) -> Array:
        numbers, words = _numbers(cells), [cell for cell in cells if not _numbers([cell])]
        if len(words) == 1 < len(numbers):  # Such as Total, or n/a.
            raise InputError(f"{words[0]!r} is not a number, as the rest of its column is")
        column: Array = np.array(numbers if len(numbers) == len(cells) else cells)[index]
        return column

    def _lines(self, first: int) -> Iterator[str]:
        """The lines that hold anything, keeping the number of the latest for messages."""
        self.text.seek(0)
        for number, line in enumerate(self.text, start=1):
            if number >= first and line.strip(SEPARATORS + '"`\n\x1a'):
                self.line = number
                yield line.rstrip("\n")


class _Numbers(dict[str, float]):
    """Each distinct cell's value, worked out once."""

    def __missing__(self, cell: str) -> float:
        [self[cell]] = _numbers([cell])
        return self[cell]

    def refuse_ambiguous_commas(self) -> None:
        commas = [cell.strip() for cell in self if "," in cell]
        if commas and all(re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell) for cell in commas):
            raise InputError(f"the comma in {commas[0]} may mark decimals or thousands: remove it")


def _coder(codes: dict[str, int]) -> Callable[[str], float]:
    return lambda cell: codes.setdefault(cell.strip(), len(codes))


def _cells(line: str, separator: str) -> list[str]:
    line = " ".join(line.split()) if separator == " " else line
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator), [])]


def _numbers(cells: list[str]) -> list[float]:
    """The values of those cells that have one."""
    values = []
    for cell in cells:
        try:
            values.append(float(TRUTH.get(cell.strip().lower(), cell.replace(",", "."))))
        except ValueError:
            continue
    return values


def _is_data(row: list[str], typical: list[str]) -> bool:
    """Not a title or a header, which have few numbers, or the 0, 1, 2... that pandas writes."""
    numbers, usual = _numbers(row), len(_numbers(typical))
    if len(numbers) > 3:
        return numbers[0] not in (0, 1) or bool((np.diff(numbers) != 1).any())
    return len(numbers) >= usual / 2 and not (len(row[0]) > 1 and LABEL_NAME.fullmatch(row[0]))
