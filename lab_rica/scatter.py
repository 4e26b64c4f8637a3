"""The scatter matrix, sum x x', and the speed trick of computing it once for a whole fit."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from lab_common.arrays import Array
from lab_common.running.blocks import all_cores, row_blocks, sum_blocks

_remembered: dict[int, Array] = {}


def scatter_matrix(X: Array) -> Array:
    """X' X, (pixels, pixels), in float64, which its small eigenvalues need."""

    def block(rows: slice) -> tuple[Array]:
        x = X[rows].astype(np.float64)
        return (x.T @ x,)

    if (scatter := _remembered.get(id(X))) is not None:
        return scatter
    blocks = row_blocks(len(X), max(1000, 100_000 // X.shape[1]))
    with all_cores():
        return np.asarray(sum_blocks(block, blocks)[0])


@contextmanager
def scatter_remembered(X: Array) -> Iterator[None]:
    """Inside this context X must not change, and scatter_matrix(X) costs nothing."""
    _remembered[id(X)] = scatter_matrix(X)
    try:
        yield
    finally:
        _remembered.pop(id(X), None)
