"""Features of whole images: every filter's response at every position, pooled."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lab_common.arrays import Array
from lab_common.blocks import all_cores, map_blocks, row_blocks
from lab_common.reading.images import Images
from lab_common.running.model_file import check_feature_count
from lab_rica.workbench.models.trained import Model

REGIONS = 4


def image_features(model: Model, images: Images) -> Array:
    """A row for each image: its responses if it is one patch, and otherwise its pooled features."""
    scaling, pixels = images.pixel_format.scaling, len(model.whitening)
    if images.pixel_format.shape and math.prod(images.shape) == pixels:
        return np.asarray(model.whiten(images.rows()) @ model.W.T)
    check_feature_count(sum(map(len, images.stacks)) * len(model.W) * 2 * REGIONS**2)
    return np.concatenate(
        [pooled_features(model, scaling.apply(s), REGIONS) for s in images.stacks]
    )


def pooled_features(model: Model, images: Array, regions: int) -> Array:
    """(n, height, width) -> (n, regions * regions * 2 * features), float32.

    Positive and negative responses are pooled apart, each by root sum of squares over a grid of
    regions. A further square root stops the strongest responses from dominating.
    """
    side = math.isqrt(len(model.whitening))
    windows = sliding_window_view(images, (side, side), axis=(1, 2))
    n, down, across = windows.shape[:3]
    pool = np.kron(_spans(down, regions), _spans(across, regions))
    W = model.W.astype(np.float32)
    features = np.empty((n, len(pool), 2, len(W)), np.float32)

    def fill(rows: slice) -> None:
        z = model.whiten(windows[rows].reshape(-1, side * side)) @ W.T
        z = z.reshape(-1, down * across, len(W))
        positive = np.maximum(z, 0)
        features[rows, :, 0] = pool @ np.square(positive)
        features[rows, :, 1] = pool @ np.square(positive - z)

    with all_cores():
        map_blocks(fill, row_blocks(n, down * across * max(model.W.shape)))
    return np.sqrt(np.sqrt(features, out=features), out=features).reshape(n, -1)


def _spans(positions: int, regions: int) -> Array:
    """Overlapping bell-shaped weights, (regions, positions), so small shifts change little."""
    spacing = positions / regions
    centres = (np.arange(regions) + 0.5) * spacing - 0.5
    distance = (np.arange(positions) - centres[:, None]) / (spacing / 2)
    return np.exp(-(distance**2) / 2).astype(np.float32)
