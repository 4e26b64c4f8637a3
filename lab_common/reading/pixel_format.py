"""How stored images become pixels. The training data decides it, and the model carries it."""

from typing import Any, NamedTuple

import numpy as np

from lab_common.arrays import Array
from lab_common.reading.layout import Shape
from lab_common.reading.scaling import Scaling


class PixelFormat(NamedTuple):
    shape: Shape | None = None  # None for pictures of mixed sizes
    scaling: Scaling = Scaling()
    transposed: bool = False
    thresholded: bool = False

    def prepare(self, rows: Array, shape: Shape | None, any_range: bool = False) -> Array:
        """Pixels from flat images or patches of `shape`, stored as the training data was.

        It is one fixed map of each value, and NaN stays NaN.
        """
        if self.transposed and shape:
            rows = transpose_each(rows, (shape[1], shape[0]))
        if self.scaling.rescaled or self.scaling.divisor != 1:
            rows = self.scaling.apply(rows)
        return np.rint(rows) if self.thresholded else rows

    def restore(self, pixels: Array) -> Array:
        """The inverse of prepare: whole images in the units and order of the training data."""
        exact = pixels.astype(np.float64) * self.scaling.divisor + self.scaling.offset
        rows = exact.astype(np.float32)
        return transpose_each(rows, self.shape) if self.transposed and self.shape else rows

    def variables(self) -> dict[str, Any]:
        return {
            "image_shape": np.array(self.shape or (0, 0), dtype=np.float64),
            "transposed": self.transposed,
            "thresholded": self.thresholded,
            "pixel_offset": self.scaling.offset,
            "pixel_divisor": self.scaling.divisor,
            "rescaled": self.scaling.rescaled,
            "pixel_range": np.array(self.scaling.seen or ()),
        }

    @classmethod
    def from_variables(cls, model: dict[str, Array]) -> "PixelFormat":
        """Whatever a model file says; one from elsewhere may say nothing."""
        sides = [int(side) for side in np.ravel(model.get("image_shape", []))]
        offset = _number_or_row(model.get("pixel_offset", 0))
        divisor = _number_or_row(model.get("pixel_divisor", 1))
        rescaled = bool(model.get("rescaled", False))
        seen = np.ravel(
            model.get("pixel_range", (0, 1) if rescaled or divisor != 1 else ())
        ).tolist()
        return cls(
            (sides[0], sides[1]) if len(sides) == 2 and min(sides) > 0 else None,
            Scaling(offset, divisor, rescaled, (seen[0], seen[-1]) if seen else None),
            bool(model.get("transposed", False)),
            bool(model.get("thresholded", False)),
        )


def _number_or_row(value: Array | float) -> Array | float:
    return np.asarray(value, np.float64) if np.ndim(value) else float(value)


def transpose_each(rows: Array, shape: Shape) -> Array:
    return rows.reshape(-1, *shape).transpose(0, 2, 1).reshape(rows.shape)
