"""Step 1: the RICA cost and its gradient. docs/rica.md derives every line.

    cost = sum over patches x of   lam * sum sqrt((W x)^2 + epsilon)  +  |W' W x - x|^2 / 2

W is (features, pixels). Patches are the rows of X, (n, pixels).
"""

import numpy as np

from lab_common.arrays import Array
from lab_common.running.blocks import row_blocks, sum_blocks
from lab_rica.scatter import scatter_matrix

NORM_EPSILON = 1e-5  # The starter code's guard against a row of zeros.


def soft_ica_cost(W: Array, patches: Array, lam: float, epsilon: float) -> tuple[float, Array]:
    """The cost at the unit-length rows of W, and its gradient with respect to W itself."""
    W, lengths = project_rows(W)
    sparsity, sparsity_grad = _sparsity_in_blocks(W, patches, epsilon)
    reconstruction, reconstruction_grad = reconstruction_term(W, scatter_matrix(patches))

    cost = lam * sparsity + reconstruction
    grad = lam * sparsity_grad + reconstruction_grad
    return float(cost), project_rows_gradient(grad, W, lengths).astype(patches.dtype)


def sparsity_term(W: Array, X: Array, epsilon: float) -> tuple[float, Array]:
    """The smooth L1 norm, sum sqrt(z^2 + epsilon) of z = W x, and sum (z / sqrt(...)) x'."""
    z = X @ W.T
    smooth_abs = np.square(z)
    smooth_abs += epsilon
    np.sqrt(smooth_abs, out=smooth_abs)
    z /= smooth_abs  # Now the slope of the smooth L1 norm.
    return float(smooth_abs.sum()), z.T @ X


def reconstruction_term(W: Array, scatter: Array) -> tuple[float, Array]:
    """sum |W' W x - x|^2 / 2 and its gradient, from scatter = sum x x' alone.

    The residual of x is r = R x with R = W' W - I, so the sum of r x' over patches is R scatter.
    """
    R = W.T @ W - np.eye(W.shape[1], dtype=W.dtype)
    residual_by_input = R @ scatter
    encoder_term = W @ residual_by_input  # sum W r x', where W first multiplies x
    decoder_term = W @ residual_by_input.T  # sum (W x) r', where W' maps back
    return float(np.sum(residual_by_input * R)) / 2, encoder_term + decoder_term


def project_rows(W: Array) -> tuple[Array, Array]:
    """Each row w over its length sqrt(|w|^2 + NORM_EPSILON), so that no filter can shrink away."""
    lengths = np.sqrt(np.sum(W * W, axis=1, keepdims=True) + NORM_EPSILON)
    return W / lengths, lengths


def project_rows_gradient(grad: Array, unit_W: Array, lengths: Array) -> Array:
    """Back through project_rows: (g - (g . u) u) / length, for a unit row u with gradient g."""
    across_row: Array = grad - np.sum(grad * unit_W, axis=1, keepdims=True) * unit_W
    return across_row / lengths


def _sparsity_in_blocks(W: Array, X: Array, epsilon: float) -> list[Array]:
    """sparsity_term in the precision of X, on blocks whose responses stay in a core's cache."""
    W = W.astype(X.dtype)
    blocks = row_blocks(len(X), max(800, 125_000 // len(W)))
    return sum_blocks(lambda rows: sparsity_term(W, X[rows], epsilon), blocks)
