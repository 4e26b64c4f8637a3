"""Checking the arrays that come in through the Python functions."""

import numpy as np
from numpy.typing import ArrayLike

from lab_common.arrays import Array
from lab_common.errors import InputError


def as_samples(values: ArrayLike, columns: int | None = None) -> Array:
    """A finite, real (samples, columns) array, not copied."""
    samples = np.asarray(values)
    if samples.ndim != 2 or samples.size == 0 or samples.dtype.kind not in "buif":
        raise InputError(
            f"expected real numbers with one sample per row, not {samples.dtype} {samples.shape}"
        )
    if columns not in (None, samples.shape[1]):
        raise InputError(f"the model takes {columns} columns, not {samples.shape[1]}")
    if not np.isfinite([samples.min(), samples.max()]).all():
        raise InputError("the samples hold NaN or infinity")
    return samples
