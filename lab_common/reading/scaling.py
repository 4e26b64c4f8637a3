"""From stored values to pixels. The training data decides how, and all later data must agree."""

import math
from typing import NamedTuple

import numpy as np

from lab_common.arrays import Array, value_range
from lab_common.blocks import row_blocks
from lab_common.errors import InputError
from lab_common.reading.layout import a_few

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
    if rescale and stacks[0].shape[1] == 1:  # The columns of vectors may differ in their units.
        scaling = scaling_to_unit_range(stacks[0][:, 0])
        if scaling.rescaled:
            return scaling
    if rescale or (any_range and high > low and not 1e-15 < max(-low, high) < 1e15):  # For float32.
        return Scaling(low, high - low or 1.0, True, (0.0, 1.0))
    if not white and _evident_unit(stacks, low, high) == 255:
        white = 255.0
    if not (white or any_range or 0 <= low <= high <= 1):
        raise InputError(
            f"the values run from {low:.8g} to {high:.8g}, but binary units need [0, 1] or the "
            "bytes of an image: if they are all data, add --rescale to map them to [0, 1]"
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
    """For later data: the `trained` map, converted if it is plainly in another of fractions, bytes
    and 16 bits. The pixels must then lie about where those of the training data did.
    """
    if trained.seen is None:  # The model does not say.
        return choose_scaling(stacks, white, False, any_range)
    (low, high), (dark, bright) = _ends(stacks), trained.seen
    first, last = trained.stored_range()
    then = next((unit for unit in UNITS if first >= 0 and unit / 2 < last <= unit * 1.001), None)
    if np.ndim(trained.divisor):
        then = None
    elif not trained.rescaled and dark >= 0 and bright <= 1:
        then = float(trained.divisor)
    now = white or _evident_unit(stacks, low, high)
    factor = now / then if now and then else 1.0
    scaling = trained._replace(offset=trained.offset * factor, divisor=trained.divisor * factor)

    black, full = scaling._replace(seen=None).stored_range()
    start, end = ((x - black) / (full - black) for x in (low, high))
    if trained.rescaled:
        inside = start > -0.25 and end < 1.25 and start < 0.4
    elif any_range:
        inside = bool(white) or max(end - dark, bright - start) * FAINTEST <= bright - dark
    else:
        inside = 0 <= start <= end <= 1
    are_vectors = stacks[0].shape[1] == 1  # Counts may well be small.
    visible = white or are_vectors or start == end or end - start > FAINTEST * (bright - dark)

    # A row that would be taken for fractions if it came alone must not be divided with the others.
    peaks = np.concatenate([stack.max(axis=(1, 2)) for stack in stacks])
    faint = peaks[(peaks > 0) & (peaks <= 1)]
    is_divided = high > 1 and not white and not trained.rescaled and scaling.divisor != 1
    mixed = is_divided and (faint.size > 0 if factor != 1 else (faint < 1).any())
    if mixed or not (inside and visible):
        raise InputError(
            f"the values run from {low:.6g} to {high:.6g} (in sample {peaks.argmax() + 1}), and "
            f"those of the training data from {first:.6g} to {last:.6g}: correct any stray ones, "
            "or store all on one scale"
        )
    return scaling


def _evident_unit(stacks: list[Array], low: float, high: float) -> float | None:
    """White, if the values are fractions, or whole numbers that make use of 8 or 16 bits."""
    if low < 0:
        return None
    if high <= 1:  # Images of 0 and 1 are black and white, but vectors of them may be counts.
        return 1.0 if stacks[0].shape[1] > 1 or not all(map(_is_whole, stacks)) else None
    white = next((unit for unit in UNITS if unit / 2 < high <= unit), None)
    if white and all(map(_is_whole, stacks)):
        peaks = a_few(stacks[0]).max(axis=0)
        if np.sum(peaks == 1) <= np.count_nonzero(peaks) / 4:  # Not bits beside larger numbers.
            return white
    return None


def _ends(stacks: list[Array]) -> tuple[float, float]:
    ends = np.array([value_range(stack) for stack in stacks])
    low, high = float(ends.min()), float(ends.max())
    if not math.isfinite(high - low):
        raise InputError("the images hold NaN or infinity")
    return low, high


def _is_whole(stack: Array) -> bool:
    blocks = (stack[rows] for rows in row_blocks(len(stack), stack[0].size))
    return stack.dtype.kind != "f" or all((block == np.trunc(block)).all() for block in blocks)
