"""Which cost does a function compute? Its values at a few points are matched with known forms."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lab_common.arrays import Array

N, PIXELS, FEATURES = 23, 9, 4  # All different, so that a transpose cannot pass.
EPSILON = 0.2
TOLERANCE = 3e-4  # Allows for float32, and for a small guard against a row of zeros.
ROUNDS = 60  # of refining epsilon, at most. A large one needs many.

# The right form of each term comes first. The others are named by what is wrong with them.
SPARSITY: dict[str, Callable[[Array, float], float]] = {
    "": lambda z, epsilon: np.sqrt(z**2 + epsilon).sum(),
    "The L1 term takes one square root for each patch, not for each response.": (
        lambda z, epsilon: np.sqrt(np.sum(z**2, axis=1) + epsilon).sum()
    ),
    "The L1 term takes one square root of the whole sum, not of each response.": (
        lambda z, epsilon: np.sqrt(np.sum(z**2) + epsilon)
    ),
    "The L1 term is a matrix's 1-norm, which counts only the largest patch.": (
        lambda z, epsilon: np.sqrt(z**2 + epsilon).sum(axis=1).max()
    ),
}
RECONSTRUCTION: dict[str, Callable[[Array], float]] = {
    "": lambda r: np.sum(r**2) / 2,
    "The reconstruction term is a matrix's 2-norm, not the sum of the squared errors.": (
        lambda r: float(np.linalg.norm(r, 2)) ** 2 / 2
    ),
    "The reconstruction term's norm is not squared.": lambda r: float(np.linalg.norm(r)) / 2,
    "The norm of each patch's reconstruction error is not squared.": (
        lambda r: np.linalg.norm(r, axis=1).sum() / 2
    ),
}


class Point(NamedTuple):
    W: Array
    X: Array

    def filters(self, projected: bool) -> Array:
        return self.W / np.linalg.norm(self.W, axis=1, keepdims=True) if projected else self.W

    def responses(self, projected: bool) -> Array:
        return np.asarray(self.X @ self.filters(projected).T)

    def residuals(self, projected: bool) -> Array:
        return np.asarray(self.responses(projected) @ self.filters(projected) - self.X)


def _points() -> list[Point]:
    """The terms grow differently with the patches' scale, which tells them apart. The first point
    is for the gradient. The last is blank, so that only epsilon is left in its cost."""
    rng = np.random.default_rng(0)
    return [
        Point(rng.standard_normal((FEATURES, PIXELS)), scale * rng.standard_normal((N, PIXELS)))
        for scale in (1, 10, 5, 2, 0.5, 0.2, 0.1, 0)
    ]


POINTS = _points()


class Form(NamedTuple):
    projected: bool  # The rows of W are first scaled to unit length.
    sparsity: str
    reconstruction: str


class Match(NamedTuple):
    """cost = l1_weight * SPARSITY(z, epsilon) + reconstruction_weight * RECONSTRUCTION(r)"""

    error: float
    form: Form
    epsilon: float
    l1_weight: float
    reconstruction_weight: float


def best_match(costs: Array) -> Match:
    """The most usual form that explains the cost at each of the POINTS, or else the closest."""
    matches = []
    for sparsity, reconstruction, projected in itertools.product(
        SPARSITY, RECONSTRUCTION, (True, False)
    ):
        matches.append(match(Form(projected, sparsity, reconstruction), costs))
        if matches[-1].error < TOLERANCE:
            break
    return min(matches, key=lambda found: found.error)


def match(form: Form, costs: Array) -> Match:
    responses = [point.responses(form.projected) for point in POINTS]
    errors = [RECONSTRUCTION[form.reconstruction](p.residuals(form.projected)) for p in POINTS]
    sizes = np.abs(costs[:-1]) + np.finfo(float).tiny
    epsilon = EPSILON if costs[-1] else 0.0
    for _round in range(ROUNDS):
        before = epsilon
        penalties = [SPARSITY[form.sparsity](z, epsilon) for z in responses]
        terms = np.column_stack([penalties, errors])[:-1]
        weights = np.linalg.lstsq(terms / sizes[:, None], costs[:-1] / sizes, rcond=None)[0]
        if explained := weights[0] * penalties[-1]:  # It grows as the square root of epsilon.
            epsilon = min(epsilon * (costs[-1] / explained) ** 2, 1 / TOLERANCE)
        if np.isclose(epsilon, before, rtol=1e-6, atol=0):
            break
    error = np.abs((terms @ weights - costs[:-1]) / sizes).max()
    return Match(float(error), form, float(epsilon), *map(float, weights))
