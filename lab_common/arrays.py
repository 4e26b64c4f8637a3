"""The array type of every signature. Docstrings give the shapes; samples are always rows."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lab_common.errors import InputError

Array = NDArray[Any]


def as_samples(values: ArrayLike, columns: int | None = None) -> Array:
    """What a Python caller gave, as a finite, real (samples, columns) array."""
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
    if not np.isfinite([samples.min(), samples.max()]).all():
        raise InputError("the samples hold NaN or infinity")
    return samples


def column_sums(x: Array) -> Array:
    """x.sum(axis=0) as a matrix product, which is faster, above all for a few columns."""
    return np.ones(len(x), x.dtype) @ x
