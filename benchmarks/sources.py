"""Sources of many kinds, and measures of how well a recording has been separated."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.stats import differential_entropy

from lab_common.arrays import Array

Draw = Callable[[np.random.Generator, tuple[int, int]], Array]

KINDS: dict[str, Draw] = {
    "Laplace": lambda rng, size: rng.laplace(size=size),
    "logistic": lambda rng, size: rng.logistic(size=size),
    "Student's t, 15 degrees": lambda rng, size: rng.standard_t(15, size),
    "Student's t, 3 degrees": lambda rng, size: rng.standard_t(3, size),
    "gamma, shape 8": lambda rng, size: rng.gamma(8, size=size),
    "exponential": lambda rng, size: rng.exponential(size=size),
    "log-normal": lambda rng, size: rng.lognormal(size=size),
    "uniform": lambda rng, size: rng.uniform(size=size),
    "triangular": lambda rng, size: rng.triangular(-1, 0, 1, size),
    "two unequal humps": lambda rng, size: rng.normal(3 * (rng.random(size) < 0.25)),
    "bits": lambda rng, size: 1.0 * (rng.random(size) < 0.5),
    "mostly zero": lambda rng, size: rng.normal(size=size) * (rng.random(size) < 0.05),
}
RECURS = 0.95  # A component has come back if it correlates with one of another run by more.


def mixture(kind: str, rows: int, sources: int, seed: int, spikes: int = 0) -> tuple[Array, Array]:
    """The channels and their mixing matrix. A spike adds 50 standard deviations to one channel."""
    rng = np.random.default_rng(seed)
    mixing = rng.standard_normal((sources, sources))
    x = KINDS[kind](rng, (rows, sources)) @ mixing.T
    channels = rng.integers(sources, size=spikes)
    x[rng.integers(rows, size=spikes), channels] += 50 * x.std(axis=0)[channels]
    return x, mixing


def information_removed(x: Array, unmixing: Array) -> float:
    """How much less mutual information, in nats, the components have than the channels."""
    before, after = (differential_entropy(z, method="vasicek").sum() for z in (x, x @ unmixing.T))
    return float(before - after + np.linalg.slogdet(unmixing)[1])


def recurring(x: Array, first: Array, second: Array) -> int:
    count = len(first)
    correlations = np.abs(np.corrcoef(first @ x.T, second @ x.T)[:count, count:])
    return int(np.sum(correlations[linear_sum_assignment(-correlations)] > RECURS))
