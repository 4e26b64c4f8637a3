"""The speed trick behind cd_k: a sum over images is a sum over blocks of them."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np

from lab_common.arrays import Array
from lab_common.running.blocks import row_blocks, sum_blocks, with_streams
from lab_rbm.model import RBM

CD = Callable[[RBM, Array, int, np.random.Generator], tuple[RBM, float]]


def summed_over_blocks(cd_k: CD) -> CD:
    """The same sums, from blocks that fit in a core's cache, on all cores at once."""

    @wraps(cd_k)
    def summed(rbm: RBM, data: Array, k: int, rng: np.random.Generator) -> tuple[RBM, float]:
        def work(block: tuple[slice, np.random.Generator]) -> tuple[Any, ...]:
            delta, error = cd_k(rbm, data[block[0]], k, block[1])
            return *delta, error

        blocks = row_blocks(len(data), min(420, max(100, len(data) - 1)))
        *delta, error = sum_blocks(work, with_streams(blocks, rng))
        return RBM(*delta), error

    return summed
