"""Which of a file's arrays holds the images, and which the labels."""

import re
from difflib import SequenceMatcher

import numpy as np

from lab_common.arrays import Array
from lab_common.errors import InputError
from lab_common.reading.layout import MNIST_PIXELS, size_text

LABEL_LIKE = re.compile(r"label|target|(^|[._])y($|_)", re.IGNORECASE)


def find_images(arrays: dict[str, Array], variable: str | None) -> str:
    """The name of the array of images."""
    if variable is not None:
        if variable not in arrays:
            raise InputError(f"there is no numeric variable {variable}, only {_listed(arrays)}")
        return variable
    if course_name := _named(arrays, "data"):
        return course_name
    candidates = {name: a for name, a in arrays.items() if a.ndim > 1 and as_labels(a) is None}
    if not candidates:
        raise InputError(f"no array can be the images; the numeric ones are: {_listed(arrays)}")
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
    counts = (arrays[images].shape[0], arrays[images].shape[-1])
    fitting = [
        name
        for name, vector in vectors.items()
        if len(vector) in counts and (LABEL_LIKE.search(name) or _could_be_classes(vector))
    ]
    if targets in fitting:
        return targets
    if not fitting and all(others[name] is not None or arrays[name].ndim < 2 for name in others):
        # Labels with no other images to belong to: their wrong length is worth an error.
        return next((name for name in vectors if LABEL_LIKE.search(name)), None)

    # train_labels, not test_labels, goes with train_data; and y_test with x_test.
    def likeness(name: str) -> tuple[int, bool]:
        shared = SequenceMatcher(None, name, images).find_longest_match().size
        return shared if shared > 2 else 0, bool(LABEL_LIKE.search(name))

    best = [name for name in fitting if likeness(name) == max(map(likeness, fitting))]
    return best[0] if len(best) == 1 else None


def as_labels(array: Array) -> Array | None:
    """A class for each image from a vector of whole numbers or a one-hot array; otherwise None."""
    if array.dtype.kind == "U":
        return array
    if array.ndim == 1 and np.isfinite(array).all() and (array == np.trunc(array * 1.0)).all():
        return array.astype(np.int64)
    if array.ndim == 2 and np.count_nonzero(array) in array.shape:
        for one_hot in (array, array.T):
            if np.count_nonzero(one_hot) == len(one_hot) and (one_hot.max(axis=1) == 1).all():
                classes: Array = one_hot.argmax(axis=1)
                return classes
    return None


def _could_be_classes(vector: Array) -> bool:
    """Not an index, in which nothing repeats, nor a mean digit or a mask."""
    return len(np.unique(vector)) < len(vector) != MNIST_PIXELS


def _named(arrays: dict[str, Array], name: str) -> str | None:
    """`name` itself, or the only struct field of that name."""
    matches = [name] if name in arrays else [n for n in arrays if n.endswith(f".{name}")]
    return matches[0] if len(matches) == 1 else None


def _listed(arrays: dict[str, Array]) -> str:
    return ", ".join(f"{name} ({size_text(a.shape)})" for name, a in arrays.items()) or "none"
