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
    columns: tuple[str, ...] | None = None  # Their names, if the training data had any.

    def prepare(self, rows: Array, shape: Shape | None) -> Array:
        """Pixels from flat images or patches of `shape`, stored as the training data was or as
        fractions. Each row is treated by itself, and NaN stays NaN.
        """
        if self.transposed and shape:
            rows = transpose_each(rows, (shape[1], shape[0]))
        if self.scaling.rescaled:
            rows = self.scaling.apply(rows)
        elif self.scaling.divisor != 1:
            rows = rows.astype(np.float32) / self._white_of_each(rows, shape)
        return np.rint(rows) if self.thresholded else rows

    def restore(self, pixels: Array, like: Array | None = None) -> Array:
        """Whole samples that `prepare` turns back into these pixels, in the units of any `like`."""
        if self.scaling.rescaled:
            rows = pixels.astype(np.float64) * self.scaling.divisor + self.scaling.offset
        elif like is not None:
            rows = pixels * self._white_of_each(like, self.shape)
        else:
            rows = pixels if self._holds_images() else pixels * self.scaling.divisor
        rows = rows.astype(np.float32)
        return transpose_each(rows, self.shape) if self.transposed and self.shape else rows

    def _white_of_each(self, rows: Array, shape: Shape | None) -> Array:
        """(n, 1), where the training data was whole numbers: 1 for a row of fractions.

        An image of 0s and 1s is black and white. But such a vector may be counts, and such a patch
        of integers may be the faint edge of a stroke.
        """
        are_fractions = np.fmax.reduce(rows, axis=1) <= 1
        is_patch = shape != self.shape
        if not self._holds_images() or (is_patch and rows.dtype.kind in "iu"):
            are_fractions &= ((rows > 0) & (rows < 1)).any(axis=1)
        return np.where(are_fractions, 1, self.scaling.divisor).astype(np.float32)[:, None]

    def _holds_images(self) -> bool:
        return self.shape is None or self.shape[0] > 1

    def variables(self) -> dict[str, Any]:
        return {
            "image_shape": np.array(self.shape or (0, 0), dtype=np.float64),
            "transposed": self.transposed,
            "thresholded": self.thresholded,
            "pixel_offset": self.scaling.offset,
            "pixel_divisor": self.scaling.divisor,
            "rescaled": self.scaling.rescaled,
            "pixel_range": np.array(self.scaling.seen or ()),
            "column_names": np.array(self.columns, object) if self.columns else None,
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
            tuple(np.ravel(model.get("column_names", ())).tolist()) or None,
        )


def _number_or_row(value: Array | float) -> Array | float:
    return np.asarray(value, np.float64) if np.ndim(value) else float(value)


def transpose_each(rows: Array, shape: Shape) -> Array:
    return rows.reshape(-1, *shape).transpose(0, 2, 1).reshape(rows.shape)
