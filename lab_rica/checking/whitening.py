"""The check of zca2.

The patches are built from known directions with known variances s. ZCA multiplies each direction
by a gain of 1 / sqrt(s + epsilon), so the gains show what a function did, and with which epsilon.
"""

import tracemalloc
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from lab_common.arrays import Array
from lab_common.checking.results import UNUSUAL, as_shape
from lab_common.checking.verdicts import Conventions, Mistake, Theirs, require_arguments, takes
from lab_rica.checking.layouts import COLUMNS, ROWS, Layout, in_any_layout

N, PIXELS = 300, 81  # Solutions that draw figures expect 9 x 9 pixels, and 200 patches or more.
VARIANCES = np.geomspace(1, 1e-10, PIXELS)  # The first is that of each patch's own mean.
EPSILONS = (3e-3, 1e-4)  # for the run without an empty direction, and the run with one
LEAST_EPSILON = 1e-12  # A smaller one lets rounding errors grow a millionfold.
NO_GAIN = 1e-7  # Less is only rounding: the direction was dropped.
TOLERANCE = 3e-3  # float32 loses this much on the small variances.
SAME_EPSILON = 0.03  # Dividing by n - 1, or working in float32, moves the fitted one by less.
NEEDS_EPSILON = " Is epsilon left out? Rounding leaves an empty direction at or below zero."


class Rule(NamedTuple):
    """gain ** exponent = scale * s ** root + epsilon, where `scale` is 1 if all is well."""

    exponent: float
    root: float = 1
    mistake: str = ""


RULES = [
    Rule(-2),
    Rule(-1, mistake="The square root is missing: it divides by variances."),
    Rule(-1, root=0.5, mistake="epsilon is added outside the square root."),
    Rule(2, mistake="It multiplies by the spread, where it should divide."),
    Rule(1, mistake="It multiplies by the variance, where it should divide by its square root."),
    Rule(-2, root=0.5, mistake="It takes the patches' singular values for their variances."),
    Rule(-2, root=2, mistake="It squares the eigenvalues, which are variances already."),
]


class Patches(NamedTuple):
    scores: Array  # (N, PIXELS): uncorrelated columns of mean 0 and variance 1
    variances: Array
    directions: Array  # (PIXELS, PIXELS): orthonormal rows, of which the first is constant

    def scaled(self, gains: Array | float = 1) -> Array:
        return np.asarray((self.scores * np.sqrt(self.variances) * gains) @ self.directions)


def known_patches(variances: Array) -> Patches:
    """Every pixel has mean 0, so it makes no difference whether the mean patch is subtracted."""
    rng = np.random.default_rng(0)

    def orthonormal(rows: int, columns: int) -> Array:
        """Columns, of which the first is constant."""
        drawn = np.column_stack([np.ones(rows), rng.standard_normal((rows, columns - 1))])
        return np.linalg.qr(drawn)[0]

    scores = np.sqrt(N) * orthonormal(N, PIXELS + 1)[:, 1:]
    return Patches(scores, variances, orthonormal(PIXELS, PIXELS).T)


def check_zca2(zca2: Theirs) -> Conventions:
    require_arguments(zca2, 1, 2)
    return in_any_layout(partial(check_in_layout, zca2), _likely_layouts(zca2))


def call_zca2(zca2: Theirs, x: Array, epsilon: float) -> Any:
    """The whitened patches. A second output is often not the whitening matrix, so it is ignored."""
    result = zca2(x, epsilon) if takes(zca2, 2) else zca2(x)
    return (
        result[0]
        if isinstance(result, tuple | list) and result and np.ndim(result[0]) == 2
        else result
    )


def _likely_layouts(zca2: Theirs) -> Sequence[Layout]:
    """Any layout but one in which it makes an array of (patches, patches).

    The results cannot show the layout. Whitening the transpose gives the same numbers but for
    the count that divides the covariance, so a wrong count would pass as the other layout.
    """
    patches = np.random.default_rng(0).standard_normal((200, 4))
    too_much = len(patches) ** 2 * np.dtype(np.float32).itemsize

    def peak_memory(layout: Layout) -> int:
        tracemalloc.start()
        with suppress(Exception):  # The check itself will report it.
            call_zca2(zca2, layout.arrange(patches), EPSILONS[0])
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    with suppress(Exception):  # Its own imports happen now, and are not counted.
        call_zca2(zca2, np.eye(4), EPSILONS[0])
    return [layout for layout in (ROWS, COLUMNS) if peak_memory(layout) < too_much] or (
        ROWS,
        COLUMNS,
    )


def check_in_layout(zca2: Theirs, layout: Layout) -> Conventions:
    def epsilon_used(variances: Array, given: float) -> float:
        patches = known_patches(variances)
        x = layout.arrange(patches.scaled())
        whitened = as_shape(call_zca2(zca2, x, given), x.shape, "The result", NEEDS_EPSILON)
        return _diagnose(patches, layout.arrange(whitened))

    with_an_empty_direction = np.append(VARIANCES[:-1], 0)
    used = epsilon_used(VARIANCES, EPSILONS[0]), epsilon_used(with_an_empty_direction, EPSILONS[1])
    if np.allclose(used, EPSILONS, rtol=SAME_EPSILON, atol=0):
        return Conventions(str(layout), layout.columns)
    if not np.isclose(*used, rtol=SAME_EPSILON, atol=0):
        raise Mistake(f"Given an epsilon of {EPSILONS[0]:g}, it adds {used[0]:.2g}.")
    own = float(f"{used[0]:.2g}")
    return Conventions(f"{layout}, its own epsilon of {own:g}", layout.columns, own_epsilon=own)


def _diagnose(patches: Patches, whitened: Array) -> float:
    """The epsilon of a right result. Otherwise, raise every mistake that can be seen in it."""
    images = patches.scores.T @ whitened / N  # Row i is what became of direction i.
    sizes = np.linalg.norm(images, axis=1)
    if not _close(patches.scores @ images, whitened):
        raise Mistake(UNUSUAL, "It does not multiply every patch by one matrix.", insight=2)
    if not _close(images @ images.T, np.diag(sizes**2)):
        raise Mistake(
            UNUSUAL,
            "It does not scale the covariance's eigenvectors: check each transpose.",
            insight=2,
        )

    s = patches.variances
    gains = sizes / np.sqrt(np.where(s > 0, s, np.inf))
    kept = gains > NO_GAIN
    kept[0] = False  # It may subtract each patch's own mean, so that direction is judged apart.
    if kept.sum() < 3:
        raise Mistake("It drops nearly every direction, and ZCA keeps them all.", insight=2)
    for rule in RULES:
        scale, epsilon, gain = _fit(rule, s[kept], gains[kept])
        if _close(sizes[kept], np.sqrt(s[kept]) * gain(s[kept])):
            break
    else:
        last = np.flatnonzero(kept)[-1]
        raise Mistake(
            UNUSUAL,
            f"It multiplies a direction of variance s = {s[1]:.2g} by {gains[1]:.3g}, and one of "
            f"{s[last]:.2g} by {gains[last]:.3g}, where 1 / sqrt(s + epsilon) was expected.",
            insight=2,
        )

    mistakes = [rule.mistake] if rule.mistake else []
    if _close(gains[kept], np.ones(kept.sum())):
        raise Mistake("It does not rescale the patches at all.")
    if rule.root == 1 and not 1 - TOLERANCE < scale < N / (N - 1) + TOLERANCE:
        mistakes.append(_wrong_count(scale))
    if epsilon < LEAST_EPSILON * scale:
        mistakes.append("epsilon is left out, or is too small to limit the gain.")
    wanted = np.sqrt(s) * gain(np.where(s > 0, s, 1))
    if not _close(sizes[1:], wanted[1:]):
        mistakes.append("It drops the directions of least variance, and ZCA keeps them all.")
    if sizes[0] > TOLERANCE * wanted[0] and not _close(sizes[0], wanted[0]):
        mistakes.append(
            "It subtracts each patch's mean for the covariance, but not for the result."
        )
    if not _close(images, sizes[:, None] * patches.directions):
        mistakes.append("There is no rotation back to the pixels: that is PCA whitening, not ZCA.")
    if mistakes:
        raise Mistake(*mistakes)
    return epsilon


def _fit(rule: Rule, s: Array, gains: Array) -> tuple[float, float, Callable[[Array], Array]]:
    """The rule's scale and epsilon by least squares, and the gain that they give a variance."""
    terms = np.column_stack([s**rule.root, np.ones_like(s)]) / gains[:, None] ** rule.exponent
    units = np.linalg.norm(terms, axis=0)  # The two columns may differ by many powers of ten.
    scale, epsilon = np.linalg.lstsq(terms / units, np.ones_like(s), rcond=None)[0] / units
    return scale, epsilon, lambda s: np.abs(scale * s**rule.root + epsilon) ** (1 / rule.exponent)


def _wrong_count(scale: float) -> str:
    if np.isclose(scale, N, rtol=0.02):
        return "The covariance is a sum over patches, not a mean."
    if np.isclose(scale, N / PIXELS, rtol=0.02):
        return "The covariance is divided by the number of pixels, not of patches."
    return f"The covariance, or the result, is scaled: the variances count {scale:.3g} times."


def _close(found: Any, wanted: Any) -> bool:
    return bool(np.linalg.norm(found - wanted) <= TOLERANCE * np.linalg.norm(wanted))
