"""From text to a table: its separator, its header and its cells."""

import csv
import io
import json
import math
import re
from collections.abc import Sequence
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from lab_common.arrays import Array
from lab_common.errors import InputError

SEPARATORS = ";\t|, "
TOP = 60  # The separator and the header are found from this many lines.
MANY = 8  # So many numbers do not rise from left to right by chance.
LABEL_NAME = re.compile(r"labels?|targets?|class|digit|category|y", re.IGNORECASE)
TRUTH = {"true": "1", "false": "0"}
MISSING = re.compile(r"|n/?a|nan|<na>|null|[-?.]|#.*[!?]|#n/a", re.IGNORECASE)
TOTAL = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)


class Table(NamedTuple):
    values: Array  # (rows, columns), with NaN where a cell is no number
    words: dict[int, Array]  # The cells of each column that holds more than numbers.
    header: Sequence[str] = ()  # It may be one name short.
    lines: Sequence[int] = ()  # Each row's line in the file.


def read_table(file: BinaryIO, has_header: bool | None, count: int | None) -> Table:
    """`has_header` is what --header says, and `count` the number of rows that are expected."""
    encoding = json.detect_encoding(file.read(4))  # It tells UTF-8, -16 and -32 apart.
    file.seek(0)
    text = enumerate(io.TextIOWrapper(file, encoding, "backslashreplace"), start=1)
    lines = [(n, line.strip(" \n")) for n, line in text if line.strip(SEPARATORS + '"`\n\x1a')]
    top = [line.removeprefix("#") for _, line in lines[:TOP]]
    if not top or "\0" in "".join(top):
        raise InputError("it holds no table, nor any other format that the labs read")

    def merit(separator: str) -> tuple[int, bool]:
        rows = [_cells(line, separator) for line in top[len(top) // 2 :][:5]]
        return sum(map(_count_numbers, rows)), min(map(len, rows)) > 1

    separator = max(SEPARATORS, key=merit)
    rows = [_cells(line, separator) for line in top]
    header, first = _choose_header(lines, rows, separator, has_header, count)
    body = {n: line for n, line in lines[first:] if not line.startswith("# ")}
    if not body:
        raise InputError("the table has no rows of numbers")

    worded = {i for row in rows[first:] for i in np.flatnonzero(np.isnan(_numbers(row))).tolist()}
    try:
        values, words = _parse(body, separator, worded)
    except InputError:  # Slower, for True, False, decimal commas and words further down.
        values, words = _parse(body, separator, set(range(len(rows[first]))))
    _refuse_totals(table := Table(values, words, header, list(body)))
    return _unpacked(table)


def _choose_header(
    lines: list[tuple[int, str]],
    rows: list[list[str]],
    separator: str,
    has_header: bool | None,
    count: int | None,
) -> tuple[list[str], int]:
    """The columns' names, if any, and the index of the first sample. `rows` are the top lines."""
    header, first = _find_header(rows)
    is_comment = lines[first][1].startswith("# ") and any(map(is_word, rows[first]))
    if is_comment and first + 1 < len(rows):  # It only has a number in it.
        first += 1
    if has_header is False:
        return [], first

    # Between spaces, the words of a title can pass for names. One stands apart, or is a comment.
    (above, title), (number, _) = lines[max(first - 1, 0)], lines[first]
    may_be_a_title = separator == " " and (number > above + 1 or title.startswith("#"))
    if header and not may_be_a_title:
        return header, first

    holds_names = _is_header(rows[first:], len(lines) - first, count)
    if holds_names is None and not has_header:
        raise InputError(
            f"the first row ({', '.join(rows[first][:4])}) may be the columns' names or a sample: "
            "add --header or --no-header"
        )
    if holds_names is not False or (has_header and not header):
        return rows[first], first + 1
    return header, first


def _find_header(rows: list[list[str]]) -> tuple[list[str], int]:
    """Any header of words, and the first row below it and below any titles and units."""
    typical = max(rows[len(rows) // 2 :], key=_count_numbers)
    first = next(i for i, r in enumerate(rows) if _count_numbers(r) >= _count_numbers(typical) / 2)
    while first and _count_numbers(row := rows[first - 1]):  # A row with gaps is still a row.
        above_numbers = [c for c, t in zip(row, typical, strict=False) if not is_word(t)]
        if any(map(is_word, above_numbers)) or (len(row) != len(typical) and is_word(row[0])):
            break
        first -= 1
    width = len(typical)
    fitting = [r[:width] for r in rows[:first] if len(r) >= width - 1 and not any(r[width:])]
    header = max(reversed(fitting), key=lambda row: len(set(row)), default=[])
    return header if len(set(header) - {""}) >= max(width / 2, 1) else [], first


def _is_header(rows: list[list[str]], length: int, count: int | None) -> bool | None:
    """Whether a first row that is like the others holds names, such as 0, 1, 2. None if unsure."""
    first, width = _numbers(rows[0]), len(rows[0])
    numbers = first[is_number := np.isfinite(first)]
    counts = len(numbers) > 0 and np.array_equal(numbers, range(len(numbers)))
    if count is not None:  # A file of labels.
        is_new = not len(numbers) and rows[0] not in rows[1:]
        return length == count + 1 and (counts or is_new)
    below = np.array([_numbers(row[-width:]) for row in rows[1:] if len(row) >= width], ndmin=2)
    if not below.size or not np.isfinite(rest := below[:, is_number]).any():
        return False

    steps = np.diff(numbers)
    rises = len(steps) > 0 and (steps > 0).all()
    if len(steps) > 1 and np.mean((np.diff(rest) > 0).all(axis=1)) > 0.9:
        rises = False  # So do the samples.
    even = rises and (counts or len(steps) > 1) and np.allclose(steps, steps[0])
    far_out = (numbers > 2 * np.nanmax(rest) - np.nanmin(rest)) & (len(rest) >= MANY)
    stands_out = (
        far_out.any()
        or ((numbers > np.nanmax(rest)).all() and len(rest) >= MANY)
        or np.isfinite(below[:, ~is_number]).any()
        or any(map(LABEL_NAME.fullmatch, rows[0]))
        or (all(map(str.isalnum, filter(None, rows[0]))) and np.mean(rest % 1 > 0) > 0.9)
    )
    if even and (stands_out or len(numbers) >= MANY):
        return True
    if even or (rises and (stands_out or len(numbers) >= MANY)) or far_out.mean() > 0.5:
        return None
    return False


def _parse(
    lines: dict[int, str], separator: str, coded: set[int]
) -> tuple[Array, dict[int, Array]]:
    """A table's values and words. NumPy reads numbers; each other cell is read once, by a code."""
    codes: dict[str, int] = {}
    coders: Any = dict.fromkeys(coded, lambda cell: codes.setdefault(cell.strip(), len(codes)))
    unread = iter(lines.values())
    try:
        values = np.loadtxt(
            unread,
            comments=None,
            delimiter=separator.strip(" ") or None,
            converters=coders,
            quotechar='"',
            ndmin=2,
            encoding="utf-8",
        )
    except ValueError as error:
        line = list(lines)[-1 - len(list(unread))]
        cause = re.sub(r" at row \d+|; use `usecols`.*| to float64", "", str(error))
        raise InputError(f"line {line}: {cause}") from None

    cells, numbers, words = np.array(list(codes), object), _numbers(list(codes)), {}
    commas = [cell for cell in cells[np.isfinite(numbers)] if "," in cell]
    if commas and all(re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell) for cell in commas):
        raise InputError(f"the comma in {commas[0]} may mark decimals or thousands: remove it")
    for i in sorted(coded):
        code = values[:, i].astype(int)
        values[:, i] = numbers[code]
        if np.isnan(values[:, i]).any():
            words[i] = cells[code]
    return values, words


def _refuse_totals(table: Table) -> None:
    above, last = table.values[:-1], table.values[-1]
    named = any(TOTAL.fullmatch(c[-1]) and c[-1] not in c[:-1] for c in table.words.values())
    adds_up = np.isclose(above.sum(axis=0), last) & (np.count_nonzero(above, axis=0) > 2)
    if named or adds_up.mean() > 0.5:
        raise InputError(f"line {table.lines[-1]} holds totals, not a sample: remove it")


def _unpacked(table: Table) -> Table:
    """A column whose cells each hold a whole image becomes a column for each pixel."""
    at = next((i for i, cells in table.words.items() if _packed(cells[0])), None)
    if at is None:
        return table
    pixels, _ = _parse(dict(zip(table.lines, table.words[at], strict=True)), " ", set())
    count, header = pixels.shape[1], list(table.header)
    header[at : at + 1] = [f"{name}{i}" for name in header[at : at + 1] for i in range(count)]
    words = {i + count - 1 if i > at else i: c for i, c in table.words.items() if i != at}
    values = np.hstack([table.values[:, :at], pixels, table.values[:, at + 1 :]])
    return Table(values, words, header, table.lines)


def is_word(cell: str) -> bool:
    return math.isnan(_number(cell)) and not MISSING.fullmatch(cell)


def _cells(line: str, separator: str) -> list[str]:
    line = " ".join(line.split()) if separator == " " else line
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator), [])]


def _number(cell: str) -> float:
    try:
        return math.nan if "_" in cell else float(TRUTH.get(cell.lower(), cell.replace(",", ".")))
    except ValueError:
        return math.nan


def _numbers(cells: list[str]) -> Array:
    return np.array([_number(cell) for cell in cells])


def _packed(cell: str) -> int:
    """How many numbers a cell holds, if it is a list of them with spaces between."""
    parts = cell.split()
    return len(parts) if len(parts) > 3 and not any(map(is_word, parts)) else 0


def _count_numbers(row: list[str]) -> int:
    packed = [count for count in map(_packed, row) if count]
    return int(np.isfinite(_numbers(row)).sum()) + (packed[0] if len(packed) == 1 < len(row) else 0)
