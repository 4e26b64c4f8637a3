"""Check your own zca2, soft_ica_cost or both, and learn the likely cause if one is wrong.

  zca2(patches, epsilon=1e-4) -> (whitened, whitening), or whitened alone
  soft_ica_cost(W, patches, lam, epsilon) -> (cost, grad)

W is (features, pixels). The patches may be rows or, as in the handout, columns. The cost may be a
sum or a mean over patches, with or without scaling the rows of W to unit length first.
"""

import inspect
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

if not __package__:
    sys.path.insert(1, str(Path(__file__).resolve().parents[1]))

from lab_common.arrays import Array
from lab_common.running.checking import Mistake, Theirs, as_shape, check_file, difference
from lab_common.running.console import script

N, PIXELS, FEATURES = 23, 7, 4  # All different, so that a transpose cannot pass.


def close(found: Any, wanted: Any) -> bool:
    """To within float32, and the small guard against a row of zeros."""
    return bool(np.linalg.norm(found - wanted) <= 3e-4 * np.linalg.norm(wanted))


def either_way(check: Callable[[Callable[[Array], Array]], str]) -> str:
    """Check with patches as rows, then as columns. If both fail, report the more telling way."""
    failures: list[Exception] = []
    for name, arrange in (("rows", np.copy), ("columns", lambda x: np.copy(x.T))):
        try:
            return f"patches as {name}{check(arrange)}"
        except Exception as error:
            failures.append(error)

    def reach(error: Exception) -> tuple[Any, ...]:
        frames = traceback.extract_tb(error.__traceback__)
        theirs = [frame.lineno for frame in frames if frame.filename != __file__]
        return getattr(error, "insight", 0), theirs

    raise max(failures, key=reach)


def check_zca2(zca2: Theirs) -> str:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((N, PIXELS)) @ rng.standard_normal((PIXELS, PIXELS))
    X -= X.mean(axis=0)  # So that it makes no difference whether they centre the pixels.
    takes_epsilon = len(inspect.signature(zca2).parameters) > 1
    epsilon = 0.1 if takes_epsilon else 1e-4

    def whitenings(scale: Callable[[Array], Array]) -> Iterator[tuple[Array, Array]]:
        """Under each fair choice: with or without each patch's own mean, over n or n - 1."""
        for x in (X, X - X.mean(axis=1, keepdims=True)):
            for count in (N, N - 1):
                s, U = np.linalg.eigh(x.T @ x / count)
                matrix = (U * scale(np.maximum(s, 1e-12))) @ U.T
                yield x @ matrix, matrix

    slips: dict[str, Callable[[Array], Array]] = {
        "The square root is missing: it divides by variances.": lambda s: 1 / (s + epsilon),
        "It multiplies by the spread, where it should divide.": lambda s: (s + epsilon) ** 0.5,
        "epsilon is left out.": lambda s: s**-0.5,
        "epsilon is added outside the square root.": lambda s: 1 / (s**0.5 + epsilon),
        "The covariance is a sum over patches, not a mean.": lambda s: (N * s + epsilon) ** -0.5,
    }
    right = list(whitenings(lambda s: (s + epsilon) ** -0.5))

    def check(arrange: Callable[[Array], Array]) -> str:
        result = zca2(arrange(X), *[epsilon] * takes_epsilon)
        whitened, *rest = result if isinstance(result, tuple | list) else [result]
        found = arrange(as_shape(whitened, arrange(X).shape, "The whitened data"))
        theirs = as_shape(rest[0], (PIXELS, PIXELS), "The whitening matrix") if rest else None
        for wanted, matrix in right:
            if close(found, wanted):
                if theirs is not None and not close(theirs, matrix):
                    raise difference(theirs, matrix, "The whitening matrix")
                return ""
        if any(close(found @ found.T, wanted @ wanted.T) for wanted, _ in right):
            raise Mistake(
                "It whitens, but with no rotation back to the pixels: that is PCA, not ZCA."
            )
        for cause, scale in slips.items():
            if any(close(found, wrong) for wrong, _ in whitenings(scale)):
                raise Mistake(cause)
        raise difference(found, right[0][0], "The whitened data, by patch and pixel,")

    return either_way(check)


def check_soft_ica_cost(soft_ica_cost: Theirs) -> str:
    rng = np.random.default_rng(0)
    W, X, epsilon = rng.standard_normal((FEATURES, PIXELS)), rng.standard_normal((N, PIXELS)), 0.2

    def check(arrange: Callable[[Array], Array]) -> str:
        def run(lam: float) -> tuple[float, Array]:
            result = soft_ica_cost(W.copy(), arrange(X), lam, epsilon)
            if not isinstance(result, tuple | list) or len(result) != 2:
                raise Mistake("It must return two things: the cost and the gradient.")
            cost = as_shape(result[0], (), "The cost").item()
            return cost, as_shape(result[1], W.shape, "The gradient")

        # Both are linear in lam, so two runs tell the terms apart.
        (cost_1, grad_1), (cost_2, grad_2) = run(10.0), run(20.0)
        costs = (cost_2 - cost_1) / 10, 2 * cost_1 - cost_2
        return diagnose(W, X, epsilon, costs, ((grad_2 - grad_1) / 10, 2 * grad_1 - grad_2))

    return either_way(check)


def diagnose(
    W: Array, X: Array, epsilon: float, costs: tuple[float, float], grads: tuple[Array, Array]
) -> str:
    """`costs` and `grads` are a student's sparsity term over lam, and their reconstruction term."""
    lengths = np.linalg.norm(W, axis=1, keepdims=True)
    for projected in (True, False):
        U = W / lengths if projected else W
        z, r = X @ U.T, X @ U.T @ U - X
        smooth = np.sqrt(z**2 + epsilon)
        a, b = costs[0] / smooth.sum(), costs[1] / (np.sum(r**2) / 2)
        if any(close(b, factor / count) for factor in (0.5, 1, 2) for count in (1, N, X.size)):
            break
    else:
        raise Mistake(
            f"It is none of the usual mistakes. The cost at lam = 0 is {costs[1]:.4g} where "
            f"{np.sum(r**2) / 2:.4g} was expected, with W as it is: check the reconstruction term."
        )
    if not (close(a, b) and (close(b, 1) or close(b, 1 / N))):
        raise Mistake(_unequal_terms(a, b))

    def along_rows(g: Array) -> Array:
        return np.asarray(np.sum(g * U, axis=1, keepdims=True) * U)

    ways_back: list[Callable[[Array], Array]] = [lambda g: g]
    if projected:  # The right way first.
        ways_back = [lambda g: (g - along_rows(g)) / lengths, *ways_back, lambda g: g / lengths]
        ways_back += [lambda g: g - along_rows(g)]
    sparsity, encoder, decoder = b * (z / smooth).T @ X, b * U @ r.T @ X, b * z.T @ r
    for back in ways_back:
        terms = np.column_stack([back(encoder).ravel(), back(decoder).ravel()])
        weights = np.linalg.lstsq(terms, grads[1].ravel(), rcond=None)[0]
        if close(terms @ weights, grads[1].ravel()):
            break
    else:
        if not grads[0].any():
            raise Mistake("The gradient does not depend on lam, but the cost does.")
        raise difference(
            grads[1], ways_back[0](encoder + decoder), "The reconstruction term's gradient"
        )

    if back is not ways_back[0]:
        raise Mistake(
            "The rows of W are scaled to unit length, but the gradient does not go back through "
            "that projection, or only in part."
        )
    for name, weight in zip(("encoder", "decoder"), weights, strict=True):
        if abs(weight) < 1e-3:
            raise Mistake(
                f"The {name} term is missing: W is used twice, and each use has a gradient."
            )
    if not close(weights, np.ones(2)):
        sizes = "{:.3g} and {:.3g}".format(*weights)
        raise Mistake(
            f"The encoder and decoder terms are off by factors of {sizes}.{_hint(weights[0])}"
        )
    if not close(grads[0], wanted := back(sparsity)):
        factor = float(np.vdot(grads[0], wanted) / np.vdot(wanted, wanted))
        if close(grads[0], factor * wanted):
            raise Mistake(
                f"The L1 term's gradient is off by a factor of {factor:.3g}.{_hint(factor)}"
            )
        raise Mistake(
            "The slope of the L1 term is wrong: it must be that of the smooth form in the cost."
        )
    return ", rows of W at unit length" if projected else ", W as it is"


def _unequal_terms(a: float, b: float) -> str:
    """`a` and `b` are the factors on the cost's sparsity and reconstruction terms."""
    if any(
        close(a / b, count**sign) for count in (N, N * FEATURES, N * PIXELS) for sign in (1, -1)
    ):
        return f"Only the {'L1' if a < b else 'reconstruction'} term is a mean; the other is a sum."
    if close(a, 1) or close(a, 1 / N):
        return f"The cost's reconstruction term is off by a factor of {b / a:.3g}.{_hint(b / a)}"
    return f"The cost's L1 term is off by a factor of {a / b:.3g}: check lam and the smooth form."


def _hint(factor: float) -> str:
    if close(factor, 2) or close(factor, 0.5):
        return " A factor of 2 comes from the half in the cost, or from a square's derivative."
    if close(factor, N) or close(factor, 1 / N):
        return " That is a mean in one place and a sum in another."
    return ""


@script()
def main(argv: Sequence[str] | None = None) -> None:
    check_file(argv, __doc__, {"zca2": check_zca2, "soft_ica_cost": check_soft_ica_cost})


if __name__ == "__main__":
    main()
