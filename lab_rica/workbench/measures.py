"""Numbers that describe a bank of filters W (features, pixels)."""

import numpy as np

from lab_common.arrays import Array
from lab_common.blocks import row_blocks
from lab_rica.workbench.fitting.penalties import torus_pools
from lab_rica.workbench.models.trained import unit_rows

TWIN_COSINE = 0.9


def measure(W: Array, patches: Array, scale: float = 1) -> dict[str, float]:
    """On preprocessed patches x (n, pixels), with responses z = W x and reconstructions
    r = scale W' z:

    reconstruction_error: sum |r - x|^2 / sum |x|^2. 0 is perfect; 1 is no better than zeros.
    gain: sum x . r / sum |x|^2. Above 1, the reconstruction overshoots.
    sparsity: mean |z| over root mean square z, averaged over filters. Lower is sparser; a normal
        distribution gives 0.80, and a Laplace distribution 0.71.
    largest_cosine, twins: the most alike pair, and how many filters have a near-duplicate.
    """
    scatter = (patches.T @ patches).astype(np.float64)
    R = scale * W.T @ W - np.eye(len(scatter))
    energies = np.sum(W @ scatter * W, axis=1)
    sizes = sum(
        np.abs(patches[rows] @ W.T).sum(axis=0)
        for rows in row_blocks(len(patches), max(W.shape), W.size)
    )
    nearest = nearest_cosines(W)
    return {
        "reconstruction_error": float(np.sum(R @ scatter * R) / np.trace(scatter)),
        "gain": float(scale * energies.sum() / np.trace(scatter)),
        "sparsity": float(np.mean(sizes / np.sqrt(len(patches) * np.maximum(energies, 1e-300)))),
        "largest_cosine": float(nearest.max()),
        "twins": int(np.count_nonzero(nearest > TWIN_COSINE)),
    }


def nearest_cosines(W: Array) -> Array:
    """Each filter's largest |cosine| with another, (features,). A filter's sign means nothing."""
    unit = unit_rows(W)
    cosines = np.abs(unit @ unit.T)
    np.fill_diagonal(cosines, 0)
    nearest: Array = cosines.max(axis=1)
    return nearest


def energy_correlations(W: Array, patches: Array, pooling: int) -> tuple[float, float]:
    """The mean correlation of z^2 for filters that touch on the torus, and for those that share
    no pool or, on a torus so small that all do, the fewest.
    """
    correlations = np.corrcoef(np.square(W @ patches[:50_000].T))
    pools, others = torus_pools(len(W), pooling), ~np.eye(len(W), dtype=bool)
    shared, touching = pools.T @ pools, torus_pools(len(W), 2)
    near = (touching.T @ touching > 0) & others
    return float(correlations[near].mean()), float(correlations[shared == shared.min()].mean())


def amari_index(product: Array) -> float:
    """How far unmixing @ mixing is from a scaled permutation: 0 is perfect, and 1 the worst."""
    p = np.abs(product)
    excess = sum((p.sum(axis=axis) / p.max(axis=axis) - 1).sum() for axis in (0, 1))
    return float(excess / (2 * len(p) * (len(p) - 1)))
