"""One run of training: what it is given, and the history that it keeps and reports."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lab_common.arrays import Array
from lab_common.errors import InputError
from lab_common.reading.pixel_format import PixelFormat
from lab_common.running.training_log import Event, Started, Step, ignore
from lab_rbm.model import RBM
from lab_rbm.workbench.evaluation.monitor import Monitor, plan_checkpoints
from lab_rbm.workbench.models.method import Method, Progress
from lab_rbm.workbench.models.mixture import Mixture, fit_mixture
from lab_rbm.workbench.models.trained import Learning, Model, Record, inverted

LARGEST_PARAMETER = 1e30  # Beyond this, the next sum of weights could overflow float32.


@dataclass(frozen=True, kw_only=True)
class Job:
    data: Array  # (n, nvisible) float32 in [0, 1]
    held_out: Array | None = None
    method: Method
    progress: Progress
    rng: np.random.Generator
    pixel_format: PixelFormat
    own_data: bool = True
    report: Callable[[Event[Model]], object] = ignore

    @property
    def epochs_left(self) -> int:
        return self.method.maxepoch - self.progress.epochs_done

    @cached_property
    def mixture(self) -> Mixture:
        return fit_mixture(self.data)


class History:
    """Follows one run, and reports each epoch's model in terms of the user's own pixels."""

    def __init__(self, job: Job, start: RBM) -> None:
        self.job = job
        self.latest = start
        self.epochs = 0  # in this run; job.progress counts those before it
        self.total_errors = np.empty(job.epochs_left)
        self.monitor: Monitor | None = None
        if job.held_out is not None and job.method.maxepoch:
            plan = plan_checkpoints(job.method, job.progress.epochs_done, job.data.shape)
            self.monitor = Monitor(job.data, job.held_out, job.mixture, plan)
            self.monitor.score(self.epoch, start)
        job.report(Started(self._model(start)))

    @property
    def epoch(self) -> int:
        return self.job.progress.epochs_done + self.epochs

    def follow(self, epochs: Iterable[tuple[RBM, float]]) -> None:
        for rbm, total_error in epochs:
            self.record(rbm, total_error)

    def record(self, rbm: RBM, total_error: float) -> None:
        self.total_errors[self.epochs] = total_error
        self.epochs += 1
        if not all(max(p.max(), -p.min()) < LARGEST_PARAMETER for p in rbm):
            also = " or --weight-decay" if self.job.method.weight_decay else ""
            raise InputError(
                f"training overflowed in epoch {self.epoch}: lower --learning-rate{also}"
            )
        self.latest = rbm
        if self.monitor and self.epoch in self.monitor.plan.epochs:
            self.monitor.score(self.epoch, rbm)
        self.job.report(Step(self._model(rbm), self.epochs, total_error))

    def overfitting(self) -> float:
        return self.monitor.overfitting() if self.monitor else 0.0

    def diverged(self) -> bool:
        return self.monitor is not None and self.monitor.diverged()

    def best(self) -> tuple[int, RBM]:
        """The epoch and the model to keep: the last or, with held-out rows, the best on them."""
        if self.monitor is None:
            return self.epoch, self.latest
        if self.monitor.curve[-1].epoch < self.epoch:  # L-BFGS ended before the last checkpoint.
            self.monitor.score(self.epoch, self.latest)
        checkpoint, rbm = self.monitor.best()
        if self.job.method.recipe == "tuned" and checkpoint.held_out < self.monitor.baseline:
            return 0, self.monitor.baseline_model(rbm)  # There was nothing to learn.
        return checkpoint.epoch, rbm

    def result(self) -> Model:
        kept_epoch, rbm = self.best()
        finished = Progress(self.job.progress.rows, epochs_done=self.job.method.maxepoch)
        model = self._model(rbm, kept_epoch)
        record = replace(model.record, diverged=self.diverged())
        return replace(model, progress=finished, record=record)

    def _model(self, rbm: RBM, kept_epoch: int | None = None) -> Model:
        job, learning = self.job, None
        if self.monitor:
            learning = Learning(
                held_out_rows=len(self.monitor.held_out),
                baseline=self.monitor.baseline,
                curve=list(self.monitor.curve),
                kept_epoch=kept_epoch,
            )
        return Model(
            rbm=inverted(rbm) if job.method.invert else rbm,
            pixel_format=job.pixel_format,
            method=job.method,
            progress=replace(job.progress, epochs_done=self.epoch),
            own_data=job.own_data,
            mixture=job.mixture.inverted() if job.method.invert else job.mixture,
            record=Record(self.total_errors[: self.epochs], learning),
        )
