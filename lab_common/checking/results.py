"""Reading what a student's function returned."""

from typing import Any

import numpy as np

from lab_common.arrays import Array
from lab_common.checking.verdicts import Mistake

UNUSUAL = "It is none of the usual mistakes."
IMAGINARY_ROUNDING = 1e-6  # eig and sqrtm can leave a trace of an imaginary part in a right result.


def as_shape(value: Any, shape: tuple[int, ...], name: str, hint: str = "") -> Array:
    """A result as real, finite numbers of the right shape. It may come flat, as SciPy wants it.

    `hint` is the likely reason for numbers that are not real or not finite.
    """
    if value is None:
        raise Mistake(f"{name} is None: is a return missing?", insight=0)
    try:
        array = np.asarray(value, complex)
    except (TypeError, ValueError):
        raise Mistake(f"{name} is not an array of numbers.", insight=0) from None
    if array.squeeze().shape not in (shape, (np.prod(shape),)):
        raise Mistake(f"{name} has the shape {array.shape}, where {shape} was expected.", insight=0)
    if not np.isfinite(array).all():
        raise Mistake(f"{name} holds NaN or infinity.{hint}", insight=1)
    if np.abs(array.imag).max() > IMAGINARY_ROUNDING * np.abs(array.real).max():
        raise Mistake(f"{name} is complex, as the root of a negative number is.{hint}", insight=1)
    return array.real.reshape(shape)


def furthest_off(found: Array, wanted: Array, name: str) -> str:
    """For a mistake that has no name: where the result is furthest off, and by how much."""
    place = np.unravel_index(np.abs(found - wanted).argmax(), wanted.shape)
    return (
        f"{name} is furthest off at {list(map(int, place))}: "
        f"{found[place]:.3g} where {wanted[place]:.3g} was expected."
    )
