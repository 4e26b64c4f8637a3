"""Variations on the cost, all built on soft_ica_cost. docs/rica-variants.md derives them."""

import inspect
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lab_common.arrays import Array
from lab_common.errors import InputError
from lab_rica import soft_ica_cost as handout
from lab_rica.scatter import scatter_matrix
from lab_rica.workbench.variants.penalties import (
    Penalty,
    log_cosh,
    pooled,
    smooth_l1,
    suited_to_sources,
    torus_pools,
)

SoftICACost = Callable[[Array, Array, float, float], tuple[float, Array]]

EMPTY = 0.02  # A direction with less than this share of the largest variance holds no data.
TOO_ALIKE = 0.7  # The cosine beyond which two filters of an overcomplete bank repel each other.
REPULSION = 2.0


class Variant(NamedTuple):
    """With these defaults, the handout's cost."""

    penalty: Penalty | None = None
    gain: float = 1.0  # The reconstruction is gain W' W x.
    span: Array | None = None  # (pixels, pixels), the projection on where filters may lie

    def of(self, soft_ica_cost: Callable[..., tuple[float, Array]]) -> SoftICACost:
        extras: dict[str, object] = {"penalty": self.penalty} if self.penalty else {}
        extras |= {"gain": self.gain} if self.gain != 1 else {}
        if not extras and self.span is None:
            return soft_ica_cost
        if missing := extras.keys() - inspect.signature(soft_ica_cost).parameters.keys():
            raise InputError(
                f"this soft_ica_cost takes no {min(missing)}: add --handout-cost, and leave out "
                "--pooling and --penalty"
            )

        def cost(W: Array, patches: Array, lam: float, epsilon: float) -> tuple[float, Array]:
            W = self.project(W)
            value, grad = soft_ica_cost(W, patches, lam * self.gain, epsilon, **extras)
            if self.gain != 1:
                # It is the L1 term that makes twins, so this is scaled to that term's size.
                energy = scatter_matrix(patches).trace()
                weight = REPULSION * lam * np.sqrt(len(patches) * self.gain * len(W) * energy)
                alike, alike_grad = coherence(W)
                value, grad = value + weight * alike, grad + weight * alike_grad
            return value, self.project(grad)

        return cost

    def project(self, W: Array) -> Array:
        """A filter outside the data's span would never respond, and so would cost nothing."""
        return W if self.span is None else W @ self.span


def choose_variant(
    x: Array,
    features: int,
    remove_dc: bool = False,
    penalty: str = "l1",
    pooling: int = 1,
    handout_cost: bool = False,
) -> Variant:
    """What suits the prepared patches x (n, pixels)."""
    chosen: Penalty | None = log_cosh if penalty == "logcosh" else None
    if pooling > 1:
        chosen = pooled(chosen or smooth_l1, torus_pools(features, pooling))
    variances, directions = np.linalg.eigh(scatter_matrix(x))
    held = directions[:, variances > EMPTY * variances[-1]]
    pixels, rank = held.shape
    if features > rank and not handout_cost:
        return Variant(chosen, rank / features, held @ held.T if rank < pixels else None)
    return Variant(chosen, span=np.eye(pixels) - 1 / pixels if remove_dc else None)


def ica_variant(x: Array, W: Array, epsilon: float) -> Variant:
    """What suits whitened general data x (n, components), for filters near their sources."""
    if len(W) > x.shape[1]:  # Then there are no sources, only sparse features.
        return choose_variant(x, len(W))
    return Variant(suited_to_sources(W.astype(np.float32) @ x[:: 1 + len(x) // 20_001].T, epsilon))


def coherence(W: Array) -> tuple[float, Array]:
    """The mean over filters of the sum over the others of max(0, cos^2 - TOO_ALIKE^2)^2."""
    unit, lengths = handout.project_rows(W)
    cosines = unit @ unit.T
    np.fill_diagonal(cosines, 0)
    excess = np.maximum(cosines**2 - TOO_ALIKE**2, 0)
    grad = (excess * cosines) @ unit * (8 / len(W))
    value = float(np.vdot(excess, excess)) / len(W)
    return value, handout.project_rows_gradient(grad, unit, lengths)
