"""Cutting random square patches from images, and the small steps that prepare them."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lab_common.arrays import Array
from lab_common.errors import InputError
from lab_common.reading.images import Images
from lab_common.running.blocks import row_blocks

PATCH_NORM_EPSILON = 1e-8  # Keeps a blank patch at zero.
MAX_PATCH_VALUES = 250_000_000


def random_patches(
    images: Images, count: int, width: int, rng: np.random.Generator, remove_dc: bool = False
) -> Array:
    """(count, width * width) scaled pixels, each patch from a random place in a random image."""
    if count * width**2 > MAX_PATCH_VALUES:
        raise InputError(f"lower --patches: the limit is {MAX_PATCH_VALUES:,} pixels in all")
    if width > (side := min(min(stack.shape[1:]) for stack in images.stacks)):
        raise InputError(
            f"--patch-width {width} is wider than the images, whose shortest side is {side}"
            + " (if the rows are images, add --shape)" * (side == 1)
        )
    sizes = np.array([len(stack) for stack in images.stacks])
    patches = np.empty((count, width * width), np.float32)
    for rows in row_blocks(count, 2_000_000 // width**2):  # In blocks, so that no copy is large.
        cut, shares = [], rng.multinomial(rows.stop - rows.start, sizes / sizes.sum())
        for stack, share in zip(images.stacks, shares, strict=True):
            windows = sliding_window_view(stack, (width, width), axis=(1, 2))
            image, top, left = (rng.integers(places, size=share) for places in windows.shape[:3])
            cut.append(windows[image, top, left].reshape(share, width * width))
        pixels = images.pixel_format.scaling.apply(rng.permutation(np.concatenate(cut)))
        patches[rows] = without_dc(pixels) if remove_dc else pixels
    if (patches.min(axis=1) == patches.max(axis=1)).all():
        raise InputError("every patch is blank, so there is nothing to learn")
    return patches


def pixel_range(patches: Array) -> float:
    """From black to white, ignoring stray pixels: the unit of zca_epsilon. It is 1 for MNIST."""
    black, white = np.percentile(patches[:2000], [0.1, 99.9])
    return float(white - black or np.ptp(patches))


def without_dc(x: Array) -> Array:
    """Each row minus its own mean, which projects out the constant patch."""
    centred: Array = x - x.mean(axis=-1, keepdims=True)
    return centred


def unit_length(x: Array, epsilon: float = PATCH_NORM_EPSILON, out: Array | None = None) -> Array:
    """Each row over sqrt(|row|^2 + epsilon)."""
    unit: Array = np.divide(x, np.sqrt(np.einsum("ij,ij->i", x, x) + epsilon)[:, None], out=out)
    return unit


def a_few(x: Array) -> Array:
    """Enough patches to check a gradient, none of them blank, in float64."""
    return x[np.flatnonzero(x.any(axis=1))[:200]].astype(np.float64)
