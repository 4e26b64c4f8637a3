"""How images lie in an array: as rows or columns, flat or stacked, grey or in colour.

Smoothness, that a pixel is more like those beside and below it than like one half a row away,
finds the shape in which to draw a sample. It never decides alone which numbers form one.
"""

import math
import re

import numpy as np

from lab_common.arrays import Array
from lab_common.errors import InputError

Shape = tuple[int, int]  # Height and width. Vectors that are not images have a height of 1.

SMOOTH = 0.85  # Digits and faces have a roughness under 0.7; bit vectors and noise, about 1.
SMALLEST_SQUARE = 64  # Shorter rows are often of a square length by chance.
LUMA = np.array([19595, 38470, 7471]) / 65536  # Pillow's weights of red, green and blue.


def size_text(shape: tuple[int, ...]) -> str:
    return " x ".join(map(str, shape)) or "one number"


def parse_shape(text: str) -> Shape:
    if not (match := re.fullmatch(r"([1-9]\d*) ?[xX] ?([1-9]\d*)", text)):
        raise InputError(f"--shape must be height x width, such as 28x20, not {text}")
    return int(match[1]), int(match[2])


def is_large_square(count: int) -> bool:
    return count >= SMALLEST_SQUARE and math.isqrt(count) ** 2 == count


def fits(length: int, shape: Shape) -> bool:
    """Whether so many numbers make one sample, grey or in colour."""
    return length == math.prod(shape) or (min(shape) > 1 and length == 3 * math.prod(shape))


def samples_first(array: Array, shape: Shape | None, count: int | None, matlab: bool) -> Array:
    """`array` with its samples along the first axis, each flat or a grey image.

    `shape`, as stored, and `count`, the number of labels, are facts when given.
    """
    size = size_text(array.shape)
    if array.ndim > 2 and array.shape[-1] == 4 and array[..., 3].min() == array.max():
        array = array[..., :3]  # The fourth says that the picture is opaque.
    if array.ndim == 4 and (axes := [axis for axis in (3, 1, 2) if array.shape[axis] == 3]):
        array = grey(np.moveaxis(array, axes[0], -1))
    if array.ndim > 3:
        raise InputError(f"the array is {size}, but images need 2 or 3 axes, and 3 colours or 1")
    first = np.atleast_2d(array)
    last = np.moveaxis(first, -1, 0)
    if last.ndim == 3 and len(last) == 3 and count != 3:
        last = grey(first[None])  # One picture in colour.
    options = [first, last]
    if shape:
        flat = [o for o in options if fits(math.prod(o.shape[1:]), shape)]
        whole = [o for o in [*options, first[None]] if o.shape[1:] == shape]
        options = whole or flat or [first]
    options = [o for o in options if len(o) == count] or options
    if len(options) == 1:
        return options[0]

    smooth = [o for o in options if _looks_like_images(o)]
    only_last = len(smooth) == 1 and smooth[0] is last
    if shape:  # It fits both ways.
        return last if only_last and min(shape) > 1 else first
    if first.ndim == 2:
        is_picture = not smooth and _roughness(first[:200].reshape(1, -1), len(last)) < SMOOTH / 2
        if is_picture and len(first) > 1:
            options = [first, first[None]]
        elif only_last and matlab and len(last) > len(first):
            return last
        elif not any(o is last for o in smooth):
            return first
    else:
        for option, other in (options, options[::-1]):
            is_square = option.shape[1] == option.shape[2] != len(option)
            is_long = len(option) > 2 * max(option.shape[1:])
            is_usual = option is (last if matlab else first) and _looks_like_images(option)
            if (is_long and (is_square or is_usual)) or (
                is_square and not _looks_like_images(other)
            ):
                return option
    ways = (f"--shape {'x'.join(map(str, _shape_of(o, False)))} for {len(o):,}" for o in options)
    raise InputError(
        f"an array of {size} can be read in two ways: add {' samples, or '.join(ways)}"
    )


def as_stack(samples: Array, shape: Shape | None) -> Array:
    """(images, height, width) from what samples_first gives."""
    shape = shape or _shape_of(samples, or_square=True)
    if samples.shape[1:] == shape:
        return samples
    length = math.prod(samples.shape[1:])
    if not fits(length, shape) or (samples.ndim == 3 and shape != (1, length)):
        found = size_text(samples.shape[1:])
        raise InputError(f"images of {size_text(shape)} do not fit samples of {found} numbers")
    if length != math.prod(shape):
        colours = _colour_readings(samples, shape)
        samples = grey(min(colours, key=lambda c: _roughness(grey(a_few(c)), shape[1])))
    return samples.reshape(-1, *shape)


def _shape_of(samples: Array, or_square: bool) -> Shape:
    if samples.ndim == 3:
        return samples.shape[1], samples.shape[2]
    length, side = samples.shape[1], math.isqrt(samples.shape[1])
    unseen = (side, side) if or_square and is_large_square(length) else (1, length)
    return find_shape(samples) or unseen


def _looks_like_images(samples: Array) -> bool:
    if samples.ndim == 2:
        return find_shape(samples) is not None
    corner = samples[:50, :200, :200].astype(np.float64)
    if min(corner.shape) == 1:
        return True
    between, down, across = (np.abs(np.diff(corner, axis=axis)).mean() for axis in range(3))
    return bool(max(down, across) < SMOOTH * between)


def find_shape(rows: Array) -> Shape | None:
    """The shape in which flat `rows` are smooth images, if there is one."""
    length, some = rows.shape[1], a_few(rows)
    side = math.isqrt(length // 3)
    if (
        length % 3 == 0
        and is_large_square(length // 3)
        and any(
            _roughness(grey(colour), side) < SMOOTH
            for colour in _colour_readings(some, (side, side))
        )
    ):
        return side, side
    widths = range(max(4, math.isqrt(length // 8)), min(length // 4, math.isqrt(length * 8)) + 1)
    scores = [(_roughness(some, width), width) for width in widths if length % width == 0]
    roughness, width = min(scores, default=(1, 1))
    return (length // width, width) if roughness < SMOOTH else None


def grey(colour: Array) -> Array:
    """(images, ..., 3) -> (images, ...). Bytes stay whole, as they do in pictures."""
    result = np.empty(colour.shape[:-1], colour.dtype)
    whole = colour.max() > 1 and (a_few(colour) % 1 == 0).all()
    for image, pixels in zip(result, colour, strict=True):
        image[...] = np.floor(pixels @ LUMA + 0.5) if whole else pixels @ LUMA
    return result


def _colour_readings(rows: Array, shape: Shape) -> list[Array]:
    """(images, pixels, 3), if the three colours are planes, and if each pixel has its own three."""
    pixels = math.prod(shape)
    return [rows.reshape(-1, 3, pixels).transpose(0, 2, 1), rows.reshape(-1, pixels, 3)]


def a_few(images: Array) -> Array:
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
