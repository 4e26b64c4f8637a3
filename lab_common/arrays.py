"""The array type of every signature. Docstrings give the shapes; samples are always rows."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lab_common.blocks import all_cores, map_blocks, row_blocks
from lab_common.errors import InputError

Array = NDArray[Any]


def as_samples(values: ArrayLike, columns: int | None = None, finite: bool = True) -> Array:
    """What a Python caller gave, as a real (samples, columns) array."""
    samples = np.asarray(values.toarray() if hasattr(values, "toarray") else values)  # If sparse.
    if samples.dtype == object:  # As from a DataFrame whose columns differ in type.
        with suppress(TypeError, ValueError):
            samples = samples.astype(np.float64)
    if samples.ndim != 2 or samples.size == 0 or samples.dtype.kind not in "buif":
        raise InputError(
            f"expected real numbers with one sample per row, not {samples.dtype} {samples.shape}"
        )
    if columns not in (None, samples.shape[1]):
        raise InputError(f"the model takes {columns} columns, not {samples.shape[1]}")
    if finite and not np.isfinite(value_range(samples)).all():
        raise InputError("the samples hold NaN or infinity")
    return samples


def value_range(x: Array) -> tuple[float, float]:
    """The least and the greatest value, from one trip through memory on all cores."""
    blocks = row_blocks(len(x), x[0].size)
    with all_cores(len(blocks) > 8):
        ends = np.array(map_blocks(lambda rows: (x[rows].min(), x[rows].max()), blocks), float)
    return float(ends.min()), float(ends.max())


def column_means(x: Array) -> Array:
    """x.mean(axis=0) in float64, from float32 products that are short enough to be accurate."""
    parts = (x[first : first + 500] for first in range(0, len(x), 500))
    sums = [np.ones(len(part), x.dtype) @ part for part in parts]
    return np.asarray(np.sum(sums, axis=0, dtype=np.float64) / len(x))
