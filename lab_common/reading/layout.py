"""How images lie in an array: as rows or columns, flat or stacked, grey or in colour.

What the user does not say is decided by one kind of evidence: in an image, a pixel is more like
the pixels beside and below it than like one half a row away.
"""

import math
import re

import numpy as np

from lab_common.arrays import Array
from lab_common.errors import InputError

Shape = tuple[int, int]  # Height and width. Vectors that are not images have a height of 1.

SMOOTH = 0.85  # Digits and faces have a roughness under 0.7; bit vectors and noise, about 1.
LUMA = np.array([19595, 38470, 7471]) / 65536  # Pillow's weights of red, green and blue.


def size_text(shape: tuple[int, ...]) -> str:
    return " x ".join(map(str, shape)) or "one number"


def parse_shape(text: str) -> Shape:
    if not (match := re.fullmatch(r"([1-9]\d*) ?[xX] ?([1-9]\d*)", text)):
        raise InputError(f"--shape must be height x width, such as 28x20, not {text}")
    return int(match[1]), int(match[2])


def is_square(count: int) -> bool:
    return math.isqrt(count) ** 2 == count


def as_stack(
    array: Array, shape: Shape | None, count: int | None, transpose: bool, likely: Shape | None
) -> Array:
    """`array` as grey (images, height, width).

    `shape` and `count`, the number of labels, are facts when given. `likely` is the shape that a
    model or the training set has, and is used where it fits.
    """
    size = size_text(array.shape)
    if array.ndim == 4 and (axes := [axis for axis in (3, 1, 2) if array.shape[axis] == 3]):
        array = grey(np.moveaxis(array, axes[0], -1))
    if array.ndim > 3:
        raise InputError(f"the array is {size}, but images need 2 or 3 axes, and 3 colours or 1")
    array = np.atleast_2d(array)
    options = [array, np.moveaxis(array, -1, 0)]  # Each has its images along the first axis.

    def fitting(wanted: Shape) -> list[Array]:
        sizes = (wanted, (math.prod(wanted),), (3 * math.prod(wanted),))
        return [o for size in sizes for o in [*options, array[None]] if o.shape[1:] == size]

    shape, likely = (s and (s[1], s[0]) if transpose else s for s in (shape, likely))  # As stored.
    if likely and not shape and fitting(likely):
        shape = likely
    if shape and not (options := fitting(shape)):
        raise InputError(f"images of {size_text(shape)} do not fit an array of {size}")
    if count is not None:
        images = " or ".join(str(len(o)) for o in options)
        if not (options := [o for o in options if len(o) == count]):
            raise InputError(f"there are {count} labels for {images} images (an array of {size})")

    if shape:  # If it fits both ways, images are rows unless only the columns look like them.
        stack = next((o for o in options if o.ndim == 2 and find_shape(o) == shape), options[0])
    elif (reading := _by_evidence(options)) is None:
        raise InputError(f"cannot tell the images' shape in an array of {size}: add --shape HxW")
    else:
        stack, shape = reading
    if stack.ndim == 2:
        if stack.shape[1] != math.prod(shape):
            colours = _colour_readings(stack, shape)
            stack = grey(min(colours, key=lambda c: _roughness(grey(_some(c)), shape[1])))
        stack = stack.reshape(-1, *shape)
    return stack.transpose(0, 2, 1) if transpose else stack


def _by_evidence(options: list[Array]) -> tuple[Array, Shape] | None:
    """The one option that looks like images, with their shape. If none does, rows are samples."""
    first = options[0]
    if first.ndim == 3:
        found = [(o, (o.shape[1], o.shape[2])) for o in options]
        if len(found) == 2 and not any(height == width for _, (height, width) in found):
            steps = [np.abs(np.diff(o[:50].astype(float), axis=0)).mean() for o in options]
            found = [f for f, step in zip(found, steps, strict=True) if step > 1.2 * min(steps)]
    elif not (found := [(o, shape) for o in options if (shape := find_shape(o))]):
        length = first.shape[1]
        if len(first) > 1 and _roughness(first[:200].reshape(1, -1), length) < SMOOTH / 2:
            return None  # Perhaps one picture.
        return first, (math.isqrt(length),) * 2 if is_square(length) else (1, length)
    if len(found) > 1:
        found = [(o, (height, width)) for o, (height, width) in found if height == width]
    return found[0] if len(found) == 1 else None


def find_shape(rows: Array) -> Shape | None:
    """The shape in which flat `rows` are smooth images, if there is one."""
    length, some = rows.shape[1], _some(rows)
    side = math.isqrt(length // 3)
    if 3 * side**2 == length and any(
        _roughness(grey(colour), side) < SMOOTH for colour in _colour_readings(some, (side, side))
    ):
        return side, side
    widths = range(max(4, math.isqrt(length // 8)), min(length // 4, math.isqrt(length * 8)) + 1)
    scores = [(_roughness(some, width), width) for width in widths if length % width == 0]
    roughness, width = min(scores, default=(1, 1))
    return (length // width, width) if roughness < SMOOTH else None


def grey(colour: Array) -> Array:
    """(images, ..., 3) -> (images, ...). Bytes stay whole, as they do in pictures."""
    result = np.empty(colour.shape[:-1], colour.dtype)
    whole = colour.max() > 1 and (_some(colour) % 1 == 0).all()
    for image, pixels in zip(result, colour, strict=True):
        image[...] = np.floor(pixels @ LUMA + 0.5) if whole else pixels @ LUMA
    return result


def _colour_readings(rows: Array, shape: Shape) -> list[Array]:
    """(images, pixels, 3), if the three colours are planes, and if each pixel has its own three."""
    pixels = math.prod(shape)
    return [rows.reshape(-1, 3, pixels).transpose(0, 2, 1), rows.reshape(-1, pixels, 3)]


def _some(images: Array) -> Array:
    wanted = max(8, 100_000 // images[0].size)
    return images[:: max(1, len(images) // wanted)]


def _roughness(rows: Array, width: int) -> float:
    """How much neighbours differ, over how much pixels half a row apart do, plus room for luck."""
    x = rows.astype(np.float64)
    if width < 4 or x.shape[1] <= width + 1 or not np.isfinite(x).all():
        return math.inf
    lags = (1, width - 1, width, width + 1, width // 2)
    beside, left, below, right, far = (np.abs(x[:, lag:] - x[:, :-lag]).mean() for lag in lags)
    if not far or below > 1.15 * min(left, right):  # If so, the width is out by a little.
        return math.inf
    return float(max(beside, below) / far + 2 / np.count_nonzero(np.diff(x)) ** 0.5)
