"""Variations on the handout's cost, each a function from one such cost to another."""

from collections.abc import Callable

from lab_common.arrays import Array
from lab_rica.patches import without_dc

SoftICACost = Callable[[Array, Array, float, float], tuple[float, Array]]


def vary(cost: SoftICACost, remove_dc: bool) -> SoftICACost:
    return without_constant_filter(cost) if remove_dc else cost


def without_constant_filter(cost: SoftICACost) -> SoftICACost:
    """Without their means, patches have no constant part, so a constant filter would never respond
    and cost nothing. Projecting that direction out of W and the gradient rules it out.
    """

    def varied(W: Array, patches: Array, lam: float, epsilon: float) -> tuple[float, Array]:
        value, grad = cost(without_dc(W), patches, lam, epsilon)
        return value, without_dc(grad)

    return varied
