"""A cost as a closure over its data, and its variations. docs/rica-variants.md derives them."""

import math
from dataclasses import dataclass

import numpy as np

from lab_common.arrays import Array
from lab_common.blocks import map_lazily
from lab_common.errors import InputError
from lab_rica import soft_ica_cost as lab  # As a module: a student's own may lack the terms.
from lab_rica.check_gradient import Cost
from lab_rica.workbench.fitting.densities import fit_penalty, responses_of_some
from lab_rica.workbench.fitting.penalties import (
    PENALTIES,
    Penalty,
    pooled,
    smooth_l1,
    torus_pools,
)
from lab_rica.workbench.models.method import Method
from lab_rica.workbench.models.trained import unit_rows

EMPTY = 0.02  # A direction with less than this share of the largest variance holds no data.
TOO_ALIKE = 0.7  # The cosine beyond which two filters of an overcomplete bank repel each other.
REPULSION = 2.0  # times the size of the L1 term, whose pull makes the twins
COMPARED_ROWS = 200  # are enough to tell whether two costs are the same function


@dataclass(frozen=True, eq=False)
class Variant:
    """With these defaults, the handout's cost."""

    penalty: Penalty = smooth_l1
    reconstruction_scale: float = 1.0  # x is rebuilt as this times W' W x.
    span: Array | None = None  # (pixels, pixels), the projection on where filters may lie

    def project(self, W: Array) -> Array:
        """A filter outside the data's span would never respond, and so would cost nothing."""
        return W if self.span is None else W @ self.span

    def filters(self, W: Array) -> Array:
        """The optimiser's W as the cost sees it: within the span, and at unit length."""
        return unit_rows(self.project(W))


def choose_variant(x: Array, method: Method) -> Variant:
    """What suits the prepared patches x (n, pixels)."""
    penalty = PENALTIES[method.penalty]
    if method.pooling > 1:
        penalty = pooled(penalty, torus_pools(method.features, method.pooling))
    variances, directions = np.linalg.eigh((x.T @ x).astype(np.float64))
    held = directions[:, variances > EMPTY * variances[-1]]
    pixels, rank = held.shape
    if method.features > rank and not method.handout_cost:
        return Variant(penalty, rank / method.features, held @ held.T if rank < pixels else None)
    return Variant(penalty, span=np.eye(pixels) - 1 / pixels if method.remove_dc else None)


def ica_variant(x: Array, W: Array, epsilon: float) -> Variant:
    """What suits whitened general data x (n, components), for filters near their sources."""
    if len(W) > x.shape[1]:  # Then there are no sources, only sparse features.
        return Variant(reconstruction_scale=x.shape[1] / len(W))
    return Variant(fit_penalty(responses_of_some(x, W), epsilon))


def build_cost(x: Array, W: Array, lam: float, epsilon: float, variant: Variant) -> Cost:
    """The cost of filters like W on the rows x.

    It is composed from the lab's terms, which is faster and allows variants, as long as that is
    what soft_ica_cost computes. A student's own soft_ica_cost is called as it is.
    """
    inner: Cost
    if _terms_make_the_cost(x[:COMPARED_ROWS].astype(np.float64), W, lam, epsilon):
        inner = _compose(x, lam, epsilon, variant)
    elif variant.penalty is smooth_l1 and variant.reconstruction_scale == 1:
        inner = lambda W: lab.soft_ica_cost(W, x, lam, epsilon)  # noqa: E731
    else:
        raise InputError(
            "variants are built from the lab's own soft_ica_cost, and this one differs: "
            "add --handout-cost, and leave out --pooling and --penalty"
        )

    def cost(W: Array) -> tuple[float, Array]:
        value, grad = inner(variant.project(W))
        return value, variant.project(grad.reshape(W.shape))

    return cost


def _terms_make_the_cost(x: Array, W: Array, lam: float, epsilon: float) -> bool:
    value, grad = lab.soft_ica_cost(W, x, lam, epsilon)
    try:
        composed_value, composed_grad = _compose(x, lam, epsilon, Variant())(W)
    except (AttributeError, TypeError):  # The file has other functions, or none.
        return False
    same_grad = np.allclose(np.ravel(grad), composed_grad.ravel(), rtol=1e-9, atol=1e-12)
    return bool(same_grad and np.isclose(value, composed_value, rtol=1e-9))


def _compose(x: Array, lam: float, epsilon: float, variant: Variant) -> Cost:
    """soft_ica_cost, with the scatter matrix formed once and the blocks on all cores."""
    scatter = x.T @ x
    scale = variant.reconstruction_scale
    root = math.sqrt(scale)  # scale W' W is the handout's W' W, for the filters root * W.

    def cost(W: Array) -> tuple[float, Array]:
        unit, lengths = lab.project_rows(W)
        sparsity, sparsity_grad = lab.sparsity_term(unit, x, epsilon, variant.penalty, map_lazily)
        reconstruction, reconstruction_grad = lab.reconstruction_term(root * unit, scatter)
        value = lam * scale * sparsity + reconstruction
        grad = lam * scale * sparsity_grad + root * reconstruction_grad
        if scale < 1:
            weight = REPULSION * lam * math.sqrt(len(x) * scale * len(W) * scatter.trace())
            alike, alike_grad = coherence(unit)
            value += weight * alike
            grad += weight * alike_grad
        return float(value), lab.project_rows_gradient(grad, unit, lengths).astype(x.dtype)

    return cost


def coherence(unit: Array) -> tuple[float, Array]:
    """The mean over unit rows of the sum over the others of max(0, cos^2 - TOO_ALIKE^2)^2."""
    cosines = unit @ unit.T
    np.fill_diagonal(cosines, 0)
    excess = np.maximum(cosines**2 - TOO_ALIKE**2, 0)
    value = float(np.vdot(excess, excess)) / len(unit)
    return value, (excess * cosines) @ unit * (8 / len(unit))
