"""From stored values to the pixels that the labs learn from."""

import math
from typing import NamedTuple

import numpy as np

from lab_common.arrays import Array
from lab_common.errors import InputError
from lab_common.running.blocks import row_blocks

LARGEST_UNSCALED = 1e30  # Leaves room to add such values up in float32.


class Scaling(NamedTuple):
    """pixel = (stored - offset) / divisor, and after --rescale clipped to [0, 1]."""

    offset: float = 0.0
    divisor: float = 1.0
    rescaled: bool = False

    def apply(self, stored: Array) -> Array:
        if self.rescaled:
            stored = np.clip((stored.astype(np.float64) - self.offset) / self.divisor, 0, 1)
        pixels = stored.astype(np.float32, order="C")
        if self.divisor != 1 and not self.rescaled:
            pixels /= self.divisor
        return pixels

    def __str__(self) -> str:
        if self.rescaled:
            return f"{self.offset:g} to {self.offset + self.divisor:g} mapped to [0, 1]"
        return "values as stored" if self.divisor == 1 else f"divided by {self.divisor:g}"


def choose_scaling(
    stacks: list[Array], rescale: bool, any_range: bool, earlier: Scaling | None
) -> Scaling:
    """`earlier` is the scaling of a model or training set that these images must match."""
    ends = np.array([(stack.min(), stack.max()) for stack in stacks], dtype=np.float64)
    low, high = float(ends.min()), float(ends.max())
    if not math.isfinite(high - low):
        raise InputError("the images hold NaN or infinity")
    if rescale or (any_range and max(-low, high) > LARGEST_UNSCALED):
        if earlier and earlier.rescaled:
            # The same map, unless these values are plainly of another kind.
            start, end = ((x - earlier.offset) / earlier.divisor for x in (low, high))
            if start > -0.25 and end < 1.25 and end - start > 0.25:
                return earlier
        return Scaling(low, high - low or 1.0, rescaled=True)
    if low >= 0 and high <= 1:
        return Scaling()
    if low >= 0 and 128 <= high <= 255 and all(map(_is_whole, stacks)):
        return Scaling(divisor=255.0)
    if any_range:
        return Scaling()
    raise InputError(
        f"the values run from {low:.8g} to {high:.8g}, but binary units need [0, 1] or whole "
        "numbers up to 255: add --rescale to map that range to [0, 1]"
    )


def _is_whole(stack: Array) -> bool:
    blocks = (stack[rows] for rows in row_blocks(len(stack), 1000))
    return stack.dtype.kind != "f" or all((block == np.trunc(block)).all() for block in blocks)
