"""The settings that decide how a model is trained, and how far a run of them has come."""

import math
from dataclasses import dataclass
from typing import Any, Literal

from lab_common.reading.formats import MAX_VALUES
from lab_common.settings import ABOVE_ZERO, CheckedSettings, setting
from lab_rbm import rbm as lab

# Any of these, or more than one batch, calls for recipes/batches.py in place of the lab's loop.
REFINEMENTS = (
    "persistent",
    "centred",
    "rmsprop",
    "averaged",
    "weight_decay",
    "l1_decay",
    "sampled_statistics",
)
# L-BFGS has no chains, batches or rate, and needs a smooth cost.
USED_BY_EXACT = ("recipe", "nhidden", "maxepoch", "zero_biases", "invert", "weight_decay")


@dataclass(frozen=True, kw_only=True)
class Method(CheckedSettings):
    """The defaults are the handout's. recipes/choosing.py fills in what a recipe chooses."""

    nhidden: int = setting(lab.nhidden, "hidden units", 1, 10_000)
    maxepoch: int = setting(lab.maxepoch, "passes through the data; 0 only evaluates", 0, 1_000_000)
    k: int = setting(lab.k, "Gibbs steps in CD-k", 1, 10_000)
    learning_rate: float | None = setting(None, "epsilon times the batch's size", ABOVE_ZERO)
    zero_biases: bool = setting(False, "start the visible biases at 0, not at the log-odds")

    recipe: Literal["handout", "tuned", "exact"] = setting("handout", "how to train")
    invert: bool | None = setting(None, "learn from 1 - pixel, which suits dark ink on white")
    batch_size: int | None = setting(None, "images per update, if not all of them", 1, MAX_VALUES)
    persistent: bool = setting(False, "keep the Gibbs chains running between updates")
    chains: int | None = setting(None, "persistent chains, if not a batch's worth", 1, 100_000)
    centred: bool = setting(False, "use the centred gradient")
    rmsprop: bool = setting(False, "use RMSProp, with a falling rate")
    averaged: bool = setting(False, "keep a running mean of the recent models")
    weight_decay: float = setting(0.0, "strength of the L2 penalty on the weights")
    l1_decay: float = setting(0.0, "strength of the L1 penalty on the weights")
    sampled_statistics: bool = setting(False, "use h, not P(h | v), in the statistics")

    @property
    def rate(self) -> float:
        assert self.learning_rate is not None, "choose_method sets it, unless the recipe is exact"
        return self.learning_rate

    def settings(self) -> dict[str, Any]:
        """Every setting, with None for those that play no part in the recipe."""
        if self.recipe != "exact":
            return self.as_dict()
        return {n: value if n in USED_BY_EXACT else None for n, value in self.as_dict().items()}

    def batches(self, rows: int) -> int:
        return math.ceil(rows / (self.batch_size or rows))

    def is_the_handouts(self, rows: int) -> bool:
        """Whether the lab's own loop can do the training: one batch, and the plain rule."""
        refined = any(getattr(self, name) for name in REFINEMENTS)
        return self.recipe == "handout" and self.batches(rows) == 1 and not refined


@dataclass(frozen=True)
class Progress:
    """What a run needs, besides its Method, to go on from a saved model."""

    rows: int = 0  # in the data that the method was chosen for
    epochs_done: int = 0
    open_to_trial: bool = False  # The tuned recipe has yet to choose the decays.
