"""The update rule with its refinements: centring, weight decay, RMSProp and averaging."""

from functools import partial

import numpy as np

from lab_common.arrays import Array, column_means
from lab_common.blocks import map_blocks, row_blocks
from lab_rbm.model import RBM
from lab_rbm.workbench.recipes import tuning
from lab_rbm.workbench.recipes.history import Job
from lab_rbm.workbench.recipes.modes import find_brake

ALL = slice(None)


class Statistics:
    """The states behind one update, a row each: first the images', then the chains'.

    The gradient of M is the sum over rows of weight * v' h. Each v is already less Rule.mean_v.
    """

    def __init__(self, images: int, chains: int, nvisible: int, nhidden: int) -> None:
        self.images = images
        self.chains = chains
        self.v = np.empty((images + chains, nvisible), np.float32)
        self.h = np.empty((images + chains, nhidden), np.float32)
        self.weights = np.array([1 / images, -1 / chains], np.float32).repeat([images, chains])


class RMSProp:
    """Divides one parameter's steps by their recent size, so that rare pixels learn as fast."""

    def __init__(self, parameter: Array) -> None:
        self.mean_square = np.zeros_like(parameter)
        self.size = np.ones_like(parameter)

    def divide_in_place(self, step: Array, rows: slice, rate: float, updates_done: int) -> None:
        """`step` is for these `rows` of the parameter."""
        if is_time_to_refresh(updates_done):
            plain_mean = 1 - 1 / (updates_done + 1)  # At first there is little to remember.
            memory = min(tuning.RMSPROP_MEMORY, plain_mean)
            square = (step / rate) ** 2 + tuning.RMSPROP_FLOOR**2
            self.mean_square[rows] += (1 - memory) * (square - self.mean_square[rows])
            np.sqrt(self.mean_square[rows], out=self.size[rows])
        step /= self.size[rows]


def is_time_to_refresh(updates_done: int) -> bool:
    return updates_done < tuning.REFRESH or updates_done % tuning.REFRESH == 0


class Rule:
    """Updates a model in place, and holds the state that outlasts an update.

    Centring (Montavon and Mueller, 2012) takes the gradient of the same model written in
    v - mean_v and h - mean_h. The weights then learn covariances and leave the means to the biases.
    """

    def __init__(self, rbm: RBM, job: Job, endless: bool = False) -> None:
        self.method = job.method
        self.endless = endless
        self.first_epoch = job.progress.epochs_done
        self.batches = job.method.batches(len(job.data))
        self.updates_done = 0
        self.final_share = min(tuning.HIGHEST_FINAL_SHARE, tuning.FINAL_SHARE_WEIGHTS / rbm.M.size)

        self.average = RBM(*map(np.copy, rbm)) if job.method.averaged else rbm
        self.decay_step = np.zeros_like(rbm.M)
        self.weight_size = RMSProp(rbm.M)
        self.visible_size = RMSProp(rbm.visible_bias)
        self.hidden_size = RMSProp(rbm.hidden_bias)
        self.suit(job)

    def suit(self, job: Job) -> None:
        """Take the means and the modes of this job's data."""
        self.mean_v = np.zeros(job.data.shape[1], np.float32)
        if self.method.centred:
            self.mean_v[:] = column_means(job.data)
        self.brake = find_brake(job.mixture) if self.method.recipe == "tuned" else None
        # The cores share the rows of M, unless a brake needs them all at once.
        self.pixel_blocks = [ALL] if self.brake else row_blocks(*self.decay_step.shape)

    def rate(self) -> float:
        """Under RMSProp it falls as a square, to a share of where it began."""
        if not self.method.rmsprop:
            return self.method.rate
        if self.endless:
            return self.method.rate * tuning.STREAM_RATE_SHARE
        epoch = self.first_epoch + self.updates_done / self.batches
        left = 1 - epoch / self.method.maxepoch
        return self.method.rate * (self.final_share + (1 - self.final_share) * left**2)

    def update_in_place(self, rbm: RBM, statistics: Statistics) -> None:
        v, h, weights = statistics.v, statistics.h, statistics.weights
        rate = self.rate()
        mean_h = np.zeros_like(rbm.hidden_bias)
        if self.method.centred:
            mean_h = weights[: statistics.images] @ h[: statistics.images]

        weighted_h = h - mean_h
        weighted_h *= rate * weights[:, None]
        update_block = partial(self.update_weights, rbm, v, weighted_h, mean_h, rate)
        hidden_shifts = map_blocks(update_block, self.pixel_blocks)

        visible_step = rate * weights @ v
        hidden_step = rate * weights @ h
        self.scale_in_place(visible_step, ALL, self.visible_size, rate)
        if self.method.rmsprop:
            self.hidden_size.divide_in_place(hidden_step, ALL, rate, self.updates_done)
        rbm.visible_bias[:] += visible_step
        rbm.hidden_bias[:] += hidden_step - sum(hidden_shifts)

        self.updates_done += 1
        if self.method.averaged:
            self.update_average(rbm)

    def update_weights(
        self, rbm: RBM, v: Array, weighted_h: Array, mean_h: Array, rate: float, pixels: slice
    ) -> Array | float:
        """Step one block of the rows of M. Returns what centring takes from the hidden biases."""
        method = self.method
        M = rbm.M[pixels]
        step = v[:, pixels].T @ weighted_h
        if method.weight_decay or method.l1_decay:
            # RMSProp's steps are small, so the decay's step changes as slowly as their size does.
            if not method.rmsprop or is_time_to_refresh(self.updates_done):
                slope = method.weight_decay * M + method.l1_decay * np.sign(M)
                self.decay_step[pixels] = rate * slope
            step -= self.decay_step[pixels]
        self.scale_in_place(step, pixels, self.weight_size, rate)
        M += step
        if not method.centred:
            return 0.0
        # A step in the centred weights is also one in the ordinary biases.
        rbm.visible_bias[pixels] -= step @ mean_h
        return np.asarray(self.mean_v[pixels] @ step)

    def scale_in_place(self, step: Array, pixels: slice, size: RMSProp, rate: float) -> None:
        """RMSProp and the brake, for a step with a row or a value for each pixel."""
        if self.method.rmsprop:
            if self.brake:  # Or the swings between modes would set the size of every step.
                self.brake.halfway().shorten_in_place(step)
            size.divide_in_place(step, pixels, rate, self.updates_done)
        if self.brake:
            self.brake.shorten_in_place(step)

    def update_average(self, rbm: RBM) -> None:
        """Persistent chains make the parameters circle their goal. Their mean lies nearer to it."""
        every = 1 if self.updates_done < tuning.EARLY_UPDATES else tuning.REFRESH
        if self.updates_done % every:
            return
        span = (tuning.AVERAGED_SHARE + self.final_share) * self.updates_done
        share = min(1, every / span)
        for mean, parameter in zip(self.average, rbm, strict=True):
            mean += share * (parameter - mean)
