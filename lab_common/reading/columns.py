"""What each column of a table is: data, the label, or left out for a reason that is told."""

import re
import shlex
from collections import Counter
from collections.abc import Sequence

import numpy as np

from lab_common.arrays import Array, positions_of
from lab_common.errors import InputError
from lab_common.reading.labels import PART_OF_THE_SET, labels_in, never_repeats
from lab_common.reading.layout import Shape, a_few, find_shape, fits, is_large_square
from lab_common.reading.tables import LABEL_NAME, MANY, Table, is_word
from lab_common.settings import DataSettings

WIDER = 10  # A column this many times as large as every other would decide their scale.
CROWDED = 40  # n draws from under n^2 / 40 values all differ with a chance below exp(-20).


class Columns:
    """Every column starts as data, and the rules of docs/data.md take some of them away.

    `shape` is a sample's, if that is known, and `trained` the names of a model's columns.
    """

    def __init__(
        self, table: Table, flags: DataSettings, shape: Shape | None, trained: Sequence[str] | None
    ) -> None:
        self.table, self.wanted, self.shape = table, flags.labels, shape
        self.header = _full_header(table, flags)
        self.names = [name or str(i + 1) for i, name in enumerate(self.header)]
        self.data = list(range(len(self.names)))
        self.label: list[int] = []  # More than one column if it is one-hot.
        self.left_out: dict[str, list[int]] = {}  # By reason.
        self.by_name = bool(trained and any(self.header))
        if trained and self.by_name:  # The model's names replace --keep and --ignore.
            self.kept = positions_of(trained, self.names)
        else:
            self.kept = self._find("--keep", flags.keep)
            self._take(self._find("--ignore", flags.ignore), "as asked")
        self._take([i for i, cells in table.words.items() if not any(cells)], "empty")
        self._take_named_label()
        self._take_indices()
        self._take_end_label()
        self._take_text()
        self._check_cells()
        self._take_what_is_beside_an_image()

    def rows(self) -> Array:
        values = self.table.values
        return values if self.data == list(range(values.shape[1])) else values[:, self.data]

    def listed(self, columns: list[int]) -> str:
        names = ", ".join(self.names[i] for i in columns)
        return f"columns {names}" if len(columns) > 1 else f"column {names}"

    def refuse_a_wide_column(self, rescale: bool) -> None:
        """For training data. --rescale gives a measurement its own scale, but not an identifier."""
        rows = self.rows()
        if rows.shape[1] < 2 or find_shape(rows):
            return
        sizes = np.maximum(rows.max(axis=0).astype(float), -rows.min(axis=0).astype(float))
        second, widest = np.sort(sizes)[-2:]
        i = self.data[sizes.argmax()]
        is_wide = 2 <= widest < np.inf and (second <= 1 or widest > WIDER * second)
        if is_wide and i not in self.kept and not (rescale and labels_in(self.table, [i]) is None):
            self._ask([i], f"reaches {widest:.10g}, which would set the scale of all the rest")

    def _take_named_label(self) -> None:
        if self.wanted is None:
            others = {_pattern(n) for n in self.names if n.lower() != "y"}
            y_stands_out = self.by_name or len(self.names) > 2 * len(others) + 1
            named = [i for i in self._open() if LABEL_NAME.fullmatch(self.names[i])]
            self._take([i for i in named if self.names[i].lower() != "y" or y_stands_out][:1])
        elif self.wanted not in ("first", "last", "none") or self.wanted in self.names:
            self._take(self._find("--labels", self.wanted))

    def _take_indices(self) -> None:
        free = self._ends()
        numeric = [i for i in self.data if i not in self.table.words]
        if not self._is_image(
            {"first": free[1:], "last": free[:-1]}.get(str(self.wanted), numeric)
        ):
            columns = self.table.values.T
            found = [i for i in self._open() if _is_index(columns[i], is_first=i == 0)]
            self._take(found if len(found) <= len(self.data) / 2 else [], "an index")

    def _take_end_label(self) -> None:
        free = self._ends()
        if not self.label and self.wanted in (None, "last") and not any(self.header):
            tail = np.cumsum(self.table.values[:1000, free[:-200:-1]], axis=1, dtype=float)
            for count in np.flatnonzero((tail == 1).all(axis=0)) + 1:
                if not self.label and count > 1 and self._is_image(free[:-count]):
                    self._take(free[-count:])  # One-hot.
        if not self.label and self.wanted in ("first", "last"):
            self._take(free[:1] if self.wanted == "first" else free[-1:])

    def _take_text(self) -> None:
        words, free = self.table.words, set(self._open())
        text = [i for i in words if i in free and _is_text(words[i], self.table.values[:, i])]
        classes = [i for i in text if 1 < len(set(words[i])) < len(words[i]) and all(words[i])]
        classes = [i for i in classes if not PART_OF_THE_SET.fullmatch(self.names[i])]
        if self.wanted is None and not self.label and len(classes) == 1:
            self._take(classes)
        self._take(text, "text")

    def _check_cells(self) -> None:
        needed = self.kept if self.by_name else self.data
        if not needed:
            raise InputError("it has no array or rows of numbers that can be samples")
        if self.table.lines and not (good := np.isfinite(self.table.values)[:, needed]).all():
            row, at = np.argwhere(~good)[0]
            i = needed[at]
            cell = str(self.table.words.get(i, self.table.values[:, i])[row])
            hint = ", or add --header" if row == 0 and is_word(cell) else ""
            raise InputError(
                f"line {self.table.lines[row]}: {cell!r} in {self.listed([i])} is not a number: "
                f"correct it, or name the column with --ignore or --labels{hint}"
            )

    def _take_what_is_beside_an_image(self) -> None:
        """Numbered columns that form an image, or those that a model names, may have others."""
        if any(self.header) and (nameless := [i for i in self._open() if not self.header[i]]):
            if not self.by_name:
                self._ask(nameless, "has no name, though the others do")
            self._take(nameless, "no name")
        family = self.kept if self.by_name else self._numbered()
        others = sorted(set(self._open()) - set(family))
        if self.by_name or (others and self._is_image(family)):
            if self.wanted is None and not self.label and labels_in(self.table, others) is not None:
                self._take(others)
            elif self.by_name or (self.wanted == "none" and len(others) == 1):
                self._take(others, "not part of a sample")
            else:
                self._ask(others, f"must be accounted for, beside an image of {len(family)} pixels")
        if self.by_name or len(family) == len(self.data):
            self.data = family
        if self.wanted is None and not (self.label or self.kept) and len(others) <= 1:
            self._refuse_a_hidden_label()

    def _refuse_a_hidden_label(self) -> None:
        data, values = self.data, self.table.values
        if self._is_image(data) or is_large_square(len(data)):
            return
        has_greys = not self.shape and is_large_square(len(data) - 1) and a_few(values).max() > 1
        for extra in (1, 2, 3):
            if has_greys or self._is_image(data[extra:]):
                raise InputError(
                    f"it has {len(data)} columns, {extra} more than an image: add --labels first "
                    "or --labels last, and --ignore for others (or --labels none, if all are data)"
                )

    def _numbered(self) -> list[int]:
        """The columns whose names differ only in numbers. If a tool sorted them, by number."""
        patterns = [_pattern(self.names[i]) for i in self.data]
        [(usual, _)] = Counter(patterns).most_common(1)
        family = [i for i, pattern in zip(self.data, patterns, strict=True) if pattern == usual]
        if any(self.header) and family == sorted(family, key=self.names.__getitem__):
            family.sort(key=lambda i: [int(n) for n in re.findall(r"\d+", self.names[i])])
        return family

    def _is_image(self, columns: list[int]) -> bool:
        if self.shape or not columns:
            return bool(self.shape and fits(len(columns), self.shape))
        return find_shape(a_few(self.table.values)[:, columns]) is not None

    def _ends(self) -> list[int]:
        """The columns of which --labels first or last takes one: not the names of files."""
        words = self.table.words
        return [i for i in self._open() if i not in words or not never_repeats(words[i])]

    def _open(self) -> list[int]:
        return sorted(set(self.data) - set(self.kept))

    def _take(self, columns: list[int], reason: str | None = None) -> None:
        """Out of the data: for a reason, or else as the label."""
        taken = set(columns) & set(self._open())
        if taken:
            (self.left_out.setdefault(reason, []) if reason else self.label).extend(sorted(taken))
            self.data = [i for i in self.data if i not in taken]

    def _find(self, flag: str, text: str | None) -> list[int]:
        """The columns that a flag lists, by name or by number from 1."""
        known = {str(i + 1): i for i in range(len(self.names))}
        known |= {name.lower(): i for i, name in enumerate(self.names)}
        known |= {name: i for i, name in enumerate(self.names)}
        items = [text] if text in known else [t.strip() for t in (text or "").split(",") if t]
        for item in items:
            if item not in known and item.lower() not in known:
                ends = f"{self.names[0]} to {self.names[-1]}"
                raise InputError(f"{flag} {item} does not exist: the columns are {ends}")
        return [known[item if item in known else item.lower()] for item in items]

    def _ask(self, columns: list[int], why: str) -> None:
        names = shlex.quote(",".join(self.names[i] for i in columns))
        raise InputError(
            f"{self.listed(columns)} {why}: add --ignore {names}, or --labels for a label, "
            f"or --keep {names} for data"
        )


def _full_header(table: Table, flags: DataSettings) -> list[str]:
    """A name or "" for each column. R gives none to a first column of row names."""
    header = [re.sub(r"^Unnamed: ?\d+$", "", name) for name in table.header]
    width = table.values.shape[1]
    if len(header) != width - 1 or not header:
        return (header + [""] * width)[:width]
    if not any(table.words.get(width - 1, ["numbers"])):  # Each row ends in a separator.
        return [*header, ""]
    first = labels_in(table, [0])
    has_row_names = first is not None and never_repeats(first) and flags.labels != "last"
    if has_row_names or flags.labels in ("first", "1") or flags.ignore == "1":
        return ["", *header]
    if not (flags.labels or flags.ignore or flags.keep):
        raise InputError(
            f"the header has {width - 1} names for {width} columns: say which has none, with "
            f"--labels first, --labels last, --ignore 1 or --ignore {width} (or add --no-header)"
        )
    return [*header, ""]


def _is_index(column: Array, is_first: bool) -> bool:
    """Whole numbers that never repeat, where chance does not explain that."""
    if not never_repeats(column[:100]) or not np.isfinite(column).all():
        return False
    values, n = column.astype(np.float64), len(column)
    counts = is_first and n > 2 and values.min() in (0, 1) and np.ptp(values) == n - 1
    rises = n > 2 * MANY and (np.diff(values) > 0).all()
    is_unlikely = counts or rises or n**2 > CROWDED * np.ptp(values)
    return bool(is_unlikely and never_repeats(values) and not (values % 1).any())


def _is_text(cells: Array, values: Array) -> bool:
    return bool(sum(map(is_word, cells)) > np.isfinite(values).sum())


def _pattern(name: str) -> str:
    return re.sub(r"\d+", "#", name)
