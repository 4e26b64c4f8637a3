"""The update rule with its refinements: centring, weight decay, RMSProp and averaging."""

import numpy as np

from lab_common.arrays import Array, column_means
from lab_common.running.blocks import map_blocks, row_blocks
from lab_rbm.model import RBM
from lab_rbm.workbench.recipes.method import Method

REFRESH = 8  # What changes slowly is worked out only once in this many updates.
RMSPROP_MEMORY = 0.95
RMSPROP_FLOOR = 3e-3  # Gradients far smaller than this are not scaled up to full size.


class Rule:
    """Updates a model in place, and holds the state that outlasts an update.

    Centring (Montavon and Mueller, 2012) takes the gradient of the same model written in
    v - mean_v and h - mean_h. The weights then learn covariances and leave the means to the biases.
    """

    def __init__(self, rbm: RBM, data: Array, method: Method) -> None:
        self.method, self.batches, self.done = method, method.batches(len(data)), 0
        self.mean_v = (method.centred * column_means(data)).astype(np.float32)
        self.mean_squares, self.sizes = (RBM(*map(np.zeros_like, rbm)) for _ in range(2))
        # An update's noise grows with the number of weights. With few, the rate can stay higher,
        # which keeps the chains moving, and a longer average then takes the noise out.
        self.lowest_rate = min(1 / 8, 1600 / rbm.M.size)
        self.averaged_share = 1 / 8 + self.lowest_rate  # of the updates so far
        self.penalty = np.zeros_like(rbm.M)
        self.average = RBM(*map(np.copy, rbm)) if method.averaged else rbm

    def rate(self) -> float:
        """Under RMSProp it falls as a square, to a share of where it began."""
        method, floor = self.method, self.lowest_rate
        left = 1 - (method.epochs_done + self.done / self.batches) / method.maxepoch
        return method.learning_rate * (floor + (1 - floor) * left**2 if method.rmsprop else 1)

    def update_in_place(self, rbm: RBM, v: Array, h: Array, weights: Array) -> None:
        """Climb the sum over rows of weight * v' h, where v is already less mean_v."""
        method, rate = self.method, self.rate()
        refresh = not method.rmsprop or self.done < REFRESH or self.done % REFRESH == 0
        mean_h = method.centred * np.maximum(weights, 0) @ h
        weighted_h = h - mean_h
        weighted_h *= rate * weights[:, None]

        def scaled_in_place(step: Array, mean_square: Array, size: Array) -> Array:
            if method.rmsprop:
                if refresh:
                    size[:] = self.update_recent_size(mean_square, step / rate)
                step /= size
            return step

        def update_weights(pixels: slice) -> Array | float:
            M, penalty, step = rbm.M[pixels], self.penalty[pixels], v[:, pixels].T @ weighted_h
            if method.weight_decay or method.l1_decay:
                if refresh:
                    penalty[:] = rate * (method.weight_decay * M + method.l1_decay * np.sign(M))
                step -= penalty
            M += scaled_in_place(step, self.mean_squares.M[pixels], self.sizes.M[pixels])
            if not method.centred:
                return 0
            # A step in the centred weights is also one in the ordinary biases.
            rbm.visible_bias[pixels] -= step @ mean_h
            return np.asarray(self.mean_v[pixels] @ step)

        blocks = row_blocks(len(rbm.M), max(1, 200_000 // rbm.M.shape[1]))
        rbm.hidden_bias[:] -= sum(map_blocks(update_weights, blocks))
        for i, states in (1, v), (2, h):
            rbm[i][:] += scaled_in_place(
                rate * weights @ states, self.mean_squares[i], self.sizes[i]
            )
        self.done += 1
        if method.averaged and (self.done < 100 or self.done % REFRESH == 0):
            self.update_average(rbm, 1 if self.done < 100 else REFRESH)

    def update_recent_size(self, mean_square: Array, gradient: Array) -> Array:
        """RMSProp divides by this, so that rarely lit pixels learn as fast as the others."""
        memory = min(RMSPROP_MEMORY, 1 - 1 / (self.done + 1))  # A plain mean, at first.
        mean_square += (1 - memory) * (gradient**2 + RMSPROP_FLOOR**2 - mean_square)
        return np.asarray(np.sqrt(mean_square))

    def update_average(self, rbm: RBM, updates: int) -> None:
        """Persistent chains make the parameters circle their goal. Their mean lies nearer to it."""
        share = min(1, updates / (self.averaged_share * self.done))
        for mean, parameter in zip(self.average, rbm, strict=True):
            mean += share * (parameter - mean)
