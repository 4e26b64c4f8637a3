"""Cutting random square patches from images."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lab_common.arrays import Array
from lab_common.errors import InputError
from lab_common.images import Images


def random_patches(images: Images, count: int, width: int, rng: np.random.Generator) -> Array:
    """(count, width * width) scaled pixels, each patch from a random place in a random image."""
    stacks = images.stacks
    narrowest = min(min(stack.shape[1:]) for stack in stacks)
    if width > narrowest:
        raise InputError(
            f"--patch-width {width} is wider than the images, whose shortest side is {narrowest}"
        )
    sizes = np.array([len(stack) for stack in stacks])
    patches = []
    for stack, share in zip(stacks, rng.multinomial(count, sizes / sizes.sum()), strict=True):
        windows = sliding_window_view(stack, (width, width), axis=(1, 2))
        image, top, left = (rng.integers(places, size=share) for places in windows.shape[:3])
        patches.append(windows[image, top, left].reshape(share, width * width))
    raw = images.preparation.scaling.apply(rng.permutation(np.concatenate(patches)))
    if (raw == raw[:, :1]).all():
        raise InputError("every patch is blank, so there is nothing to learn")
    return raw
