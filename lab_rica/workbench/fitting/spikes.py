"""Rows that are far longer than the rest. A few would outweigh all the others in ICA."""

import math

import numpy as np

from lab_common.arrays import Array, column_means

SPIKE = 16  # standard deviations beyond a row's usual length, which few real sources ever reach
ROUNDS = 3  # One spike can hide another, by inflating the variance in its direction.
ONE_SOURCE = 0.99  # A spike belongs to a source that holds this share of its square.


def are_spikes(x: Array) -> Array:
    """For whitened rows x."""
    return np.asarray(np.einsum("ij,ij->i", x, x) > (math.sqrt(x.shape[1]) + SPIKE) ** 2)


def without_spikes(x: Array) -> tuple[Array, Array]:
    """x with its spikes cut to the usual length, whitened again; and that whitening matrix."""
    x, rewhitening = x.copy(), np.eye(x.shape[1])
    for _round in range(ROUNDS):
        spikes = are_spikes(x)
        if not spikes.any():
            break
        x[spikes] /= np.sqrt(np.mean(x[spikes] ** 2, axis=1, keepdims=True))
        x -= column_means(x).astype(x.dtype)
        variances, directions = np.linalg.eigh((x.T @ x).astype(np.float64) / len(x))
        step = directions / np.sqrt(np.maximum(variances, np.finfo(x.dtype).eps)) @ directions.T
        x, rewhitening = x @ step.astype(x.dtype), rewhitening @ step
    return x, rewhitening


def belong_to_sources(responses: Array) -> bool:
    """Whether most spikes are one source's own, as a heartbeat is, and no fault of a sensor."""
    squares = np.square(responses)
    return bool(np.median(squares.max(axis=1) / squares.sum(axis=1)) > ONE_SOURCE)
