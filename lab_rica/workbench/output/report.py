"""What a run of run_soft_ica.py prints and records."""

from collections.abc import Iterator
from contextlib import contextmanager

from lab_common.arrays import Array
from lab_common.errors import InputError
from lab_common.lbfgs import Fit
from lab_common.reading.images import Images
from lab_common.running.console import progress, say, say_settings
from lab_common.running.run_folder import Run
from lab_rica.check_gradient import TOLERANCE
from lab_rica.storage import save_model
from lab_rica.workbench.model import RICA
from lab_rica.workbench.output.measures import TWIN_COSINE, energy_correlations, measure
from lab_rica.workbench.variants.costs import Variant


class TrainingLog:
    """Shows the progress of L-BFGS and keeps its latest fit, saved now and then."""

    def __init__(
        self, run: Run, images: Images, start: RICA, variant: Variant, patches: int
    ) -> None:
        self.run, self.patches, self.fit = run, patches, Fit(start.W, [])
        settings = run.results["settings"]
        settings["transpose"] = images.pixel_format.transposed
        self.start = start._replace(
            pixel_format=images.pixel_format, gain=variant.gain, settings=settings
        )
        self.project = variant.project
        say(f"Read {images.description}")
        say_settings(settings)
        if variant.gain < 1:
            rank = round(variant.gain * len(start.W))
            say(f"Overcomplete for patches of rank {rank}: the cost is scaled, and twins repel.")

    def require_right_gradient(self, error: float) -> None:
        if not error < TOLERANCE:
            raise InputError(
                f"the gradient check failed: relative error {error:.1e}, where a right gradient of "
                f"soft_ica_cost is below {TOLERANCE:g}"
            )
        say(f"Gradient check passed: relative error {error:.1e}")
        self.run.save_results(gradient_error=error)

    @contextmanager
    def progress(self, maxiter: int) -> Iterator[None]:
        with progress(maxiter, "iteration") as self.advance:
            yield

    def watch(self, fit: Fit) -> None:
        self.fit = fit
        if self.run.checkpoint_is_due():
            self.save()
        if len(fit.costs) > 1:
            self.advance(f"cost per patch {fit.costs[-1] / self.patches:.5f}")

    def save(self) -> tuple[RICA, list[float]]:
        W, costs, stop_reason = self.fit
        if not costs:
            raise KeyboardInterrupt  # It came before there was anything to keep.
        save_model(self.run.folder / "model.mat", model := self.start.with_filters(self.project(W)))
        self.run.save_results(
            stop_reason=stop_reason,
            cost_per_patch=costs[-1] / self.patches,
            initial_cost=costs[0],
            cost=costs[1:],
        )
        return model, costs

    def summarise(self, model: RICA, x: Array) -> None:
        first, last = (self.fit.costs[i] / len(x) for i in (0, -1))
        self.run.save_results(**(measures := measure(model.W, x, model.gain)))
        say(f"Stopped after {len(self.fit.costs) - 1} iterations: {self.fit.stop_reason}")
        say(f"Cost per patch: {first:.5f} at the start, {last:.5f} at the end")
        say(
            "Reconstruction error {reconstruction_error:.3f}, sparsity {sparsity:.3f}, "
            "largest cosine between filters {largest_cosine:.3f}".format(**measures)
        )
        say(f"Twins: {measures['twins']} of {len(model.W)} filters (|cosine| above {TWIN_COSINE})")
        if (pooling := model.settings["pooling"]) > 1:
            near, far = energy_correlations(model.W, x, pooling)
            self.run.save_results(neighbour_correlation=near, distant_correlation=far)
            say(f"Correlation of squared responses: {near:.3f} for neighbours, {far:.3f} far apart")
