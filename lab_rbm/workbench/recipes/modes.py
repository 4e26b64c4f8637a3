"""Aids for data with separate modes, between which Gibbs chains cannot cross.

Left alone, the chains would keep their own share of each mode whatever the model's is. The gradient
would then push the modes' weights for ever, and training would diverge.
"""

from typing import NamedTuple

import numpy as np

from lab_common.arrays import Array
from lab_rbm.model import RBM, p_hidden
from lab_rbm.units import sigmoid
from lab_rbm.workbench.evaluation.likelihood import jump_chance
from lab_rbm.workbench.models.mixture import Mixture
from lab_rbm.workbench.recipes import tuning


class Jumps:
    """Now and then offers each chain a fresh draw from the mixture, in any mode."""

    def __init__(self, mixture: Mixture) -> None:
        self.mixture = mixture
        self.wait = 1  # updates until the next offer
        self.are_taken = False

    def move_in_place(self, rbm: RBM, v: Array, p_h: Array, rng: np.random.Generator) -> None:
        self.wait -= 1
        if self.wait:
            return
        proposed = self.mixture.draw(len(v), rng)
        chance = jump_chance(rbm, self.mixture, v, proposed)
        jumps = rng.random(len(v)) < chance
        v[jumps] = proposed[jumps]
        p_h[jumps] = p_hidden(rbm, proposed[jumps])

        self.are_taken = chance.sum() > tuning.RARE_JUMPS * len(v)
        self.wait = tuning.SHORT_WAIT if self.are_taken else tuning.LONG_WAIT

    def scout_in_place(self, rbm: RBM, p_h: Array, rng: np.random.Generator) -> None:
        """Now and then restart one chain between two modes. The model may have grown a false mode
        there, to which no jump leads. A chain that falls into it wears it away.
        """
        if self.are_taken and len(p_h) and rng.random() < tuning.SCOUTS:
            one, other = self.mixture.draw(2, rng)
            between = np.where(rng.random(len(one)) < rng.random(), one, other)
            p_h[rng.integers(len(p_h))] = p_hidden(rbm, between)


class Brake(NamedTuple):
    """Shortens the steps along the directions in which the modes lie far apart.

    A step along such a direction changes a mode's log-probability in proportion to the variance
    there, so a full one could change its share by a factor of thousands.
    """

    directions: Array  # (directions, nvisible), orthonormal
    kept: Array  # (directions,), the share of a step that is left along each

    def shorten_in_place(self, step: Array) -> None:
        """For a step of M or of the visible biases."""
        step -= np.dot(self.directions.T * (1 - self.kept), self.directions @ step)

    def halfway(self) -> "Brake":
        return Brake(self.directions, np.sqrt(self.kept))


def find_brake(mixture: Mixture) -> Brake | None:
    """From the principal directions of the mixture's centres. None if they all lie close."""
    centres = sigmoid(mixture.log_odds)
    spread = np.sqrt(mixture.shares)[:, None] * (centres - mixture.shares @ centres)
    _, deviations, directions = np.linalg.svd(spread, full_matrices=False)
    variances = deviations**2
    wide = variances > tuning.WIDE_VARIANCE
    if not wide.any():
        return None
    variances_within = mixture.shares @ (centres * (1 - centres))  # of each bit, inside a mode
    widths = np.sqrt(directions[wide] ** 2 @ variances_within)
    return Brake(directions[wide], kept=tuning.BRAKED_WIDTHS * widths / variances[wide])
