"""A RICA model: how samples are whitened, and the filters that then act on them."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lab_common.arrays import Array, as_samples
from lab_common.reading.pixel_format import PixelFormat
from lab_common.running.blocks import all_cores, map_blocks, row_blocks
from lab_rica.patches import unit_length, without_dc


class Whitener(NamedTuple):
    """x -> (x - its own mean, if remove_dc) - mean -> whitened -> unit length, if normalised."""

    whitening: Array  # (pixels, pixels)
    remove_dc: bool = False
    normalised: bool = True
    mean: Array | float = 0.0  # (pixels,) for general data; patches are not centred

    def apply(self, raw: Array) -> Array:
        """(n, pixels) -> float32 rows, ready for the filters."""
        x = np.empty((len(raw), self.whitening.shape[1]), np.float32)

        def fill(rows: slice) -> None:
            centred = (without_dc(raw[rows]) if self.remove_dc else raw[rows]) - self.mean
            x[rows] = centred @ self.whitening

        with all_cores():
            map_blocks(fill, row_blocks(len(raw), 4000))
        return unit_length(x, out=x) if self.normalised else x

    def undo(self, x: Array) -> Array:
        """Whitened rows, back in the samples' own coordinates, still without their means."""
        return np.linalg.solve(self.whitening.T, x.T).T


class RICA(NamedTuple):
    W: Array  # (features, pixels), unit rows
    whitener: Whitener
    pixel_format: PixelFormat = PixelFormat()
    settings: Mapping[str, Any] = {}  # Those that it was learned with, as in results.json.

    def with_filters(self, W: Array) -> "RICA":
        """The model with the optimiser's W, projected as the cost projects it."""
        return self._replace(W=unit_length(without_dc(W) if self.whitener.remove_dc else W, 1e-300))

    def transform(self, samples: ArrayLike) -> Array:
        """The responses W x. (n, pixels) -> (n, features)."""
        pixels = len(self.whitener.whitening)
        patch = (math.isqrt(pixels),) * 2
        raw = self.pixel_format.prepare(as_samples(samples, pixels), patch, any_range=True)
        responses: Array = self.whitener.apply(raw) @ self.W.T
        return responses


def random_filters(features: int, pixels: int, rng: np.random.Generator) -> Array:
    return unit_length(rng.standard_normal((features, pixels)), 0)
