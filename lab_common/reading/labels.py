"""Labels: what they can be, which array holds them, and a file of them."""

import re
from difflib import SequenceMatcher
from itertools import product
from pathlib import Path

import numpy as np

from lab_common.arrays import Array
from lab_common.errors import InputError
from lab_common.reading.formats import listed, named, read_file
from lab_common.reading.layout import find_shape
from lab_common.reading.tables import LABEL_NAME, MISSING, Table

LABEL_LIKE = re.compile(r"label|target|class|category|digit$|(^|[._])y($|_)", re.IGNORECASE)
PART_OF_THE_SET = re.compile(r"(.*\.)?(split|(sub)?set|usage|fold)", re.IGNORECASE)


def as_labels(array: Array) -> Array | None:
    """A class for each image from words, whole numbers or a one-hot array; otherwise None."""
    if array.dtype.kind in "UO":
        words = array.dtype.kind == "U" and array.ndim == 1 and (np.char.strip(array) != "").all()
        return np.char.strip(array) if words else None
    if array.ndim == 1 and np.isfinite(array).all() and (array == np.trunc(array * 1.0)).all():
        return array.astype(np.int64)
    if array.ndim == 2 and np.count_nonzero(array) in array.shape:
        for one_hot in (array, array.T):
            if np.count_nonzero(one_hot) == len(one_hot) and (one_hot.max(axis=1) == 1).all():
                classes: Array = one_hot.argmax(axis=1)
                return classes
    return None


def labels_in(table: Table, columns: list[int]) -> Array | None:
    """The labels in one column, or in several that are one-hot."""
    if len(columns) != 1:
        return as_labels(table.values[:, columns]) if columns else None
    if (cells := table.words.get(columns[0])) is None:
        return as_labels(table.values[:, columns[0]])
    has_gaps = np.isfinite(table.values[:, columns[0]]).any() and any(map(MISSING.fullmatch, cells))
    return None if has_gaps else as_labels(cells.astype(str))


def never_repeats(column: Array) -> bool:
    return len(set(column.tolist())) == len(column)


def find_labels(arrays: dict[str, Array], images: str) -> str | None:
    """The name of the labels that go with arrays[images], if one array clearly does."""
    targets = named(arrays, "targets")
    if targets and named(arrays, "data") == images:
        return targets
    others = {name: as_labels(array) for name, array in arrays.items() if name != images}
    counts = arrays[images].shape[:1] + arrays[images].shape[-1:]
    fitting = [
        name
        for name, vector in others.items()
        if vector is not None and len(vector) in counts and _could_be_classes(name, vector)
    ]
    if targets in fitting:
        return targets
    if not fitting and all(others[name] is not None or arrays[name].ndim < 2 for name in others):
        # Labels with no other images to belong to: that they do not fit is worth an error.
        return next((name for name in others if LABEL_NAME.fullmatch(name)), None)

    # train_labels, not test_labels, goes with train_data; and y_test with x_test.
    def likeness(name: str) -> tuple[int, bool, bool]:
        shared = SequenceMatcher(None, name, images).find_longest_match().size
        return shared if shared > 2 else 0, bool(LABEL_LIKE.search(name)), "label" in name.lower()

    best = [name for name in fitting if likeness(name) == max(map(likeness, fitting))]
    return best[0] if len(best) == 1 else None


def _could_be_classes(name: str, vector: Array) -> bool:
    """Not an index, a mean image or a mask, nor the part of the set that each sample is in."""
    is_image = vector.dtype.kind != "U" and find_shape(vector[None]) is not None
    is_other = never_repeats(vector) or is_image or PART_OF_THE_SET.fullmatch(name)
    return bool(LABEL_LIKE.search(name) or not is_other)


def read_label_file(path: Path, keys: list[list[str]], count: int | None) -> Array:
    """`keys` are ways to name the samples, such as their files. A column of them sets the order."""
    content = read_file(path, count=count)
    if isinstance(content, Table):
        found, order = _label_columns(content, keys, path)
    else:
        found, order = {name: as_labels(array) for name, array in content.items()}, None
    vectors = {name: vector for name, vector in found.items() if vector is not None}
    choice = [name for name in vectors if len(vectors) == 1 or LABEL_LIKE.search(name)]
    if len(choice) != 1:
        raise InputError(f"--labels {path} must hold one array of labels, not {listed(vectors)}")
    return vectors[choice[0]] if order is None else vectors[choice[0]][order]


def _label_columns(
    table: Table, keys: list[list[str]], path: Path
) -> tuple[dict[str, Array | None], list[int] | None]:
    """The columns that may be labels, and the row of each sample if a column names them."""
    width = table.values.shape[1]
    every = [labels_in(table, [i]) for i in range(width)]
    if width > 1 and (one_hot := labels_in(table, list(range(width)))) is not None:
        return {"labels": one_hot}, None
    names = [""] * (width - len(table.header)) + list(table.header)
    unique = {i: c for i, c in enumerate(every) if width > 1 and c is not None and never_repeats(c)}
    unique = {i: c for i, c in unique.items() if not LABEL_NAME.fullmatch(names[i])}
    found = {names[i] or str(i + 1): every[i] for i in range(width) if i not in unique}
    worded = [i for i in unique if i in table.words]
    lacking: list[list[str]] = []
    for i in worded or unique:
        cells = [str(cell).replace("\\", "/") for cell in unique[i]]
        for written, key in product((cells, [Path(cell).name for cell in cells]), keys):
            rows = {cell: row for row, cell in enumerate(written)}
            if len(rows) == len(cells) and len(set(key)) == len(key):
                if not (absent := [name for name in key if name not in rows]):
                    return found, [rows[name] for name in key]
                if i in worded or (np.diff(unique[i]) < 0).any():  # Not mere row numbers.
                    lacking.append(absent)
    if lacking:
        raise InputError(f"{path} has no row for {min(lacking, key=len)[0]}")
    return found, None
