"""The update rule with its refinements: centring, weight decay and RMSProp."""

import numpy as np

from lab_common.arrays import Array
from lab_common.running.blocks import map_blocks, row_blocks
from lab_rbm.model import RBM
from lab_rbm.recipes.method import Method

RMSPROP_MEMORY = 0.99
RMSPROP_FLOOR = 1e-3  # Gradients far smaller than this are not scaled up to full size.


class Rule:
    """The state that outlasts an update: the mean image, the mean squares, and a count.

    Centring (Montavon and Mueller, 2012) takes the gradient of the same model written in
    v - mean_v and h - mean_h. The weights then learn covariances and leave the means to the biases.
    """

    def __init__(self, rbm: RBM, data: Array, method: Method, updates: int) -> None:
        self.method, self.updates, self.done = method, updates, 0
        self.mean_v = (method.centred * data.mean(axis=0, dtype=np.float64)).astype(np.float32)
        self.mean_squares = RBM(*map(np.zeros_like, rbm))
        self.blocks = row_blocks(len(rbm.M), max(1, 200_000 // rbm.M.shape[1]))

    def update_in_place(self, rbm: RBM, v: Array, h: Array, weights: Array) -> None:
        """Climb the sum over rows of weight * v' h, where v is already less mean_v."""
        mean_h = self.method.centred * np.maximum(weights, 0) @ h
        weighted_h = weights[:, None] * (h - mean_h)

        def update_weights(pixels: slice) -> Array:
            gradient = v[:, pixels].T @ weighted_h
            if self.method.weight_decay:
                gradient -= self.method.weight_decay * rbm.M[pixels]
            step = self.step_in_place(gradient, self.mean_squares.M[pixels])
            rbm.M[pixels] += step
            # A step in the centred weights is also one in the ordinary biases.
            rbm.visible_bias[pixels] -= step @ mean_h
            return np.asarray(self.mean_v[pixels] @ step)

        rbm.hidden_bias[:] -= sum(map_blocks(update_weights, self.blocks))
        rbm.hidden_bias[:] += self.step_in_place(weights @ h, self.mean_squares.hidden_bias)
        rbm.visible_bias[:] += self.step_in_place(weights @ v, self.mean_squares.visible_bias)
        self.done += 1

    def step_in_place(self, gradient: Array, mean_square: Array) -> Array:
        rate = self.method.learning_rate
        if self.method.rmsprop:
            memory = min(RMSPROP_MEMORY, 1 - 1 / (self.done + 1))  # A plain mean, at first.
            gradient /= update_root_mean_square(mean_square, gradient, memory)
            rate *= (1 - self.done / self.updates) ** 2
        gradient *= rate
        return gradient


def update_root_mean_square(mean_square: Array, gradient: Array, memory: float) -> Array:
    """The gradient's recent size. Dividing by it lets rarely lit pixels learn as fast as others."""
    square = np.square(gradient)
    square += RMSPROP_FLOOR**2  # Added here, it also keeps mean_square from slow subnormal numbers.
    square *= 1 - memory
    mean_square *= memory
    mean_square += square
    root: Array = np.sqrt(mean_square, out=square)
    return root
