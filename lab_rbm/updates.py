"""From the statistics of a batch to new parameters: the handout's rule and its refinements.

A gradient or a step has the shapes of the parameters, so it is held in an RBM too. Steps are
changed in place, because copying the weights costs as much as the arithmetic.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from lab_common.arrays import Array
from lab_rbm.cd_k import Statistics
from lab_rbm.model import RBM

if TYPE_CHECKING:
    from lab_rbm.rbm import Settings

# The handout leaves the biases' rule open. A hidden bias has one input where the weights have
# hundreds, so at their rate it lags, and the weights are spent doing its job.
HIDDEN_BIAS_BOOST = 5

RMSPROP_MEMORY = 0.99
RMSPROP_FLOOR = 1e-4  # Gradients far smaller than this, per image, are not scaled up to full size.


class UpdateRule:
    """With the default settings, M' = M + epsilon * sum_n delta_M and likewise for the biases."""

    def __init__(self, rbm: RBM, images: Array, settings: Settings, updates: int) -> None:
        assert settings.learning_rate is not None, "recipes.complete chooses the rate"
        self.settings, self.rate = settings, settings.learning_rate
        self.done, self.updates = 0, updates
        if settings.centred:
            self.mean_v = images.mean(axis=0, dtype=np.float64).astype(np.float32)
        if settings.rmsprop:
            self.mean_squares = [np.zeros_like(parameter) for parameter in rbm]

    def apply(self, rbm: RBM, sums: Statistics, n: int) -> RBM:
        """The model after a batch of n images. Overwrites `sums`, never `rbm`."""
        step = RBM(sums.delta_M, sums.delta_visible, sums.delta_hidden)
        epsilon = self.rate / n
        mean_h = sums.hidden_activity / n

        if self.settings.centred:
            centre(step, self.mean_v, mean_h)
        else:
            step.hidden_bias[...] *= HIDDEN_BIAS_BOOST
        if self.settings.weight_decay:
            step.M[...] -= n * self.settings.weight_decay * rbm.M
        if self.settings.rmsprop:
            memory = min(RMSPROP_MEMORY, 1 - 1 / (self.done + 1))  # A plain mean, at first.
            for gradient, mean_square in zip(step, self.mean_squares, strict=True):
                rmsprop(gradient, mean_square, memory, n * RMSPROP_FLOOR)
            epsilon = self.rate * (1 - self.done / self.updates) ** 2
        if self.settings.centred:
            uncentre(step, self.mean_v, mean_h)

        self.done += 1
        for change, old in zip(step, rbm, strict=True):
            change *= epsilon
            change += old
        return step


def centre(gradient: RBM, mean_v: Array, mean_h: Array) -> None:
    """Make it the gradient of the same model written in v - mean_v and h - mean_h.

    The weights then learn covariances and leave the means to the biases:
    delta_M - mean_v' delta_hidden - delta_visible' mean_h.
    """
    M, visible, hidden = gradient
    M -= np.column_stack([mean_v, visible]) @ np.vstack([hidden, mean_h])


def uncentre(step: RBM, mean_v: Array, mean_h: Array) -> None:
    """Turn a step in the centred parameters into the same step in the ordinary ones."""
    M, visible, hidden = step
    visible -= M @ mean_h
    hidden -= mean_v @ M


def rmsprop(gradient: Array, mean_square: Array, memory: float, floor: float) -> None:
    """Divide a gradient by its recent root mean square, so that rarely lit pixels learn as fast."""
    scratch = np.square(gradient)
    scratch += floor**2  # Added here, it also keeps mean_square from slow subnormal numbers.
    scratch *= 1 - memory
    mean_square *= memory
    mean_square += scratch
    gradient /= np.sqrt(mean_square, out=scratch)
