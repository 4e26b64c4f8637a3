"""How stored images become pixels. The training data decides it, and the model carries it."""

from typing import Any, NamedTuple

import numpy as np

from lab_common.arrays import Array
from lab_common.reading.layout import Shape
from lab_common.reading.scaling import Scaling, match_scaling


class PixelFormat(NamedTuple):
    shape: Shape | None = None  # None for pictures of mixed sizes
    scaling: Scaling = Scaling()
    transposed: bool = False
    thresholded: bool = False

    def prepare(self, rows: Array, shape: Shape | None, any_range: bool = False) -> Array:
        """Pixels from flat images or patches of `shape`, stored as the training data was."""
        if self.scaling.seen:
            too_few_to_judge = rows.size < 10_000
            scaling = match_scaling([rows], None, self.scaling, any_range, too_few_to_judge)
            rows = scaling.apply(rows)
        if self.transposed and shape:
            rows = transpose_each(rows, (shape[1], shape[0]))
        return np.rint(rows) if self.thresholded else rows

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
        offset, divisor = float(model.get("pixel_offset", 0)), float(model.get("pixel_divisor", 1))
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


def transpose_each(rows: Array, shape: Shape) -> Array:
    return rows.reshape(-1, *shape).transpose(0, 2, 1).reshape(rows.shape)
