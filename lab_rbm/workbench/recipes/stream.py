"""Training on rows that arrive a few at a time, with no known end."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from lab_common.arrays import Array
from lab_common.errors import InputError
from lab_common.reading.scaling import scaling_to_unit_range
from lab_rbm.workbench.models.trained import Model
from lab_rbm.workbench.recipes import tuning
from lab_rbm.workbench.recipes.batches import Trainer
from lab_rbm.workbench.recipes.choosing import choose_method
from lab_rbm.workbench.recipes.history import Job


class Memory:
    """An even sample of all the rows so far, as they were given (reservoir sampling)."""

    def __init__(self, nvisible: int) -> None:
        size = np.clip(tuning.MEMORY_VALUES // nvisible, tuning.REPLAYED_BATCH, tuning.MEMORY_ROWS)
        self.places = np.zeros((size, nvisible))
        self.rows_seen = 0

    def rows(self) -> Array:
        return self.places[: self.rows_seen]

    def add(self, rows: Array, rng: np.random.Generator) -> None:
        numbers = self.rows_seen + np.arange(len(rows))
        places = np.where(numbers < len(self.places), numbers, rng.integers(numbers + 1))
        kept = places < len(self.places)
        self.places[places[kept]] = rows[kept]
        self.rows_seen += len(rows)


class Stream:
    """A few rows say little about the data's means, modes and range, so a memory stands in for
    the whole. It also fills up batches that would be too small to learn from.
    """

    def __init__(self, model: Model, has_its_scale: bool) -> None:
        self.model = model
        self.has_its_scale = has_its_scale
        self.memory = Memory(len(model.M))
        self.trainer: Trainer | None = None
        self.settings: Mapping[str, Any] = {}
        self.rows_at_survey = 0
        self.updates_at_survey = 0

    def learn(self, stored: Array, settings: Mapping[str, Any], rng: np.random.Generator) -> float:
        """One pass over the rows, which replaces self.model. Returns their total error."""
        self.memory.add(stored, rng)
        if settings != self.settings or (self.trainer and self.trainer.rng is not rng):
            self.trainer = None
        if self.trainer is None or self._survey_is_due(self.trainer):
            self.trainer = self._survey(settings, rng)

        wanted = min(tuning.REPLAYED_BATCH, self.trainer.method.batch_size or tuning.REPLAYED_BATCH)
        rows = stored
        if len(stored) < wanted:
            rows = np.concatenate([stored, rng.choice(self.memory.rows(), wanted - len(stored))])
        rbm, total_error = self.trainer.epoch(self.model.pixel_format.scaling.to_unit_range(rows))
        if not all(np.isfinite(parameter).all() for parameter in rbm):
            self.trainer = None
            raise InputError("training overflowed: lower --learning-rate")
        self.model = replace(self.model, rbm=rbm)
        return total_error * len(stored) / len(rows)

    def _survey_is_due(self, trainer: Trainer) -> bool:
        updates = trainer.rule.updates_done - self.updates_at_survey
        return self.memory.rows_seen >= 2 * self.rows_at_survey or updates >= tuning.SURVEY_UPDATES

    def _survey(self, settings: Mapping[str, Any], rng: np.random.Generator) -> Trainer:
        """Learn from the memory where the data lies. Returns the trainer to go on with."""
        scaling = self.model.pixel_format.scaling
        if not self.has_its_scale:
            scaling = scaling_to_unit_range(self.memory.rows())
            self.has_its_scale = self.memory.rows_seen >= len(self.memory.places)
        pixels = scaling.to_unit_range(self.memory.rows())

        start = Model(self.model.rbm)  # Without its method, so that the settings alone decide.
        rows = max(self.memory.rows_seen, tuning.STREAM_ROWS)
        method, progress = choose_method({**settings, "maxepoch": 1}, pixels, start, rows=rows)
        job = Job(
            data=pixels,
            method=method,
            progress=progress,
            rng=rng,
            pixel_format=self.model.pixel_format._replace(scaling=scaling),
        )
        trainer = self.trainer or Trainer(start.rbm, job, endless=True)
        trainer.suit(job)

        self.model = Model(start.rbm, job.pixel_format, own_data=True, mixture=job.mixture)
        self.settings = settings
        self.rows_at_survey = self.memory.rows_seen
        self.updates_at_survey = trainer.rule.updates_done
        return trainer
