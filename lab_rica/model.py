"""A RICA model: how raw samples are prepared, and the filters that act on them."""

from typing import NamedTuple

import numpy as np

from lab_common.arrays import Array
from lab_common.errors import InputError
from lab_common.samples import as_samples
from lab_rica.zca2 import zca2

PATCH_NORM_EPSILON = 1e-8  # Keeps a blank patch at zero.


class Preprocessing(NamedTuple):
    """x -> (x - its own mean, if remove_dc) - mean -> whitened -> unit length, if normalise."""

    whitening: Array  # (pixels, pixels)
    remove_dc: bool = False
    normalise: bool = True
    mean: Array | float = 0.0  # (pixels,) for general data; patches are not centred

    def apply(self, raw: Array) -> Array:
        """(n, pixels) -> (n, pixels) float32, ready for the filters."""
        x = (without_dc(raw) if self.remove_dc else raw) - self.mean
        x = x @ self.whitening
        return (unit_rows(x, PATCH_NORM_EPSILON) if self.normalise else x).astype(np.float32)


class RICA(NamedTuple):
    W: Array  # (features, pixels), unit rows
    preprocessing: Preprocessing

    @classmethod
    def from_filters(cls, W: Array, preprocessing: Preprocessing) -> "RICA":
        """The optimiser's W, projected as the objective projects it."""
        return cls(unit_rows(without_dc(W) if preprocessing.remove_dc else W), preprocessing)

    def transform(self, raw: Array) -> Array:
        """The responses W x. (n, pixels) -> (n, features)."""
        responses: Array = self.preprocessing.apply(as_samples(raw, self.W.shape[1])) @ self.W.T
        return responses

    def bases(self) -> Array:
        """What each feature adds to a reconstruction, with the whitening undone. Shaped like W."""
        return self.unwhiten(self.W)

    def unwhiten(self, x: Array) -> Array:
        return np.linalg.solve(self.preprocessing.whitening.T, x.T).T


def fit_preprocessing(raw: Array, zca_epsilon: float, remove_dc: bool = False) -> Preprocessing:
    """The starter code's steps for raw patches (n, pixels): ZCA, then unit length."""
    x = without_dc(raw) if remove_dc else raw
    if (energy := np.square(x, dtype=np.float64).sum(axis=1).mean()) < zca_epsilon:
        raise InputError(
            f"the patches' mean squared length, {energy:.2g}, is below --zca-epsilon, so nothing "
            "would be whitened: lower it, or add --rescale"
        )
    return Preprocessing(zca2(x, zca_epsilon)[1], remove_dc)


def without_dc(x: Array) -> Array:
    """Each row minus its own mean, which projects out the constant patch."""
    centred: Array = x - x.mean(axis=-1, keepdims=True, dtype=np.float64)
    return centred


def unit_rows(x: Array, epsilon: float = 1e-300) -> Array:
    """Each row over sqrt(|row|^2 + epsilon)."""
    unit: Array = x / np.sqrt(np.einsum("...i,...i", x, x) + epsilon)[..., None]
    return unit


def random_filters(features: int, pixels: int, rng: np.random.Generator) -> Array:
    return unit_rows(rng.standard_normal((features, pixels)))
