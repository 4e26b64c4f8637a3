"""How images lie in an array: as rows, as columns, or stacked along the first or last axis."""

import math
import re

import numpy as np

from lab_common.arrays import Array
from lab_common.errors import InputError

MNIST_PIXELS = 784

Shape = tuple[int, int]


def size_text(shape: tuple[int, ...]) -> str:
    return " x ".join(map(str, shape)) or "one number"


def parse_shape(text: str) -> Shape:
    if not (match := re.fullmatch(r"([1-9]\d*) ?[xX] ?([1-9]\d*)", text)):
        raise InputError(f"--shape must be height x width, such as 28x20, not {text}")
    return int(match[1]), int(match[2])


def as_stack(
    array: Array, shape: Shape | None, count: int | None, transpose: bool, likely: Shape | None
) -> Array:
    """A view of `array` as (images, height, width).

    `shape` and `count`, the number of labels, are facts when given. `likely` is the shape that a
    model or the training set has, and is used where it fits.
    """
    size = size_text(array.shape)
    if array.ndim not in (1, 2, 3):
        raise InputError(f"the array is {size}, but grey images need 2 or 3 axes")
    array = np.atleast_2d(array)
    options = [array, np.moveaxis(array, -1, 0)]  # Each has its images along the first axis.

    def fitting(wanted: Shape) -> list[Array]:
        stored = wanted[::-1] if transpose else wanted
        return [o for o in [*options, array[None]] if o.shape[1:] in (stored, (math.prod(stored),))]

    if shape is None and likely and fitting(likely):
        shape = likely
    if shape and not (options := fitting(shape)):
        raise InputError(f"images of {size_text(shape)} do not fit an array of {size}")
    if count is not None:
        images = " or ".join(str(len(o)) for o in options)
        if not (options := [o for o in options if len(o) == count]):
            raise InputError(f"there are {count} labels for {images} images (an array of {size})")
    if shape is None and len(options) > 1:
        options = _by_convention(*options)
    if not options or (shape is None and options[0].ndim == 2 and not _is_square(options[0])):
        raise InputError(f"cannot tell the images' shape in an array of {size}: add --shape HxW")

    stack = options[0]  # If both still fit, as in 784 x 784, samples are rows.
    if stack.ndim == 2:
        height, width = shape or (math.isqrt(stack.shape[1]),) * 2
        stack = stack.reshape((-1, width, height) if transpose else (-1, height, width))
    return stack.transpose(0, 2, 1) if transpose else stack


def _by_convention(first: Array, last: Array) -> list[Array]:
    """The one reading that is usual, or none."""
    if first.ndim == 3:
        usual = [o for o in (first, last) if o.shape[1] == o.shape[2]]
    else:
        usual = [o for o in (first, last) if o.shape[1] == MNIST_PIXELS]
        if not usual and _is_square(first) and not _is_square(last):
            usual = [first]
    return usual if len(usual) == 1 else []


def _is_square(rows: Array) -> bool:
    return bool(math.isqrt(rows.shape[1]) ** 2 == rows.shape[1])
