"""Held-out log-likelihood at a few checkpoints of training, and the best model among them."""

from typing import Any

import numpy as np

from lab_common.arrays import Array
from lab_rbm.model import RBM, pixel_log_odds
from lab_rbm.workbench.evaluation.ais import quick_log_z
from lab_rbm.workbench.evaluation.likelihood import (
    QUICK_EXACT_UNITS,
    binarise_for_scoring,
    independent_pixels,
    log_p_star,
)
from lab_rbm.workbench.recipes.method import Method

CHECKPOINTS = 8
SHARE = 0.07  # of the work of training
OVERFIT = 0.03  # of the held-out score


class Monitor:
    """The work is budgeted in Gibbs steps of 100 chains, not in seconds, so that runs repeat."""

    def __init__(
        self,
        data: Array,
        held_out: Array,
        method: Method,
        checkpoints: int = CHECKPOINTS,
        share: float = SHARE,
    ) -> None:
        self.log_odds, self.method = pixel_log_odds(data), method
        self.train = binarise_for_scoring(data[:: 1 + len(data) // 1000])
        self.held_out = binarise_for_scoring(held_out)
        self.baseline = independent_pixels(self.log_odds, self.held_out)
        self.curve: list[dict[str, Any]] = []
        self.candidates: list[tuple[float, float, int, RBM]] = []  # score, its error, epoch, model

        epochs, n = method.maxepoch - method.epochs_done, len(data)
        chains = (method.chains or 0) * method.batches(n) if method.persistent else 0
        budget = share * epochs * (n + (method.k + 0.5) * (chains or n)) / 100
        exact = method.nhidden <= QUICK_EXACT_UNITS
        each = (2**method.nhidden + 2 * len(self.train)) / 100 if exact else 500
        count = min(checkpoints, max(2, int(budget / each)))
        self.due = set(np.linspace(method.epochs_done, method.maxepoch, count + 1)[1:].round())
        self.ais_steps = max(20, int(budget / (count + (count > 1)) / 1.6))

    def score(self, epoch: int, rbm: RBM) -> float:
        log_z, error = quick_log_z(rbm, self.train, self.ais_steps)
        train, held_out = (
            float(log_p_star(rbm, v).mean()) - log_z for v in (self.train, self.held_out)
        )
        self.curve.append({"epoch": epoch, "train": train, "held_out": held_out, "error": error})
        self.candidates.append((held_out, error, epoch, rbm))
        return held_out

    def overfits(self) -> bool:
        """Whether the latest model gains much more over the baseline on the rows that it knows."""
        train, held_out = self.curve[-1]["train"], self.curve[-1]["held_out"]
        lead = train - independent_pixels(self.log_odds, self.train) - (held_out - self.baseline)
        return bool(lead > OVERFIT * -held_out)

    def best(self) -> tuple[int, RBM]:
        """The latest checkpoint that is within the estimates' error of the highest."""
        top, error, *_ = max(self.candidates, key=lambda candidate: candidate[0])
        near = [each for each in self.candidates if each[0] >= top - np.hypot(error, each[1])]
        score, _, epoch, rbm = near[-1]
        if self.method.recipe == "tuned" and score < self.baseline:  # There was nothing to learn.
            return 0, RBM(rbm.M / 1000, self.log_odds, np.zeros_like(rbm.hidden_bias))
        return epoch, rbm
