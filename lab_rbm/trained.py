"""A model that remembers how it was trained, and the record that training keeps."""

from collections.abc import Callable

import numpy as np

from lab_common.errors import InputError
from lab_common.reading.pixel_format import PixelFormat
from lab_rbm.model import RBM
from lab_rbm.recipes.method import Method

LARGEST_PARAMETER = 1e30  # Beyond this, the next sum of weights could overflow float32.


class Model(RBM):
    """What `fit` and `load_model` return. It serves wherever an RBM does."""

    method: Method | None = None
    pixel_format = PixelFormat()
    total_errors: list[float]

    @property
    def rbm(self) -> RBM:
        """The three arrays alone, which take pixels as they are."""
        return RBM(*self)


class History:
    def __init__(self, start: RBM, method: Method, watch: Callable[[Model], object]) -> None:
        self.method, self.watch = method, watch
        self.total_errors: list[float] = []
        self._show(start)

    def record(self, rbm: RBM, total_error: float) -> None:
        if not all(np.abs(parameter).max() < LARGEST_PARAMETER for parameter in rbm):
            epoch = len(self.total_errors) + 1
            also = " or --weight-decay" if self.method.weight_decay else ""
            raise InputError(f"training overflowed in epoch {epoch}: lower --learning-rate{also}")
        self.total_errors.append(total_error)
        self._show(rbm)

    def _show(self, rbm: RBM) -> None:
        self.model = Model(*rbm)
        self.model.method, self.model.total_errors = self.method, self.total_errors
        self.watch(self.model)
