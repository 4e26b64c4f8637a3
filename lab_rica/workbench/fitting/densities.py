"""A penalty fitted to the distribution of each source. docs/ica.md derives it.

With r = sqrt(z^2 + 1), a filter's penalty is a weighted sum of five shapes:

    smooth * r + skew * z * r + tail * log(r) + peak * sqrt(z^2 + epsilon) + flat * r^3
"""

import math
from dataclasses import dataclass, fields

import numpy as np

from lab_common.arrays import Array

JUDGED_ROWS = 40_000  # are enough to tell the shape of a distribution
BIN = 0.02  # The width of the histogram's bins, well below that of the sharpest shape.
RIDGE = 1e-4  # For a source of a few values, on which the shapes cannot be told apart.
CAUTION = 6  # A shape counts only once its evidence is over the root of this in standard errors.
STEEPEST = 100  # A source with hard edges would ask for walls, which L-BFGS cannot follow.


@dataclass(frozen=True, eq=False)
class FittedPenalty:
    """Each weight is (features, 1). They stand in the order in which they are fitted."""

    smooth: Array
    skew: Array
    tail: Array
    peak: Array
    flat: Array

    def __call__(self, z: Array, epsilon: float) -> tuple[Array, Array]:
        """The value and the slope. This is most of ICA's time, so it works in place."""
        square = np.square(z)
        square += 1
        r = np.sqrt(square)
        if not np.any(
            [self.skew, self.tail, self.peak, self.flat]
        ):  # This spares most of the work.
            return self.smooth * r, self.smooth * z / r

        factor = self.flat * square  # The smooth, skew and flat shapes are factor * r.
        factor += self.smooth
        factor += self.skew * z
        value = factor * r
        sharp = np.sqrt(np.square(z) + epsilon)
        value += self.peak * sharp
        value += self.tail * np.log(r)

        slope = self.tail / r
        slope += factor
        slope /= r
        slope += self.peak / sharp
        slope += 2 * self.flat * r
        slope *= z
        slope += self.skew * r
        return value, slope


def responses_of_some(x: Array, W: Array) -> Array:
    """(features, rows) for evenly spaced rows of x."""
    return np.asarray(W.astype(x.dtype) @ x[:: math.ceil(len(x) / JUDGED_ROWS)].T)


def fit_penalty(z: Array, epsilon: float, smooth_only: bool = False) -> FittedPenalty:
    """The penalty whose slope, plus z, is nearest to the score -p'(z) / p(z) of each row of z.

    For slopes g that are uncorrelated and of variance 1, the best weights are E[g'(z) - z g(z)]
    (Pham and Garat, 1997), which needs no estimate of the density p itself.
    """
    points, shares = _histograms(z)
    g = _slopes(points, epsilon)
    derivatives = (_slopes(points + BIN / 2, epsilon) - _slopes(points - BIN / 2, epsilon)) / BIN
    evidence = derivatives - points * g

    # Gram-Schmidt, for each filter: `combine` leaves of each slope what the earlier ones lack.
    products = (g[:, None] * g).reshape(len(g) ** 2, -1)
    moments = (shares @ products.T).reshape(len(z), len(g), len(g))
    combine = np.linalg.inv(np.linalg.cholesky(moments + RIDGE * np.eye(len(g))))
    evidence = combine[:, 2:] @ evidence  # (features, shapes, points)
    weights = np.einsum("fsp,fp->fs", evidence, shares)
    noise = (np.einsum("fsp,fp->fs", evidence**2, shares) - weights**2) / z.shape[1]

    # A weight that chance could explain would only add noise. The first shape is always kept.
    trust = np.maximum(0, weights**2 - CAUTION * np.abs(noise)) / (
        weights**2 + np.finfo(float).tiny
    )
    weights[:, 1:] *= 0 if smooth_only else trust[:, 1:]
    weights /= np.maximum(1, np.sum(weights**2, axis=1, keepdims=True) / STEEPEST)
    of_shapes = np.einsum("fs,fst->tf", weights, combine[:, 2:, 2:])
    return FittedPenalty(*of_shapes[:, :, None].astype(np.float32))


def _histograms(z: Array) -> tuple[Array, Array]:
    """The centres of the bins that are in use, and each filter's share in each (features, bins)."""
    bins = np.rint(z / BIN).astype(np.intp)
    first, last = bins.min(), bins.max()
    counts = np.array([np.bincount(row - first, minlength=last - first + 1) for row in bins])
    used = np.flatnonzero(counts.any(axis=0))
    return (first + used) * BIN, counts[:, used] / z.shape[1]


def _slopes(points: Array, epsilon: float) -> Array:
    """(7, points): 1 and z, which do nothing to white data, and then the slope of each shape."""
    count = len(fields(FittedPenalty))
    each_alone = FittedPenalty(*np.eye(count)[:, :, None])
    _, slopes = each_alone(np.tile(points, (count, 1)), epsilon)
    return np.vstack([np.ones_like(points), points, slopes])
