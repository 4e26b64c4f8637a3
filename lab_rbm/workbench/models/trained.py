"""A trained model: the lab's three arrays, how its pixels are prepared, and how it was trained."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from lab_common.arrays import Array
from lab_common.reading.pixel_format import PixelFormat
from lab_rbm.model import RBM
from lab_rbm.workbench.models.method import Method, Progress
from lab_rbm.workbench.models.mixture import Mixture


@dataclass(frozen=True)
class Checkpoint:
    """Log-likelihoods after an epoch, and their standard error."""

    epoch: int
    train: float
    held_out: float
    error: float


@dataclass(frozen=True)
class TrialScore:
    weight_decay: float
    l1_decay: float
    learning_rate: float
    held_out: float


@dataclass(frozen=True)
class Learning:
    """What the held-out rows showed, and what they chose."""

    held_out_rows: int
    baseline: float
    curve: list[Checkpoint]
    trials: list[TrialScore] = field(default_factory=list)
    kept_epoch: int | None = None


@dataclass(frozen=True, eq=False)
class Record:
    """What happened in training. It goes into results.json, not into model.mat."""

    total_errors: Array = field(default_factory=lambda: np.zeros(0))
    learning: Learning | None = None
    ended_worse: bool = False
    diverged: bool = False  # The held-out rows then kept an earlier model.

    def warning(self, rate_name: str) -> str | None:
        if self.diverged and self.learning:
            kept = self.learning.kept_epoch
            return f"training diverged, so epoch {kept} was kept. Try a lower {rate_name}."
        if self.ended_worse:
            return f"the model ended worse than it began. Try a lower {rate_name}."
        return None


@dataclass(frozen=True, eq=False)
class Model:
    """What `fit` and `load_model` return. It unpacks to M, visible_bias and hidden_bias."""

    rbm: RBM
    pixel_format: PixelFormat = field(default_factory=PixelFormat)
    method: Method | None = None  # A file from elsewhere does not say.
    progress: Progress = field(default_factory=Progress)
    own_data: bool | None = None  # False if it learned from the bundled digits; None if unknown.
    mixture: Mixture | None = None  # where the training data's modes are, if that is known
    record: Record = field(default_factory=Record)

    def __iter__(self) -> Iterator[Array]:
        return iter(self.rbm)

    @property
    def M(self) -> Array:
        return self.rbm.M

    @property
    def visible_bias(self) -> Array:
        return self.rbm.visible_bias

    @property
    def hidden_bias(self) -> Array:
        return self.rbm.hidden_bias

    @property
    def total_errors(self) -> list[float]:
        return list(self.record.total_errors.tolist())

    @property
    def learning(self) -> dict[str, Any] | None:
        """The record of the held-out rows, as in results.json."""
        return asdict(self.record.learning) if self.record.learning else None


def as_model(model: Model | RBM) -> Model:
    """The lab's bare RBM takes pixels as they are."""
    return model if isinstance(model, Model) else Model(RBM(*model))


def inverted(rbm: RBM) -> RBM:
    """The same model with 0 and 1 swapped in every pixel: it gives 1 - v the probability of v."""
    return RBM(-rbm.M, -rbm.visible_bias, rbm.hidden_bias + rbm.M.sum(axis=0))
