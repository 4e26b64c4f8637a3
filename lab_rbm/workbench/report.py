"""What a run of the workbench prints and records."""

from dataclasses import replace

from lab_common.arrays import Array
from lab_common.running.console import progress, say, say_settings
from lab_common.running.model_file import write_model
from lab_common.running.run_folder import Run
from lab_rbm.model import RBM
from lab_rbm.workbench.evaluation.ais import LEGS, Chains
from lab_rbm.workbench.evaluation.likelihood import QUICK_EXACT_UNITS, binarise_for_scoring
from lab_rbm.workbench.evaluation.partition import estimate_log_z, most_legs
from lab_rbm.workbench.evaluation.scores import check_in_reverse, likelihood_scores, stuck_units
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
    if warning := model.record.warning("--learning-rate"):
        say(f"Warning: {warning}")
    run.save_results(
        always_on=on,
        always_off=off,
        ended_worse=model.record.ended_worse,
        diverged=model.record.diverged,
    )


def score(run: Run, model: Model, inputs: Inputs, options: Options) -> None:
    if run.interrupted:
        return
    if min(model.M.shape) > QUICK_EXACT_UNITS and not options.likelihood and inputs.test is None:
        say("Add --likelihood for the log-likelihood of a model of this size.")
        return
    legs = most_legs(model.rbm, options.ais_steps)
    with run.until_interrupted(), progress(legs, "AIS: leg") as advance:
        log_z = estimate_log_z(model.rbm, model.mixture, options.ais_steps, options.seed, advance)
    if run.interrupted:
        return
    scores = likelihood_scores(model.rbm, log_z, inputs.data, inputs.test)
    run.save_results(**scores)

    method = scores["log_z_method"]
    if "log_z_interval" in scores:
        method += ", 95% interval {:.2f} to {:.2f}".format(*scores["log_z_interval"])
    say(f"log Z: {scores['log_z']:.2f} ({method})")
    for prefix, name in (("", "Log-likelihood"), ("test_", "Test log-likelihood")):
        if (value := scores.get(f"{prefix}log_likelihood")) is not None:
            baseline = scores[f"{prefix}baseline_log_likelihood"]
            say(f"{name}: {value:.2f} nats per image (independent pixels: {baseline:.2f})")
    if log_z.chains:
        images = inputs.data if inputs.test is None else inputs.test
        _score_in_reverse(run, model.rbm, log_z.chains, images, options.seed)


def _score_in_reverse(run: Run, rbm: RBM, forward: Chains, images: Array, seed: int) -> None:
    with run.until_interrupted(), progress(LEGS, "Reverse AIS: leg") as advance:
        check = check_in_reverse(rbm, forward, binarise_for_scoring(images), seed, advance)
    if run.interrupted:
        return
    run.save_results(reverse_ais=check._asdict())
    low, high = check.gap_interval
    say(
        f"Reverse AIS on {check.images} of those images: {check.log_likelihood:.2f}; "
        f"AIS is higher by {check.gap:.2f} (95% interval {low:.2f} to {high:.2f})"
    )
    if warning := check.warning("--ais-steps"):
        say(f"Warning: {warning}")
