"""Cutting random square patches from images, and the small steps that prepare them."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT / "lab_data" if (ROOT / "lab_data").is_dir() else ROOT / "data"  # pip uses the first.
PATCH_NORM_EPSILON = 1e-8  # Keeps a blank patch at zero.
FITTED_PATCHES = 20_000  # are enough to show what a zca2 does


class RICA(NamedTuple):
    W: Array  # (features, pixels). The filters act on unit_length((patch - mean) @ whitening).
    whitening: Array  # (pixels, pixels)
    mean: Array  # (pixels,); zero, unless zca2 subtracts a mean patch


def random_patches(images: Array, count: int, width: int, rng: np.random.Generator) -> Array:
    """(count, width * width): each from a random place in one of the images (n, height, width)."""
    windows = np.lib.stride_tricks.sliding_window_view(images, (width, width), axis=(1, 2))
    image, top, left = (rng.integers(places, size=count) for places in windows.shape[:3])
    return np.asarray(windows[image, top, left]).reshape(count, width * width)


def whitening_map(patches: Array, result: Any) -> tuple[Array, Array, Array]:
    """From the result of any zca2: whitened, whitening and mean, where whitened is
    (patches - mean) @ whitening. If zca2 does not give such a matrix, least squares finds it."""
    whitened, *rest = result if isinstance(result, tuple) else (result,)
    some, wanted = patches[:FITTED_PATCHES], whitened[:FITTED_PATCHES]
    if rest and np.shape(rest[0]) == (patches.shape[1], patches.shape[1]):
        rounding = 1e-5 * np.abs(rest[0]).max() * np.abs(some).max()
        if np.allclose(some[:1000] @ rest[0], wanted[:1000], atol=rounding):
            return whitened, rest[0], np.zeros(patches.shape[1])
    fit = np.linalg.lstsq(np.column_stack([some, np.ones(len(some))]), wanted, rcond=1e-6)[0]
    whitening, mean = fit[:-1], -fit[-1] @ np.linalg.pinv(fit[:-1], 1e-6)
    if not np.allclose((some - mean) @ whitening, wanted, atol=1e-2):
        raise SystemExit("zca2 must treat every patch alike: subtract a mean, then use one matrix.")
    return whitened, whitening, mean


def unit_length(x: Array, epsilon: float = PATCH_NORM_EPSILON, out: Array | None = None) -> Array:
    """Each row over sqrt(|row|^2 + epsilon)."""
    return np.asarray(np.divide(x, np.sqrt(np.einsum("ij,ij->i", x, x) + epsilon)[:, None], out))


def a_few(x: Array) -> Array:
    """Enough patches to check a gradient, none of them blank, in float64."""
    return x[np.flatnonzero(x.any(axis=1))[:200]].astype(np.float64)
