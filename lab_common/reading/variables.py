"""Which of a file's arrays holds the images, and which the labels."""

import re
from difflib import SequenceMatcher

import numpy as np

from lab_common.arrays import Array
from lab_common.errors import InputError
from lab_common.reading.layout import find_shape, is_square, size_text

LABEL_NAME = re.compile(r"labels?|targets?|class|digit|category|y")
LABEL_LIKE = re.compile(r"label|target|class|category|digit$|(^|[._])y($|_)", re.IGNORECASE)
OTHER_NAME = re.compile(
    r"|unnamed: ?\d+|index|split|(sub)?set|usage|fold"
    r"|(\w*[ _]|image|row)?(id|(file|path)[ _]?(name|path)?)"
)


def find_images(arrays: dict[str, Array], variable: str | None) -> str:
    """The name of the array of images."""
    if variable is not None:
        if variable not in arrays:
            raise InputError(f"there is no numeric variable {variable}, only {_listed(arrays)}")
        return variable
    if course_name := _named(arrays, "data"):
        return course_name
    numeric = {name: a for name, a in arrays.items() if a.dtype.kind != "U" and a.ndim}
    candidates = {
        n: a
        for n, a in numeric.items()
        if (a.ndim > 1 or a.dtype == object) and as_labels(a) is None
    } or {n: a for n, a in numeric.items() if not LABEL_LIKE.search(n)}
    if not candidates:
        raise InputError(
            f"it has no array or rows of numbers that can be images, only {_listed(arrays)}"
        )
    if len(candidates) > 1:
        raise InputError(f"choose the images with --variable: {_listed(candidates)}")
    return next(iter(candidates))


def find_labels(arrays: dict[str, Array], images: str, variable: str | None) -> str | None:
    """The name of the labels that go with arrays[images], if one array clearly does."""
    if variable is not None:
        if variable not in arrays:
            raise InputError(f"--labels {variable} is neither a file nor one of {_listed(arrays)}")
        return variable
    targets = _named(arrays, "targets")
    if targets and _named(arrays, "data") == images:
        return targets

    others = {name: as_labels(array) for name, array in arrays.items() if name != images}
    vectors = {name: vector for name, vector in others.items() if vector is not None}
    rows, columns = arrays[images].shape[0], arrays[images].shape[-1]
    fitting = [
        name
        for name, vector in vectors.items()
        if len(vector) in (rows, columns)
        and (
            LABEL_LIKE.search(name)
            or (_could_be_classes(vector) and not OTHER_NAME.fullmatch(name))
        )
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


def split_off_labels(
    rows: Array, end: str | None, pixels: int | None
) -> tuple[Array, Array | None]:
    """The images and any labels that share their rows: one column at an `end`, or one-hot last."""

    def are_images(part: Array) -> bool:
        if pixels:
            return bool(part.shape[1] == pixels)
        return (is_square(part.shape[1]) and bool(part.max() > 1)) or find_shape(part) is not None

    if end == "first":
        return rows[:, 1:], rows[:, 0]
    tail = rows[:1000, :-200:-1]
    one_hot = ((tail != 0).cumsum(axis=1) == 1) & (tail.cumsum(axis=1, dtype=float) == 1)
    for count in np.flatnonzero(one_hot.all(axis=0)) + 1:
        if 1 < count < rows.shape[1] and are_images(rows[:, :-count]):
            return rows[:, :-count], rows[:, -count:]
    if end == "last":
        return rows[:, :-1], rows[:, -1]
    if (
        min(rows.shape) > 1
        and are_images(rows[:, 1:])
        and not (are_images(rows) or are_images(rows.T))
    ):
        raise InputError(
            f"it has {rows.shape[1]} columns, one more than an image, and no header says which is "
            "the label: add --labels first or --labels last (or none, if all are pixels)"
        )
    return rows, None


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


def _could_be_classes(vector: Array) -> bool:
    """Not an index, in which nothing repeats, nor a mean image or a mask."""
    is_image = vector.dtype.kind != "U" and find_shape(vector[None]) is not None
    return len(np.unique(vector)) < len(vector) and not is_image


def _named(arrays: dict[str, Array], name: str) -> str | None:
    """`name` itself, or the only struct field of that name."""
    matches = [name] if name in arrays else [n for n in arrays if n.endswith(f".{name}")]
    return matches[0] if len(matches) == 1 else None


def _listed(arrays: dict[str, Array]) -> str:
    return ", ".join(f"{name} ({size_text(a.shape)})" for name, a in arrays.items()) or "none"
