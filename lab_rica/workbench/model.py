"""A RICA model: how samples are whitened, and the filters that then act on them."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from lab_common.arrays import Array, as_samples
from lab_common.reading.pixel_format import PixelFormat
from lab_common.running.blocks import all_cores, map_blocks, row_blocks
from lab_rica.patches import unit_length, without_dc


class Whitener(NamedTuple):
    """x -> (x - its own mean, if remove_dc) - mean -> whitened -> unit length, if normalised."""

    whitening: Array  # (pixels, components); square for patches
    remove_dc: bool = False
    normalised: bool = True
    mean: Array | float = 0.0  # (pixels,) for general data; patches are not centred
    unwhitening: Array | None = None  # (components, pixels), where whitening has no inverse

    def apply(self, raw: Array, precision: DTypeLike | None = None) -> Array:
        """(n, pixels) -> (n, components), ready for the filters."""
        given = np.result_type(raw, np.float32)
        whitening = self.whitening.astype(given, order="C")
        whitened_mean = (np.full(len(whitening), self.mean) @ self.whitening).astype(given)
        x = np.empty((len(raw), whitening.shape[1]), precision or given)

        def fill(rows: slice) -> None:
            block = without_dc(raw[rows]) if self.remove_dc else raw[rows]
            np.subtract(block @ whitening, whitened_mean, out=x[rows])

        blocks = row_blocks(len(raw), max(250, 50_000 // raw.shape[1]))
        with all_cores(len(blocks) > 1):
            map_blocks(fill, blocks)
        return unit_length(x, out=x) if self.normalised else x

    def undo(self, x: Array) -> Array:
        """Whitened rows, back in the samples' own coordinates, still without their means."""
        if self.unwhitening is not None:
            return np.asarray(x @ self.unwhitening)
        return np.linalg.solve(self.whitening.T, x.T).T


class RICA(NamedTuple):
    W: Array  # (features, pixels), unit rows
    whitener: Whitener
    pixel_format: PixelFormat = PixelFormat()
    gain: float = 1.0  # x is reconstructed as gain W' W x. It is below 1 for overcomplete banks.
    settings: Mapping[str, Any] = {}  # Those that it was learned with, as in results.json.

    def with_filters(self, W: Array) -> "RICA":
        """The model with the optimiser's W, at the unit length at which the cost sees it."""
        return self._replace(W=unit_length(W, 1e-300))

    def transform(self, samples: ArrayLike) -> Array:
        """The responses W x. (n, pixels) -> (n, features)."""
        pixels, stored = len(self.whitener.whitening), self.pixel_format
        raw = as_samples(samples, pixels, finite=False)  # The smaller result is checked instead.
        if stored.shape or self.whitener.normalised:  # It learned from a file of images.
            whole = stored.shape and math.prod(stored.shape) == pixels
            raw = stored.prepare(raw, stored.shape if whole else (math.isqrt(pixels),) * 2, True)
        with np.errstate(invalid="ignore"):
            if self.whitener.normalised:
                return as_samples(self.whitener.apply(raw) @ self.W.T)
            return as_samples(self.whitener._replace(whitening=self.unmixing.T).apply(raw))

    def inverse_transform(self, responses: ArrayLike) -> Array:
        """The samples that best explain responses (n, features). A patch's length is lost."""
        samples: Array = as_samples(responses, len(self.W)) @ self.mixing.T + self.whitener.mean
        return samples

    @property
    def unmixing(self) -> Array:
        """(features, pixels): the filters as they act on centred samples."""
        return self.W @ self.whitener.whitening.T

    @property
    def mixing(self) -> Array:
        """(pixels, features): column j is what a unit of feature j adds to a sample."""
        return self.whitener.undo(np.linalg.pinv(self.W, 1e-6).T).T


def random_filters(features: int, pixels: int, rng: np.random.Generator) -> Array:
    return unit_length(rng.standard_normal((features, pixels)), 0)
