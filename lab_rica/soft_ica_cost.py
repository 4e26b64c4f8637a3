"""Step 1: the RICA cost and its gradient. docs/rica.md derives every line.

    cost = sum over patches x of   lam * sum sqrt((W x)^2 + epsilon)  +  |W' W x - x|^2 / 2

W is (features, pixels). Patches are the rows of X, (n, pixels).
"""

from collections.abc import Callable

import numpy as np

from lab_common.arrays import Array
from lab_common.running.blocks import row_blocks, sum_blocks
from lab_rica.scatter import scatter_matrix

NORM_EPSILON = 1e-5  # The starter code's guard against a row of zeros.


Penalty = Callable[[Array, float], tuple[Array, Array]]


def smooth_l1(z: Array, epsilon: float) -> tuple[Array, Array]:
    """sqrt(z^2 + epsilon) and its slope, z / sqrt(z^2 + epsilon), for each response."""
    value = np.square(z)
    value += epsilon
    np.sqrt(value, out=value)
    return value, z / value


def soft_ica_cost(
    W: Array,
    patches: Array,
    lam: float,
    epsilon: float,
    *,
    penalty: Penalty = smooth_l1,
    gain: float = 1,
) -> tuple[float, Array]:
    """The cost at the unit-length rows of W, and its gradient with respect to W itself.

    The handout has no other `penalty` or `gain`: they serve variants/.
    """
    W, lengths = project_rows(W)
    sparsity, sparsity_grad = sparsity_term(W, patches, epsilon, penalty)
    reconstruction, reconstruction_grad = reconstruction_term(W, scatter_matrix(patches), gain)

    cost = lam * sparsity + reconstruction
    grad = lam * sparsity_grad + reconstruction_grad
    return float(cost), project_rows_gradient(grad, W, lengths).astype(patches.dtype)


def sparsity_term(W: Array, X: Array, epsilon: float, penalty: Penalty = smooth_l1) -> list[Array]:
    """The sum of the penalty of z = W x, and its gradient, the sum of slope x'."""
    W = W.astype(X.dtype)

    def of_block(rows: slice) -> tuple[float, Array]:
        value, slope = penalty(W @ X[rows].T, epsilon)
        return float(value.sum()), slope @ X[rows]

    # A block's responses stay in a core's cache.
    return sum_blocks(of_block, row_blocks(len(X), max(800, 125_000 // len(W))))


def reconstruction_term(W: Array, scatter: Array, gain: float = 1) -> tuple[float, Array]:
    """sum |gain W' W x - x|^2 / 2 and its gradient, from scatter = sum x x' alone.

    The residual of x is r = R x with R = gain W' W - I, so the sum of r x' is R scatter.
    """
    R = gain * (W.T @ W) - np.eye(W.shape[1], dtype=W.dtype)
    residual_by_input = R @ scatter
    encoder_term = W @ residual_by_input  # sum W r x', where W first multiplies x
    decoder_term = W @ residual_by_input.T  # sum (W x) r', where W' maps back
    return float(np.vdot(residual_by_input, R)) / 2, gain * (encoder_term + decoder_term)


def project_rows(W: Array) -> tuple[Array, Array]:
    """Each row w over its length sqrt(|w|^2 + NORM_EPSILON), so that no filter can shrink away."""
    lengths = np.sqrt(np.sum(W * W, axis=1, keepdims=True) + NORM_EPSILON)
    return W / lengths, lengths


def project_rows_gradient(grad: Array, unit_W: Array, lengths: Array) -> Array:
    """Back through project_rows: (g - (g . u) u) / length, for a unit row u with gradient g."""
    across_row: Array = grad - np.sum(grad * unit_W, axis=1, keepdims=True) * unit_W
    return across_row / lengths
