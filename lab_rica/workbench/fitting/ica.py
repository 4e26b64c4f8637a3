"""What RICA needs to separate any sources, not only the sparse features of patches."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from lab_common.arrays import Array
from lab_common.blocks import row_blocks, sum_blocks
from lab_common.errors import InputError

CONSTANT = "every column is constant, so there is nothing to learn"


class Whitener(NamedTuple):
    mean: Array  # (columns,)
    whitening: Array  # (columns, components)
    unwhitening: Array  # (components, columns)


def principal_whitener(samples: Array, most: int, negligible: float) -> Whitener:
    """Centres and whitens samples (n, columns), keeping at most `most` principal components.

    Whitening more than that would blow the noise up to the size of the signal.
    """
    if len(samples) < samples.shape[1]:
        return _wide_whitener(samples, most, negligible)
    origin = samples[0].astype(np.float64)  # Near the mean, so that no precision is lost.

    def moments(rows: slice) -> tuple[Array, Array]:
        x = samples[rows] - origin
        return np.ones(len(x)) @ x, x.T @ x

    blocks = row_blocks(len(samples), len(origin), len(origin) ** 2)
    shift, second = (total / len(samples) for total in sum_blocks(moments, blocks))
    covariance = second - np.outer(shift, shift)
    if not (varies := np.diag(covariance) > 0).any():
        raise InputError(CONSTANT)
    whitening = _whitening(covariance[np.ix_(varies, varies)], most, negligible)
    full = np.zeros((len(varies), whitening.shape[1]))
    full[varies] = whitening
    return Whitener(mean=origin + shift, whitening=full, unwhitening=full.T @ covariance)


def _wide_whitener(samples: Array, most: int, negligible: float) -> Whitener:
    """With fewer rows than columns, X X' is the smaller matrix, and has the same eigenvalues."""
    if (samples == samples[0]).all():
        raise InputError(CONSTANT)
    mean = samples.mean(axis=0, dtype=np.float64)
    X = (samples - mean) / np.sqrt(len(samples))
    variances, shares = np.linalg.eigh(X @ X.T)
    kept = np.flatnonzero(variances > min(negligible, 0.5) * variances[-1])[-most:]
    axes = shares[:, kept].T @ X  # Each is as long as the spread along it.
    return Whitener(mean=mean, whitening=axes.T / variances[kept], unwhitening=axes)


def _whitening(covariance: Array, most: int, negligible: float) -> Array:
    """Directions with `negligible` variance are dropped. Unless the rest are too many, that is
    judged in columns of equal variance, so that their units do not matter.
    """
    columns, spread = len(covariance), np.sqrt(np.diag(covariance))[:, None]
    if most < columns:
        variances, directions = eigh(covariance, subset_by_index=(columns - most, columns - 1))
        if variances[0] > negligible * variances[-1]:
            return np.asarray(directions / np.sqrt(variances))
    variances, directions = np.linalg.eigh(covariance / spread / spread.T)
    kept = np.flatnonzero(variances > min(negligible, variances[-1] / 2))[-most:]
    return np.asarray(directions[:, kept] / np.sqrt(variances[kept]) / spread)


def rough_unmixing(x: Array, W: Array, rng: np.random.Generator) -> Array:
    """A start for L-BFGS: fixed-point steps on some of the whitened rows x, then on all.

    Mixtures are nearly normal, so around random filters the cost is nearly flat and its sign cannot
    be chosen. These Newton steps (Hyvarinen, 1999) mind neither.
    """
    some = x[rng.integers(len(x), size=count)] if len(x) > (count := 2000 + 3 * W.size) else x
    W = W.astype(np.float32)
    for rows, fewest, summary in ((some, 5, np.mean), (x, 2, np.min)):
        for step in range(1, 21):
            before, W = W, _fixed_point_step(W, rows)
            if step >= fewest and summary(np.abs(np.einsum("ij,ij->i", before, W))) > 0.995:
                break
    return W.astype(np.float64)


def _fixed_point_step(W: Array, x: Array) -> Array:
    """The orthogonal matrix nearest to E[g(z) x'] - E[g'(z)] W, with g = tanh."""

    def sums(rows: slice) -> tuple[Array, Array]:
        g = np.tanh(W @ x[rows].T)
        return g @ x[rows], np.einsum("ij,ij->i", g, g)

    g_x, g_g = sum_blocks(sums, row_blocks(len(x), len(W), W.size))
    U, _, Vt = np.linalg.svd(g_x - (len(x) - g_g)[:, None] * W)
    return np.asarray(U @ Vt)
