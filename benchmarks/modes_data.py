"""Data with separate modes, whose true distribution is known."""

import numpy as np

from lab_common.arrays import Array

CLUSTER_SHARES = (0.40, 0.30, 0.15, 0.10, 0.05)
SWEEPS = 300  # from all spins up, which is ample below the critical temperature


def ising(side: int, temperature: float, rows: int, share_up: float, seed: int) -> Array:
    """Spins on a periodic square lattice of even side, as bits. `share_up` of the rows point up."""
    rng = np.random.default_rng(seed)
    spins = np.ones((rows, side, side), np.float32)
    black = np.indices((side, side)).sum(axis=0) % 2 == 0
    for squares in [black, ~black] * SWEEPS:
        field = sum(np.roll(spins, shift, axis) for shift in (1, -1) for axis in (1, 2))
        up = 2 * rng.random(spins.shape, np.float32) - 1 < np.tanh(field / temperature)
        spins = np.where(squares, np.where(up, np.float32(1), np.float32(-1)), spins)
    spins[rng.random(rows) > share_up] *= -1
    return (spins > 0).reshape(rows, -1).astype(np.float32)


def cluster_centres(count: int, bits: int) -> Array:
    """Each bit's probability in each cluster: 0.1 or 0.9."""
    return np.random.default_rng(count).choice([0.1, 0.9], (count, bits))


def clusters(shares: tuple[float, ...], bits: int, rows: int, seed: int) -> Array:
    rng = np.random.default_rng(seed)
    p = cluster_centres(len(shares), bits)[rng.choice(len(shares), rows, p=shares)]
    return (rng.random(p.shape) < p).astype(np.float32)


def cluster_shares(v: Array, count: int) -> Array:
    """The share of the rows that is nearest to each centre."""
    nearest = ((2.0 * v - 1) @ (cluster_centres(count, v.shape[1]) - 0.5).T).argmax(axis=1)
    return np.bincount(nearest, minlength=count) / len(v)
