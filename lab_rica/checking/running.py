"""Running the lab with a student's functions, each adapted to the lab's conventions."""

from collections.abc import Mapping
from typing import Any
from unittest.mock import patch

import numpy as np

from lab_common.arrays import Array
from lab_common.checking.verdicts import Conventions, Theirs
from lab_common.running.console import say
from lab_rica.checking.layouts import Layout
from lab_rica.checking.whitening import call_zca2

# The gradient has just been compared with the exact one. The lab's own limit on finite
# differences would refuse right code that works in float32, which gets to about 1e-2.
GRADIENT_TOLERANCE = 0.2


def run_lab(right: Mapping[str, tuple[Theirs, Conventions]]) -> None:
    from lab_rica import run_soft_ica  # Only now: SciPy's optimiser is slow to import.

    changes: dict[str, Any] = {}
    if "zca2" in right:
        function, conventions = right["zca2"]
        changes["zca2"] = as_labs_zca2(function, conventions)
        changes["zca_epsilon"] = conventions.own_epsilon or run_soft_ica.zca_epsilon
    if "soft_ica_cost" in right:
        function, conventions = right["soft_ica_cost"]
        changes["soft_ica_cost"] = as_labs_cost(function, conventions)
        changes["epsilon"] = conventions.own_epsilon or run_soft_ica.epsilon
        changes["TOLERANCE"] = GRADIENT_TOLERANCE
    say(f"Running the lab with your {' and '.join(right)}.")
    with patch.multiple(run_soft_ica, **changes):
        run_soft_ica.main()


def as_labs_zca2(zca2: Theirs, conventions: Conventions) -> Theirs:
    layout = Layout(conventions.columns)

    def adapted(patches: Array, epsilon: float) -> Array:
        x = layout.arrange(patches)
        whitened = np.real(np.asarray(call_zca2(zca2, x, epsilon))).reshape(x.shape)
        return layout.arrange(whitened).astype(patches.dtype, order="C")

    return adapted


def as_labs_cost(soft_ica_cost: Theirs, conventions: Conventions) -> Theirs:
    layout = Layout(conventions.columns)

    def adapted(W: Array, patches: Array, lam: float, epsilon: float) -> tuple[float, Array]:
        cost, grad = soft_ica_cost(W.copy(), layout.arrange(patches), lam, epsilon)
        count = len(patches) if conventions.mean else 1
        return count * np.asarray(cost).item(), count * np.asarray(grad, float).reshape(W.shape)

    return adapted
