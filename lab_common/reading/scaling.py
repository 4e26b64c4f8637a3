"""From stored values to pixels. The training data decides how, and all later data must agree."""

import math
from typing import NamedTuple

import numpy as np

from lab_common.arrays import Array, value_range
from lab_common.blocks import row_blocks
from lab_common.errors import InputError

UNITS = (1.0, 255.0, 65535.0)  # White, in fractions, bytes and 16 bits.
FAINTEST = 1 / 15  # Of the training data's range. Anything fainter is in some other unit.
# Columns share a scale if, of those that vary,
WIDE_COLUMNS = 0.25  # at least this share span half of the whole range,
FAINT_COLUMNS = 0.15  # and at most this share, like the edge of an image, span under a tenth.


class Scaling(NamedTuple):
    """pixel = (stored - offset) / divisor, and after --rescale clipped to [0, 1].

    If `rescaled`, the offset and the divisor may each be a row, with one value for each pixel.
    """

    offset: float | Array = 0.0
    divisor: float | Array = 1.0
    rescaled: bool = False
    seen: tuple[float, float] | None = None  # The darkest and the brightest pixel in training.

    def apply(self, stored: Array) -> Array:
        if self.rescaled:
            rows = stored.reshape(len(stored), -1).astype(np.float64)
            pixels: Array = np.clip((rows - self.offset) / self.divisor, 0, 1)
            return pixels.astype(np.float32, order="C").reshape(stored.shape)
        pixels = stored.astype(np.float32, order="C")
        if self.divisor != 1:
            pixels /= self.divisor
        return pixels

    def to_unit_range(self, stored: Array) -> Array:
        """`apply`, with whatever lies beyond [0, 1] clipped."""
        return np.clip(self.apply(stored), 0, 1)

    def stored_range(self) -> tuple[float, float]:
        """The least and the greatest value of the training data, as it was stored."""
        dark, bright = (self.offset + self.divisor * pixel for pixel in self.seen or (0, 1))
        return float(np.min(dark)), float(np.max(bright))

    def __str__(self) -> str:
        if np.ndim(self.offset) or np.ndim(self.divisor):
            return "each column mapped to [0, 1]"
        if self.rescaled:
            return f"{self.offset:g} to {self.offset + self.divisor:g} mapped to [0, 1]"
        return "values as stored" if self.divisor == 1 else f"divided by {self.divisor:g}"


def choose_scaling(
    stacks: list[Array], white: float | None, rescale: bool, any_range: bool
) -> Scaling:
    """For training data. A picture file states its `white`; an array's type says nothing."""
    low, high = _ends(stacks)
    if rescale or (any_range and high > low and not 1e-15 < max(-low, high) < 1e15):  # For float32.
        return Scaling(low, high - low or 1.0, True, (0.0, 1.0))
    if not white and low >= 0 and 128 <= high <= 255 and all(map(_is_whole, stacks)):
        white = 255.0
    if not (white or any_range or 0 <= low <= high <= 1):
        raise InputError(
            f"the values run from {low:.8g} to {high:.8g}, but binary units need [0, 1] or whole "
            "numbers up to 255: add --rescale to map that range to [0, 1]"
        )
    divisor = white or 1.0
    return Scaling(divisor=divisor, seen=(low / divisor, high / divisor))


def scaling_to_unit_range(rows: Array) -> Scaling:
    """For training rows in any units: one map if the columns share a scale, as the pixels of images
    do, and otherwise one for each column, because one for all would flatten most of them.
    """
    low, high = value_range(rows)
    if low >= 0 and high <= 1:
        return Scaling()
    lows = rows.min(axis=0).astype(np.float64)
    spans = rows.max(axis=0) - lows
    if spans.any():
        shares = spans[spans > 0] / (high - low)
        if np.mean(shares > 1 / 2) < WIDE_COLUMNS or np.mean(shares < 1 / 10) > FAINT_COLUMNS:
            return Scaling(lows, np.where(spans > 0, spans, 1), True, (0.0, 1.0))
    return Scaling(low, high - low or 1.0, True, (0.0, 1.0))


def match_scaling(
    stacks: list[Array], white: float | None, trained: Scaling, any_range: bool
) -> Scaling:
    """For later data: the `trained` map, converted if one is in fractions, bytes or 16 bits and the
    other is not. The pixels must then lie about where those of the training data did.
    """
    if trained.seen is None:  # The model does not say.
        return choose_scaling(stacks, white, False, any_range)
    (low, high), (dark, bright) = _ends(stacks), trained.seen
    first, last = trained.stored_range()
    then = _unit(last)
    if not trained.rescaled and trained.divisor in UNITS[1:]:
        then = float(trained.divisor)
    now = white or (_unit(high) if low >= 0 else None)
    factors = [now / then] if now and then else []
    fits = []
    for factor in factors if white and factors else [1.0, *factors]:
        scaling = trained._replace(offset=trained.offset * factor, divisor=trained.divisor * factor)
        black, full = scaling._replace(seen=None).stored_range()
        start, end = ((x - black) / (full - black) for x in (low, high))
        if trained.rescaled:
            inside = start > -0.25 and end < 1.25 and start < 0.4
        elif any_range:
            inside = bool(white) or max(end - dark, bright - start) * FAINTEST <= bright - dark
        else:
            inside = 0 <= start <= end <= 1
        visible = white or start == end or end - start > FAINTEST * (bright - dark)
        if inside and visible:
            fits.append((end - start, scaling))
    if not fits:
        raise InputError(
            f"the values run from {low:.6g} to {high:.6g}, but those of the training data ran from "
            f"{first:.6g} to {last:.6g}: store both on one scale"
        )
    return max(fits, key=lambda fit: fit[0])[1]


def _unit(largest: float) -> float | None:
    return next((unit for unit in UNITS if largest <= unit * 1.001), None)


def _ends(stacks: list[Array]) -> tuple[float, float]:
    ends = np.array([value_range(stack) for stack in stacks])
    low, high = float(ends.min()), float(ends.max())
    if not math.isfinite(high - low):
        raise InputError("the images hold NaN or infinity")
    return low, high


def _is_whole(stack: Array) -> bool:
    blocks = (stack[rows] for rows in row_blocks(len(stack), stack[0].size))
    return stack.dtype.kind != "f" or all((block == np.trunc(block)).all() for block in blocks)
