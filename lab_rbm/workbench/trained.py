"""A model that remembers how it was trained, and the record that training keeps."""

from collections.abc import Callable, Iterable
from typing import Any

from lab_common.arrays import Array
from lab_common.errors import InputError
from lab_common.reading.pixel_format import PixelFormat
from lab_rbm.model import RBM, inverted
from lab_rbm.workbench.evaluation.monitor import Monitor
from lab_rbm.workbench.recipes.method import Method

LARGEST_PARAMETER = 1e30  # Beyond this, the next sum of weights could overflow float32.


class Model(RBM):
    """What `fit` and `load_model` return. It serves wherever an RBM does."""

    method: Method | None = None
    pixel_format = PixelFormat()
    total_errors: list[float]
    learning: dict[str, Any]  # The held-out curve and what it chose: see docs/files.md.

    @property
    def rbm(self) -> RBM:
        """The three arrays alone, which take pixels as they are."""
        return RBM(*self)


Watch = Callable[[Model], object]


class History:
    """Follows training, and shows each epoch's model to `watch` in terms of the user's pixels."""

    def __init__(
        self, start: RBM, method: Method, data: Array, held_out: Array | None, watch: Watch
    ) -> None:
        self.method, self.watch, self.monitor = method, watch, None
        self.total_errors: list[float] = []
        self.learning: dict[str, Any] = {}
        if held_out is not None and method.maxepoch:
            self.monitor = Monitor(data, held_out, method)
            self.monitor.score(method.epochs_done, start)
            self.learning = {"held_out_rows": len(held_out), "baseline": self.monitor.baseline}
            self.learning |= {"trials": [], "curve": self.monitor.curve}
        self.latest = start
        watch(self._model(start))

    def follow(self, epochs: Iterable[tuple[RBM, float]]) -> None:
        for rbm, total_error in epochs:
            self.record(rbm, total_error)

    def record(self, rbm: RBM, total_error: float) -> None:
        epoch = self.method.epochs_done + 1
        if not all(max(p.max(), -p.min()) < LARGEST_PARAMETER for p in rbm):
            also = " or --weight-decay" if self.method.weight_decay else ""
            raise InputError(f"training overflowed in epoch {epoch}: lower --learning-rate{also}")
        if self.monitor and epoch in self.monitor.due:
            self.monitor.score(epoch, rbm)
        self.latest, self.method = rbm, self.method._replace(epochs_done=epoch)
        self.total_errors.append(total_error)
        self.watch(self._model(rbm))

    def result(self, open_to_trial: bool = False) -> Model:
        """The last model or, if there are held-out rows, the best on them."""
        rbm = self.latest
        if self.monitor:
            if self.monitor.curve[-1]["epoch"] < self.method.epochs_done:  # L-BFGS ended early.
                self.monitor.score(self.method.epochs_done, rbm)
            self.learning["kept_epoch"], rbm = self.monitor.best()
        self.method = self.method._replace(
            epochs_done=self.method.maxepoch, open_to_trial=open_to_trial
        )
        return self._model(rbm)

    def _model(self, rbm: RBM) -> Model:
        model = Model(*inverted(rbm) if self.method.invert else rbm)
        model.method, model.learning = self.method, self.learning
        model.total_errors = self.total_errors
        return model
