"""What a run of rbm.py prints and draws."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from lab_common.console import progress, say, say_settings
from lab_common.run_folder import Run, whole_file
from lab_rbm.ais import LEGS
from lab_rbm.generate import pick_examples
from lab_rbm.inputs import Inputs
from lab_rbm.likelihood import MAX_EXACT_UNITS
from lab_rbm.model import RBM
from lab_rbm.scores import QUICK_EXACT_UNITS, got_worse, likelihood_scores, stuck_units
from lab_rbm.training import split_batches

if TYPE_CHECKING:
    from lab_rbm.rbm import Settings

MAX_EXAMPLES = 200


def say_plan(settings: Settings, data: Inputs) -> None:
    for description in data.descriptions:
        say(f"Read {description}")
    say_settings(settings)
    if settings.learning_rate and settings.maxepoch and not settings.rmsprop:
        size = len(data.images) / len(split_batches(len(data.images), settings.batch_size))
        epsilon = settings.learning_rate / size
        say(f"The handout's epsilon is {epsilon:.3g}: the rate over a batch of {size:,.0f} images.")


def save_figures(
    run: Run,
    rbm: RBM,
    total_errors: list[float],
    data: Inputs,
    settings: Settings,
    rng: np.random.Generator,
) -> None:
    from lab_rbm import plots  # Only now, so that --help and refusals need not wait for matplotlib.

    chosen = pick_examples(len(data.images), data.labels, rng)
    if len(chosen) > MAX_EXAMPLES:
        say(f"The figures show the first {MAX_EXAMPLES} of the {len(chosen):,} classes.")
        chosen = chosen[:MAX_EXAMPLES]
    examples = data.images[chosen].reshape(-1, *data.shape)
    classes = [] if data.labels is None else [str(label) for label in data.labels[chosen]]
    figures = {
        "error": plots.plot_error(total_errors),
        "weights": plots.plot_weights(rbm, data.shape),
        "reconstructions": plots.plot_reconstructions(rbm, examples, classes, rng),
        "samples": plots.plot_samples(rbm, data.images, data.shape, rng),
        "completions": plots.plot_completions(rbm, examples, classes, rng),
    }
    run.save_figures(figures, settings.data)

    (run.folder / "units").mkdir()
    for j, picture in enumerate(plots.unit_pictures(rbm, data.shape), start=1):
        with whole_file(run.folder / "units" / f"unit_{j:03d}.png") as file:
            picture.save(file, "png", compress_level=1)


def summarise(run: Run, start: RBM, rbm: RBM, total_errors: list[float], data: Inputs) -> None:
    if total_errors:
        first, last = total_errors[0], total_errors[-1]
        say(
            f"Total error: {first:.1f} in epoch 1, {last:.1f} in epoch {len(total_errors)} "
            f"({last / len(data.images):.4f} per pixel)"
        )
    on, off = stuck_units(rbm, data.images)
    say(f"Hidden units: {on} always on and {off} always off, of {len(rbm.hidden_bias)}")
    worse = bool(total_errors) and got_worse(start, rbm, data.images)
    if worse:
        say("Warning: the model ended worse than it began. Try a lower --learning-rate.")
    run.save_results(always_on=on, always_off=off, ended_worse=worse)


def score(run: Run, rbm: RBM, data: Inputs, settings: Settings) -> None:
    asked = settings.likelihood or data.test_images is not None
    if settings.nhidden > QUICK_EXACT_UNITS and not asked:
        say("Add --likelihood for the log-likelihood of a model of this size.")
        return
    with progress(2 * LEGS if settings.nhidden > MAX_EXACT_UNITS else 0, "AIS leg") as advance:
        scores = likelihood_scores(
            rbm, data.images, data.test_images, settings.ais_steps, settings.seed, advance
        )
    run.save_results(**scores)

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
