"""Numbers that describe a bank of filters W (features, pixels)."""

import numpy as np

from lab_common.arrays import Array
from lab_common.running.blocks import row_blocks
from lab_rica.patches import unit_length
from lab_rica.scatter import scatter_matrix

TWIN_COSINE = 0.9


def measure(W: Array, patches: Array) -> dict[str, float]:
    """On preprocessed patches x (n, pixels), with responses z = W x and reconstructions W' z:

    reconstruction_error: sum |W' z - x|^2 / sum |x|^2. 0 is perfect; 1 is no better than zeros.
    gain: sum x . W' z / sum |x|^2. Above 1, the reconstruction overshoots.
    sparsity: mean |z| over root mean square z, averaged over filters. Lower is sparser; a normal
        distribution gives 0.80, and a Laplace distribution 0.71.
    largest_cosine, twins: the most alike pair, and how many filters have a near-duplicate.
    """
    scatter = scatter_matrix(patches)
    R = W.T @ W - np.eye(len(scatter))
    energies = np.sum(W @ scatter * W, axis=1)
    sizes = sum(np.abs(patches[rows] @ W.T).sum(axis=0) for rows in row_blocks(len(patches), 2000))
    nearest = nearest_cosines(W)
    return {
        "reconstruction_error": float(np.sum(R @ scatter * R) / np.trace(scatter)),
        "gain": float(energies.sum() / np.trace(scatter)),
        "sparsity": float(np.mean(sizes / np.sqrt(len(patches) * np.maximum(energies, 1e-300)))),
        "largest_cosine": float(nearest.max()),
        "twins": int(np.count_nonzero(nearest > TWIN_COSINE)),
    }


def nearest_cosines(W: Array) -> Array:
    """Each filter's largest |cosine| with another, (features,). A filter's sign means nothing."""
    unit = unit_length(W, 1e-300)
    cosines = np.abs(unit @ unit.T)
    np.fill_diagonal(cosines, 0)
    nearest: Array = cosines.max(axis=1)
    return nearest
