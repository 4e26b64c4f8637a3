"""Whitening for general ICA, which keeps only the directions that hold signal."""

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
