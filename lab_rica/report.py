"""What a run of run_soft_ica.py checks, prints and draws."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from lab_common.arrays import Array
from lab_common.console import say
from lab_common.errors import InputError
from lab_common.run_folder import Run
from lab_rica.check_gradient import TOLERANCE, check_gradient
from lab_rica.measures import TWIN_COSINE, measure
from lab_rica.model import RICA, random_filters
from lab_rica.optimise import Fit, rica_objective

if TYPE_CHECKING:
    from lab_rica.run_soft_ica import Settings

CHECKED_PATCHES = 200


def require_right_gradient(
    run: Run, patches: Array, settings: Settings, rng: np.random.Generator
) -> None:
    """Check the optimiser's own objective, in float64, on the patches that are least blank."""
    blank_last = np.argsort(~patches.any(axis=1), kind="stable")
    few = patches[blank_last[:CHECKED_PATCHES]].astype(np.float64)
    objective = rica_objective(few, settings.lambda_, settings.epsilon, settings.remove_dc)
    error = check_gradient(objective, random_filters(settings.features, few.shape[1], rng), rng)
    if not error < TOLERANCE:
        raise InputError(
            f"the gradient check failed: relative error {error:.1e}, where a right gradient of "
            f"soft_ica_cost is below {TOLERANCE:g}"
        )
    say(f"Gradient check passed: relative error {error:.1e}")
    run.save_results(gradient_error=error)


def summarise(run: Run, fit: Fit, model: RICA, patches: Array) -> None:
    first, last = (cost / len(patches) for cost in (fit.costs[0], fit.costs[-1]))
    measures = measure(model.W, patches)
    run.save_results(
        stop_reason=fit.stop_reason,
        cost_per_patch=last,
        **measures,
        initial_cost=fit.costs[0],
        cost=fit.costs[1:],
    )
    say(f"Stopped after {len(fit.costs) - 1} iterations: {fit.stop_reason}")
    say(f"Cost per patch: {first:.5f} at the start, {last:.5f} at the end")
    say(
        "Reconstruction error {reconstruction_error:.3f}, sparsity {sparsity:.3f}, "
        "largest cosine between filters {largest_cosine:.3f}".format(**measures)
    )
    say(f"Twins: {measures['twins']} of {len(model.W)} filters (|cosine| above {TWIN_COSINE})")


def save_figures(run: Run, fit: Fit, model: RICA, raw: Array, settings: Settings) -> None:
    # Imported only now, so that --help and refusals need not wait for matplotlib.
    from lab_rica import plots

    examples = plots.example_patches(raw)
    figures = {
        "patches": plots.plot_patches(model, examples),
        "cost": plots.plot_cost(np.array(fit.costs) / len(raw)),
        "filters": plots.plot_filters(model),
        "bases": plots.plot_bases(model),
        "reconstructions": plots.plot_reconstructions(model, examples),
    }
    run.save_figures(figures, settings.data)
