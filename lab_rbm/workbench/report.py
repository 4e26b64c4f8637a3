"""What a run of the workbench prints and records."""

from dataclasses import replace

from lab_common.arrays import Array
from lab_common.running.console import progress, say, say_settings
from lab_common.running.model_file import write_model
from lab_common.running.run_folder import Run
from lab_rbm.model import RBM
from lab_rbm.workbench.evaluation import harm
from lab_rbm.workbench.evaluation.ais import LEGS
from lab_rbm.workbench.evaluation.likelihood import MAX_EXACT_UNITS, QUICK_EXACT_UNITS
from lab_rbm.workbench.evaluation.scores import ROUNDS, disagree, likelihood_scores, stuck_units
from lab_rbm.workbench.inputs import Inputs, Options
from lab_rbm.workbench.models.method import Method
from lab_rbm.workbench.models.model_file import model_variables
from lab_rbm.workbench.models.trained import Model


def introduce(run: Run, inputs: Inputs, method: Method) -> None:
    """Say what was read, which settings hold and where they came from."""
    settings = run.results["settings"] = method.settings() | run.results["settings"]
    settings["binarise"] = "threshold" if inputs.pixel_format.thresholded else "sample"
    settings["transpose"] = inputs.pixel_format.transposed
    for description in inputs.descriptions:
        say(f"Read {description}")

    stored = inputs.start.method if inputs.start else None
    if stored and stored.recipe == method.recipe:
        say("Where no flag is given, the settings are the model's, not the script's variables.")
    elif method.recipe != "handout":
        say(f"The {method.recipe} recipe takes only nhidden and seed from the script's variables.")
    say_settings(settings)

    rows = len(inputs.data)
    if method.maxepoch and not method.is_the_handouts(rows):
        say("These settings do not call cd_k or update, so edits to those have no effect here.")
    if method.maxepoch and method.recipe != "exact" and not method.rmsprop:
        size = rows / method.batches(rows)
        say(f"The handout's epsilon is {method.rate / size:.3g}: the rate over {size:,.0f} images.")


def save(run: Run, start: Model | None, model: Model) -> None:
    assert model.method is not None
    run.results["settings"] |= model.method.settings()  # A trial may have changed the decays.
    if start and not model.method.maxepoch:  # Scoring a model does not change how it was trained.
        model = replace(
            model, method=start.method, progress=start.progress, own_data=start.own_data
        )
    run.save("model.mat", lambda file: write_model(file, model_variables(model)))
    run.save_results(total_error=model.total_errors, learning=model.learning)


def summarise(run: Run, model: Model, data: Array) -> None:
    if errors := model.total_errors:
        say(
            f"Total error: {errors[0]:.1f} in epoch 1, {errors[-1]:.1f} in epoch {len(errors)} "
            f"({errors[-1] / len(data):.4f} per pixel)"
        )
    method, learning = model.method, model.record.learning
    if method and learning and learning.kept_epoch is not None:
        say(
            f"Kept epoch {learning.kept_epoch}, the best on {learning.held_out_rows:,} held-out "
            f"rows, with L2 decay {method.weight_decay:.2g} and L1 {method.l1_decay:.2g}"
        )
    on, off = stuck_units(model.rbm, data)
    say(f"Hidden units: {on} always on and {off} always off, of {len(model.hidden_bias)}")
    if model.record.ended_worse:
        say(f"Warning: {harm.WARNING.format('--learning-rate')}")
    run.save_results(always_on=on, always_off=off, ended_worse=model.record.ended_worse)


def score(run: Run, rbm: RBM, inputs: Inputs, options: Options) -> None:
    nhidden = len(rbm.hidden_bias)
    if run.interrupted:
        return
    if nhidden > QUICK_EXACT_UNITS and not options.likelihood and inputs.test is None:
        say("Add --likelihood for the log-likelihood of a model of this size.")
        return
    legs = 2 * LEGS if nhidden > MAX_EXACT_UNITS else 0
    for steps in (multiple * options.ais_steps for multiple in ROUNDS):
        with run.until_interrupted(), progress(legs, f"AIS, {steps:,} steps: leg") as advance:
            scores = likelihood_scores(rbm, inputs.data, inputs.test, steps, options.seed, advance)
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
