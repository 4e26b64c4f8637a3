"""Held-out log-likelihood at a few checkpoints of training, and the best model among them."""

from typing import NamedTuple

import numpy as np

from lab_common.arrays import Array
from lab_rbm.model import RBM, pixel_log_odds
from lab_rbm.workbench.evaluation.likelihood import (
    QUICK_EXACT_UNITS,
    binarise_for_scoring,
    independent_pixels,
    log_p_star,
)
from lab_rbm.workbench.evaluation.partition import QUICK_CHAINS, quick_log_z
from lab_rbm.workbench.models.method import Method
from lab_rbm.workbench.models.mixture import Mixture
from lab_rbm.workbench.models.trained import Checkpoint

MOST_CHECKPOINTS = 8
SHARE = 0.07  # of the work of training goes to the checkpoints
TRAINING_ROWS = 1000  # At most this many are scored, which is enough to draw a curve.
USEFUL_AIS_STEPS = 500  # There are fewer checkpoints if each would get less than this,
FEWEST_AIS_STEPS = 20  # and never a shorter estimate than this.
AIS_STEP_COST = 2  # in Gibbs steps, because it also weighs the chains and has pilot rounds
DIVERGED_SHARE = 0.1  # of its best score: training that loses more has diverged,
DIVERGED_NATS = 1.0  # unless the loss is within this, as a short AIS run's error can be.


class Plan(NamedTuple):
    epochs: set[int]
    ais_steps: int


def training_work(method: Method, epochs: int, rows: int) -> float:
    """Work is counted in Gibbs steps of one row, not in seconds, so that runs repeat."""
    chains = rows
    if method.persistent and method.chains:
        chains = method.chains * method.batches(rows)
    return epochs * (rows + (method.k + 0.5) * chains)  # The half is a chain's statistics.


def plan_checkpoints(
    method: Method,
    first_epoch: int,
    data_shape: tuple[int, ...],
    most: int = MOST_CHECKPOINTS,
    share: float = SHARE,
) -> Plan:
    """As many evenly spaced checkpoints as a `share` of the training's work pays for."""
    rows, nvisible = data_shape
    smaller_layer = min(nvisible, method.nhidden)
    budget = share * training_work(method, method.maxepoch - first_epoch, rows)
    if smaller_layer <= QUICK_EXACT_UNITS:
        work_of_one = 2**smaller_layer + 2 * min(rows, TRAINING_ROWS)
    else:
        work_of_one = USEFUL_AIS_STEPS * QUICK_CHAINS * AIS_STEP_COST
    count = min(most, max(2, int(budget / work_of_one)))

    epochs = np.linspace(first_epoch, method.maxepoch, count + 1)[1:].round()
    estimates = count + 1 if count > 1 else 1  # A curve also scores the start.
    ais_steps = int(budget / estimates / QUICK_CHAINS / AIS_STEP_COST)
    return Plan({int(epoch) for epoch in epochs}, max(FEWEST_AIS_STEPS, ais_steps))


class Monitor:
    """Scores models on the held-out rows and on some training rows, and remembers them."""

    def __init__(self, data: Array, held_out: Array, mixture: Mixture, plan: Plan) -> None:
        self.mixture = mixture
        self.plan = plan
        self.train = binarise_for_scoring(data[:: 1 + len(data) // TRAINING_ROWS])
        self.held_out = binarise_for_scoring(held_out)
        self.log_odds = pixel_log_odds(data)
        self.baseline = independent_pixels(self.log_odds, self.held_out)
        self.curve: list[Checkpoint] = []
        self.models: list[RBM] = []

    def score(self, epoch: int, rbm: RBM) -> float:
        log_z, error, _ = quick_log_z(rbm, self.mixture, self.plan.ais_steps)
        train = float(log_p_star(rbm, self.train).mean()) - log_z
        held_out = float(log_p_star(rbm, self.held_out).mean()) - log_z
        self.curve.append(Checkpoint(epoch, train, held_out, error))
        self.models.append(rbm)
        return held_out

    def overfitting(self) -> float:
        """How much more the latest model gains over the baseline on the rows that it knows, as a
        share of its held-out score.
        """
        latest = self.curve[-1]
        known_gain = latest.train - independent_pixels(self.log_odds, self.train)
        unseen_gain = latest.held_out - self.baseline
        return (known_gain - unseen_gain) / (abs(latest.held_out) or 1)

    def diverged(self) -> bool:
        """Whether the latest model is far worse than an earlier one, on the very rows it knows."""
        latest, top = self.curve[-1], max(checkpoint.train for checkpoint in self.curve)
        return top - latest.train > max(DIVERGED_NATS, DIVERGED_SHARE * abs(top))

    def best(self) -> tuple[Checkpoint, RBM]:
        """The latest checkpoint that is within the estimates' error of the highest."""
        top = max(self.curve, key=lambda checkpoint: checkpoint.held_out)
        near_the_top = [
            (checkpoint, rbm)
            for checkpoint, rbm in zip(self.curve, self.models, strict=True)
            if checkpoint.held_out >= top.held_out - np.hypot(top.error, checkpoint.error)
        ]
        return near_the_top[-1]

    def baseline_model(self, like: RBM) -> RBM:
        """Independent pixels. A trace of the weights stays, so that the units still differ."""
        return RBM(like.M / 1000, self.log_odds, np.zeros_like(like.hidden_bias))
