"""What a run of the workbench prints and records."""

from lab_common.arrays import Array
from lab_common.errors import InputError
from lab_common.running.console import say, say_settings
from lab_common.running.model_file import write_model
from lab_common.running.run_folder import Run
from lab_rica.check_gradient import TOLERANCE
from lab_rica.workbench.fitting.optimising import Fit
from lab_rica.workbench.inputs import Problem
from lab_rica.workbench.measures import TWIN_COSINE, energy_correlations, measure
from lab_rica.workbench.models.model_file import model_variables
from lab_rica.workbench.models.trained import Model


def introduce(run: Run, problem: Problem, from_a_model: bool) -> None:
    """Say what was read, which settings hold and where they came from."""
    settings = run.results["settings"] = problem.method.as_dict() | run.results["settings"]
    settings["transpose"] = problem.images.pixel_format.transposed
    say(f"Read {problem.images.description}")
    if from_a_model:
        say("Where no flag is given, the model's settings come before the script's variables.")
    say_settings(settings)
    if problem.variant.reconstruction_scale < 1:
        rank = round(problem.variant.reconstruction_scale * problem.method.features)
        say(f"Overcomplete for patches of rank {rank}: the cost is scaled, and twins repel.")


def require_right_gradient(run: Run, error: float) -> None:
    if not error < TOLERANCE:
        raise InputError(
            f"the gradient check failed: relative error {error:.1e}, where a right gradient of "
            f"soft_ica_cost is below {TOLERANCE:g}"
        )
    say(f"Gradient check passed: relative error {error:.1e}")
    run.save_results(gradient_error=error)


def save(run: Run, problem: Problem, fit: Fit) -> None:
    run.save("model.mat", lambda file: write_model(file, model_variables(problem.model(fit.W))))
    run.save_results(
        stop_reason=fit.stop_reason,
        cost_per_patch=fit.costs[-1] / len(problem.x),
        initial_cost=fit.costs[0],
        cost=fit.costs[1:].tolist(),
    )


def summarise(run: Run, model: Model, fit: Fit, x: Array) -> None:
    measures = measure(model.W, x, model.reconstruction_scale)
    run.save_results(**measures)
    first, last = fit.costs[0] / len(x), fit.costs[-1] / len(x)
    say(f"Stopped after {fit.iterations} iterations: {fit.stop_reason}")
    say(f"Cost per patch: {first:.5f} at the start, {last:.5f} at the end")
    say(
        "Reconstruction error {reconstruction_error:.3f}, sparsity {sparsity:.3f}, "
        "largest cosine between filters {largest_cosine:.3f}".format(**measures)
    )
    say(f"Twins: {measures['twins']} of {len(model.W)} filters (|cosine| above {TWIN_COSINE})")
    if (pooling := model.settings["pooling"]) > 1:
        near, far = energy_correlations(model.W, x, pooling)
        run.save_results(neighbour_correlation=near, distant_correlation=far)
        say(f"Correlation of squared responses: {near:.3f} for neighbours, {far:.3f} far apart")
