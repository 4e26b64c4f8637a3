"""Step 1: the RICA cost and its gradient. W is (features, pixels), and patches are rows.

cost = sum over patches x of   lam * sum sqrt((W x)^2 + epsilon)  +  |W' W x - x|^2 / 2
"""

import math
from typing import Any

import numpy as np

from lab_rica.patches import Array

NORM_EPSILON = 1e-5  # The starter code's guard against a row of zeros.


def soft_ica_cost(W: Array, patches: Array, lam: float, epsilon: float) -> tuple[float, Array]:
    """The cost at the unit-length rows of W, and its gradient with respect to W itself."""
    W, lengths = project_rows(W)
    sparsity, sparsity_grad = sparsity_term(W, patches, epsilon)
    reconstruction, reconstruction_grad = reconstruction_term(W, patches.T @ patches)

    cost = lam * sparsity + reconstruction
    grad = lam * sparsity_grad + reconstruction_grad
    return float(cost), project_rows_gradient(grad, W, lengths).astype(patches.dtype)


def smooth_l1(z: Array, epsilon: Any) -> tuple[Array, Array]:
    """sqrt(z^2 + epsilon) and its slope, z / sqrt(z^2 + epsilon), for each response."""
    value = np.square(z)
    value += epsilon
    np.sqrt(value, out=value)
    return value, z / value


def sparsity_term(
    W: Array, patches: Array, epsilon: float, penalty: Any = smooth_l1, mapper: Any = map
) -> tuple[float, Array]:
    """The sum of the penalty of z = W x, and its gradient, the sum of slope x'."""
    W = W.astype(patches.dtype)

    def of_block(X: Array) -> tuple[float, Array]:
        value, slope = penalty(W @ X.T, epsilon)
        return float(value.sum()), slope @ X

    size = max(800, 125_000 // len(W))  # So few patches' responses stay in the processor's cache.
    count = 1 if len(patches) <= size else 2 * math.ceil(len(patches) / size / 2)
    total, grad = 0.0, np.zeros_like(W)
    for value, block_grad in mapper(of_block, np.array_split(patches, count)):
        total += value
        grad += block_grad
    return total, grad


def reconstruction_term(W: Array, scatter: Array) -> tuple[float, Array]:
    """sum |W' W x - x|^2 / 2 and its gradient, from scatter = sum x x' alone.
    The residual of x is r = R x with R = W' W - I, so the sum of r x' is R scatter."""
    R = W.T @ W - np.eye(W.shape[1], dtype=W.dtype)
    residual_by_input = R @ scatter
    encoder_term = W @ residual_by_input  # sum W r x', where W first multiplies x
    decoder_term = W @ residual_by_input.T  # sum (W x) r', where W' maps back
    return float(np.vdot(residual_by_input, R)) / 2, encoder_term + decoder_term


def project_rows(W: Array) -> tuple[Array, Array]:
    """Each row w over its length sqrt(|w|^2 + NORM_EPSILON), so that no filter can shrink away."""
    lengths = np.sqrt(np.sum(W * W, axis=1, keepdims=True) + NORM_EPSILON)
    return W / lengths, lengths


def project_rows_gradient(grad: Array, unit_W: Array, lengths: Array) -> Array:
    """Back through project_rows: (g - (g . u) u) / length, for a unit row u with gradient g."""
    across_row: Array = grad - np.sum(grad * unit_W, axis=1, keepdims=True) * unit_W
    return across_row / lengths
