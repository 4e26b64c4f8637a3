"""What a run of rbm.py prints and records."""

from collections.abc import Iterator
from contextlib import contextmanager

from lab_common.running.console import progress, say, say_settings
from lab_common.running.run_folder import Run
from lab_rbm.storage import save_model
from lab_rbm.workbench.evaluation.ais import LEGS
from lab_rbm.workbench.evaluation.likelihood import MAX_EXACT_UNITS, QUICK_EXACT_UNITS
from lab_rbm.workbench.evaluation.scores import (
    ROUNDS,
    disagree,
    got_worse,
    likelihood_scores,
    stuck_units,
)
from lab_rbm.workbench.inputs import Inputs
from lab_rbm.workbench.recipes.method import Method
from lab_rbm.workbench.trained import Model

TRIAL = (
    "  decays of {weight_decay:.2g} (L2) and {l1_decay:.2g} (L1): {held_out:.2f} on held-out rows"
)


class TrainingLog:
    """Shows the progress of training and keeps its latest model, saved now and then."""

    def __init__(self, run: Run, inputs: Inputs, method: Method) -> None:
        self.run, self.inputs, self.method = run, inputs, method
        self.models: list[Model] = []  # The first and the latest.
        binarise = "threshold" if inputs.pixel_format.thresholded else "sample"
        run.results["settings"].update(
            method.settings(), binarise=binarise, transpose=inputs.pixel_format.transposed
        )
        for description in inputs.descriptions:
            say(f"Read {description}")
        say_settings(run.results["settings"])
        if method.maxepoch and method.recipe != "exact" and not method.rmsprop:
            size = len(inputs.data) / method.batches(len(inputs.data))
            epsilon = method.learning_rate / size
            say(f"The handout's epsilon is {epsilon:.3g}: the rate over {size:,.0f} images.")

    @contextmanager
    def progress(self) -> Iterator[None]:
        with progress(self.method.maxepoch - self.method.epochs_done, "epoch") as self.advance:
            yield

    def watch(self, model: Model) -> None:
        self.keep(model)
        if model.total_errors and self.run.checkpoint_is_due():
            self.save()
        if trials := model.learning.get("trials"):
            for trial in trials[-1:] if len(trials) > 2 else trials:  # The first call has two.
                say(TRIAL.format(**trial))
        elif model.total_errors:
            self.advance(f"total error {model.total_errors[-1]:.1f}")

    def keep(self, model: Model) -> None:
        model.pixel_format = self.inputs.pixel_format
        self.models[1:] = [model]

    def save(self) -> tuple[Model, list[float]]:
        if not self.models:
            raise KeyboardInterrupt  # It came before there was a model.
        model = self.models[-1]
        if self.inputs.start and not self.method.maxepoch:  # Scoring a model does not change it.
            model.method = self.inputs.start.method
        elif model.method:
            self.run.results["settings"] |= model.method.settings()
        save_model(self.run.folder / "model.mat", model)
        self.run.save_results(total_error=model.total_errors, learning=model.learning or None)
        return model, model.total_errors

    def summarise(self) -> None:
        model, data = self.models[-1], self.inputs.data
        if errors := model.total_errors:
            say(
                f"Total error: {errors[0]:.1f} in epoch 1, {errors[-1]:.1f} in epoch {len(errors)} "
                f"({errors[-1] / len(data):.4f} per pixel)"
            )
        if model.method and "kept_epoch" in model.learning:
            say(
                "Kept epoch {kept_epoch}, the best on {held_out_rows:,} held-out rows, with rate "
                "{learning_rate:g}, L2 decay {weight_decay:.2g} and L1 {l1_decay:.2g}".format(
                    **model.learning, **model.method.settings()
                )
            )
        on, off = stuck_units(model, data)
        say(f"Hidden units: {on} always on and {off} always off, of {len(model.hidden_bias)}")
        worse = bool(errors) and got_worse(self.models[0], model, data, bool(self.inputs.start))
        if worse:
            say("Warning: the model ended worse than it began. Try a lower --learning-rate.")
        self.run.save_results(always_on=on, always_off=off, ended_worse=worse)


def score(run: Run, model: Model, inputs: Inputs, asked: bool, ais_steps: int, seed: int) -> None:
    nhidden = len(model.hidden_bias)
    if run.interrupted:
        return
    if nhidden > QUICK_EXACT_UNITS and not asked and inputs.test is None:
        say("Add --likelihood for the log-likelihood of a model of this size.")
        return
    legs = 2 * LEGS if nhidden > MAX_EXACT_UNITS else 0
    for steps in (multiple * ais_steps for multiple in ROUNDS):
        with run.until_interrupted(), progress(legs, f"AIS, {steps:,} steps: leg") as advance:
            scores = likelihood_scores(model, inputs.data, inputs.test, steps, seed, advance)
            run.save_results(**scores)
        if run.interrupted:
            return
        if not disagree(scores):
            break

    method = scores["log_z_method"]
    if "log_z_interval" in scores:
        method += ", 95% interval {:.2f} to {:.2f}".format(*scores["log_z_interval"])
    say(f"log Z: {scores['log_z']:.2f} ({method})")
    for prefix, name in (("", "Log-likelihood"), ("test_", "Test log-likelihood")):
        if (value := scores.get(f"{prefix}log_likelihood")) is not None:
            baseline = scores[f"{prefix}baseline_log_likelihood"]
            say(f"{name}: {value:.2f} nats per image (independent pixels: {baseline:.2f})")
    if reverse := scores.get("reverse_ais"):
        say(
            "Reverse AIS on {images} of those images: {log_likelihood:.2f}, where AIS gives "
            "{ais_log_likelihood:.2f}; gap {gap:.2f} "
            "(95% interval {gap_interval[0]:.2f} to {gap_interval[1]:.2f})".format(**reverse)
        )
    if disagree(scores):
        doubt = "the truth probably lies between them"
        if scores["reverse_ais"]["gap"] < 0:
            doubt = "the model probably has a mode far from these images, so trust the lower"
        say(f"The two still disagree after {steps:,} steps: {doubt}. Try more --ais-steps.")
