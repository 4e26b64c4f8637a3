"""The check of soft_ica_cost: first the weight of each term in the cost, then in the gradient."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from lab_common.arrays import Array
from lab_common.checking.results import UNUSUAL, as_shape, furthest_off
from lab_common.checking.verdicts import Conventions, Mistake, Theirs, require_arguments
from lab_rica.checking.cost_terms import (
    EPSILON,
    FEATURES,
    PIXELS,
    POINTS,
    RECONSTRUCTION,
    TOLERANCE,
    Match,
    N,
    best_match,
    match,
)
from lab_rica.checking.layouts import COLUMNS, ROWS, Layout, in_any_layout

LAM = 10.0  # So large that the two terms are of like size, and neither is lost in rounding.
WEIGHT_TOLERANCE = 1e-3  # A fitted weight is a little less exact than the numbers that it fits.


def check_soft_ica_cost(soft_ica_cost: Theirs) -> Conventions:
    require_arguments(soft_ica_cost, 4)
    return in_any_layout(partial(check_in_layout, soft_ica_cost), (ROWS, COLUMNS))


def check_in_layout(soft_ica_cost: Theirs, layout: Layout) -> Conventions:
    def run(lam: float) -> tuple[Array, Array]:
        """The cost at every point, and the gradient at the first."""
        results = [soft_ica_cost(W.copy(), layout.arrange(X), lam, EPSILON) for W, X in POINTS]
        if not all(isinstance(result, tuple | list) and len(result) == 2 for result in results):
            raise Mistake("It must return two things: the cost and the gradient.")
        costs = np.array([as_shape(cost, (), "The cost") for cost, _ in results])
        return costs, as_shape(results[0][1], (FEATURES, PIXELS), "The gradient")

    (costs, grad), (costs_at_twice, grad_at_twice) = run(LAM), run(2 * LAM)
    cost = best_match(costs)
    if not (cost.error < TOLERANCE and costs[:-1].all()):
        raise _unknown_cost(2 * costs[0] - costs_at_twice[0])
    at_twice = match(cost.form, costs_at_twice)
    count = _count(cost.reconstruction_weight)
    mistakes = list(_cost_mistakes(cost, at_twice))
    mistakes += _gradient_mistakes(grad, cost, LAM, count) or _gradient_mistakes(
        grad_at_twice, at_twice, 2 * LAM, count
    )
    if mistakes:
        raise Mistake(*mistakes)

    notes = [str(layout), "a sum" if count == 1 else "a mean"]
    notes.append("rows of W at unit length" if cost.form.projected else "W as it is")
    own = None if _is(cost.epsilon / EPSILON, 1, 0.01) else float(f"{cost.epsilon:.2g}")
    if own:
        notes.append(f"its own epsilon of {own:g}")
    return Conventions(", ".join(notes), layout.columns, mean=count > 1, own_epsilon=own)


def _unknown_cost(at_zero: float) -> Mistake:
    """`at_zero` is their cost at the first point, carried back to lam = 0."""
    wanted = [RECONSTRUCTION[""](POINTS[0].residuals(projected)) for projected in (True, False)]
    if any(_is(at_zero * count, value) for value in wanted for count in (1, N)):
        hint = "The reconstruction term is right, so check the L1 term and its smooth form."
    else:
        hint = (
            f"At lam = 0 the cost is {at_zero:.4g}, where {wanted[0]:.4g} was expected, or "
            f"{wanted[1]:.4g} with W as it is: check the reconstruction term."
        )
    return Mistake(UNUSUAL, hint)


def _power(weight: float, at_twice: float) -> int:
    """How many times lam multiplies a term, from its weights at LAM and at twice that."""
    return next((power for power in (1, 2, -1) if _is(at_twice, weight * 2.0**power)), 0)


def _count(weight: float) -> int:
    """1 for a sum and N for a mean, whichever the weight is nearer to."""
    return 1 if abs(weight) > N**-0.5 else N


def _cost_mistakes(cost: Match, at_twice: Match) -> Iterator[str]:
    yield from filter(None, (cost.form.sparsity, cost.form.reconstruction))
    lam_on_errors = _power(cost.reconstruction_weight, at_twice.reconstruction_weight)
    if lam_on_errors:
        yield "lam multiplies the reconstruction term, and belongs on the L1 term alone."
    reconstruction = cost.reconstruction_weight / LAM**lam_on_errors
    count = _count(reconstruction)
    if _is(reconstruction * count, 2):
        yield "The half is left out: the cost's reconstruction term is off by a factor of 2."
    elif not _is(reconstruction * count, 1):
        yield _off_by("The cost's reconstruction term", reconstruction, count)

    if abs(cost.l1_weight) < 1e-5 * abs(reconstruction):  # under any lam that is in use
        yield "The L1 term is missing from the cost."
        return
    if not cost.epsilon:
        yield "The L1 term is not smoothed: epsilon is left out."
    lam_on_l1 = _power(cost.l1_weight, at_twice.l1_weight)
    l1 = cost.l1_weight / LAM**lam_on_l1
    if lam_on_l1 == 0:
        yield "lam (lambda) is left out: the cost's L1 term does not change with it."
        return
    if lam_on_l1 != 1:
        yield f"The cost's L1 term has lam to the power {lam_on_l1}."
    if count == 1 and (_is(l1, 1 / N) or _is(l1, 1 / N / FEATURES)):
        yield "Only the L1 term is a mean; the other is a sum."
    elif count == N and _is(l1, 1):
        yield "Only the reconstruction term is a mean; the other is a sum."
    elif not _is(l1 * count, 1):
        yield _off_by("The cost's L1 term", l1, count)


def _off_by(term: str, weight: float, count: int) -> str:
    if _is(weight * N * FEATURES, 1) or any(_is(weight * N * PIXELS, half) for half in (1, 2)):
        return f"{term} is a mean over every entry, not over patches."
    return f"{term} is off by {_factor(weight * count)}"


def _gradient_mistakes(grad: Array, cost: Match, lam: float, count: int) -> list[str]:
    """A term passes if it fits their own cost or the right one, so no mistake is told twice."""
    projected = cost.form.projected
    point = POINTS[0]
    U, z, r = point.filters(projected), point.responses(projected), point.residuals(projected)
    slopes = {
        "": z / np.sqrt(z**2 + (cost.epsilon or EPSILON)),
        "The slope of the L1 term is the sign, not that of the smooth form.": np.sign(z),
        "The slope of the L1 term lacks its numerator, Wx.": 1 / np.sqrt(z**2 + cost.epsilon),
    }
    ways_back = _ways_back(point.W) if projected else [lambda g: g]
    if not grad.any():
        return ["The gradient is zero."]
    for back, wrong_slope in itertools.product(ways_back, slopes):
        terms = [slopes[wrong_slope].T @ point.X, U @ r.T @ point.X, z.T @ r]
        columns = np.column_stack([back(term).ravel() for term in terms])
        weights = np.linalg.lstsq(columns, grad.ravel(), rcond=None)[0]
        if _close(columns @ weights, grad.ravel()):
            break
    else:
        if cost.form.sparsity or cost.form.reconstruction:  # It may well be the gradient of that.
            return []
        wanted = cost.l1_weight * slopes[""].T @ point.X
        wanted += cost.reconstruction_weight * (U @ r.T @ point.X + z.T @ r)
        where = furthest_off(grad, ways_back[0](wanted), "it")
        return [f"The gradient is not that of the cost, by none of the usual mistakes: {where}"]

    mistakes = [wrong_slope] if wrong_slope and cost.epsilon else []
    if back is not ways_back[0]:
        mistakes.append(
            "The rows of W are scaled to unit length, but the gradient does not go back through "
            "that projection, or only in part."
        )
    l1, encoder, decoder = weights
    if not (_is(l1, cost.l1_weight) or _is(l1, lam / count)):
        if not _close(columns[:, 1:] @ weights[1:], grad.ravel()):
            mistakes.append(_l1_gradient(l1, lam, count))
        else:
            mistakes.append("The L1 term is missing from the gradient.")
    right = (cost.reconstruction_weight, 1 / count)
    for name, weight in (("encoder", encoder), ("decoder", decoder)):
        if abs(weight * count) < WEIGHT_TOLERANCE:
            mistakes.append(f"The {name} term is missing: W is used twice, and each use counts.")
        elif not any(_is(weight, wanted_weight) for wanted_weight in right):
            factor = weight * count
            name = "reconstruction" if _is(encoder, decoder) else name
            mistakes.append(f"The {name} term's gradient is off by {_factor(factor)}")
    return list(dict.fromkeys(mistakes))


def _l1_gradient(weight: float, lam: float, count: int) -> str:
    if _is(weight * count, 1):
        return "lam (lambda) is left out of the gradient."
    return f"The L1 term's gradient is off by {_factor(weight * count / lam)}"


def _ways_back(W: Array) -> list[Callable[[Array], Array]]:
    """From a gradient at the unit rows to one at W: the right way, and three that fall short."""
    lengths = np.linalg.norm(W, axis=1, keepdims=True)
    U = W / lengths

    def across(g: Array) -> Array:
        return np.asarray(g - np.sum(g * U, axis=1, keepdims=True) * U)

    return [lambda g: across(g) / lengths, lambda g: g, lambda g: g / lengths, across]


def _factor(factor: float) -> str:
    words = f"a factor of {factor:.4g}."
    if _is(factor, 2) or _is(factor, 0.5):
        return f"{words} That comes from the half in the cost, or from a square's derivative."
    if _is(factor, N) or _is(factor, 1 / N):
        return f"{words} That is a mean in one place and a sum in another."
    return words


def _is(found: float, wanted: float, tolerance: float = WEIGHT_TOLERANCE) -> bool:
    return abs(found - wanted) <= tolerance * abs(wanted)


def _close(found: Any, wanted: Any) -> bool:
    return bool(np.linalg.norm(found - wanted) <= TOLERANCE * np.linalg.norm(wanted))
