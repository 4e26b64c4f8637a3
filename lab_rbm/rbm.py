"""Lab 1: train a binary restricted Boltzmann machine on digits by contrastive divergence.

With no options this is the handout's algorithm: `train` below, with cd_k.py and updates.py.
"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

if not __package__:  # Run as a file: the helpers are in this folder or the one above.
    sys.path[:0] = map(str, Path(__file__).resolve().parents[:2])

from lab_common.arrays import Array
from lab_common.model_file import check_feature_count, write_features
from lab_common.running.console import script
from lab_common.running.run_folder import new_run
from lab_common.running.settings import ABOVE_ZERO, HeldOutSettings, edits, read_flags, setting
from lab_rbm.cd_k import cd_k
from lab_rbm.model import RBM, initial_rbm, inverted, p_hidden
from lab_rbm.updates import update
from lab_rbm.workbench.inputs import load_inputs
from lab_rbm.workbench.output import report
from lab_rbm.workbench.recipes.batches import train_in_batches
from lab_rbm.workbench.recipes.exact import maximise_likelihood
from lab_rbm.workbench.recipes.method import HANDOUT, Method, choose_method
from lab_rbm.workbench.recipes.tuned import train_tuned
from lab_rbm.workbench.trained import History, Model, Watch


@dataclass(frozen=True, kw_only=True)
class Settings(HeldOutSettings):
    """Edit a value here or give its flag: either beats a recipe. None leaves the choice open."""

    nhidden: int = setting(10, "hidden units", 1, 10_000)
    # The handout suggests 10 to 20, but an epoch is one update, and 20 updates learn little.
    maxepoch: int = setting(200, "passes through the data; 0 only evaluates", 0, 1_000_000)
    k: int = setting(1, "Gibbs steps in CD-k", 1, 10_000)
    learning_rate: float | None = setting(None, "epsilon times the batch's size", ABOVE_ZERO)
    zero_biases: bool = setting(False, "start the visible biases at 0, not at the log-odds")
    data: str | None = setting(None, "your own file or folder, in place of digitRBM.mat")
    seed: int = setting(0, "the same seed gives the same result")
    show: bool = setting(False, "also open the figures in windows")

    # Beyond the handout: see docs/recipes.md.
    recipe: Literal["handout", "tuned", "exact"] = setting("handout", "how to train")
    from_: str | None = setting(None, "a model.mat to go on from")
    export_features: bool = setting(False, "save P(h | v) of every image in features.mat")
    binarise: Literal["sample", "threshold"] = setting("sample", "how grey pixels become 0 or 1")
    validation_data: str | None = setting(None, "held-out images, to choose the model that is kept")
    validation_variable: str | None = setting(None, "--variable for them")
    validation_labels: str | None = setting(None, "--labels for them")
    invert: bool | None = setting(None, "learn from 1 - pixel, which suits dark ink on white")
    batch_size: int | None = setting(None, "images per update, if not all of them", 1)
    persistent: bool | None = setting(None, "keep the Gibbs chains running between updates")
    chains: int | None = setting(None, "persistent chains, if not a batch's worth", 1, 100_000)
    centred: bool | None = setting(None, "use the centred gradient")
    rmsprop: bool | None = setting(None, "use RMSProp, with a falling rate")
    averaged: bool | None = setting(None, "keep a running mean of the recent models")
    weight_decay: float | None = setting(None, "strength of the L2 penalty on the weights")
    l1_decay: float | None = setting(None, "strength of the L1 penalty on the weights")
    sampled_statistics: bool | None = setting(None, "use h, not P(h | v), in the statistics")
    likelihood: bool = setting(False, "score even a model of over 16 units, which takes longer")
    ais_steps: int = setting(5_000, "temperatures in the first estimate of log Z", 100, 10_000_000)


def train(
    rbm: RBM, data: Array, maxepoch: int, k: int, epsilon: float, rng: np.random.Generator
) -> Iterator[tuple[RBM, float]]:
    """The handout's loop. Yields the model and the total error after each epoch."""
    for _epoch in range(maxepoch):
        delta, total_error = cd_k(rbm, data, k, rng)  # Both are sums over all the images.
        rbm = update(rbm, delta, epsilon)
        yield rbm, total_error


def fit(
    data: Array,
    method: Method,
    rng: np.random.Generator,
    start: RBM | None = None,
    held_out: Array | None = None,
    watch: Watch = lambda model: None,
) -> Model:
    """Initialise and train on data (n, nvisible). `watch` sees the start and every epoch."""
    if method.invert:  # CD learns far more slowly where most pixels are on.
        data, start = 1 - data, start and inverted(start)
        held_out = None if held_out is None else 1 - held_out
    if method.recipe == "tuned":
        return train_tuned(data, method, rng, start, held_out, watch)

    rbm = start or initial_rbm(data, method.nhidden, method.zero_biases, rng)
    history = History(rbm, method, data, held_out, watch)
    if method.recipe == "exact":
        maximise_likelihood(rbm, data, method, rng, history.record)
    elif method.is_the_handouts(len(data)):
        epochs, epsilon = method.maxepoch - method.epochs_done, method.learning_rate / len(data)
        history.follow(train(rbm, data, epochs, method.k, epsilon, rng))
    else:
        history.follow(train_in_batches(rbm, data, method, rng))
    return history.result()


@script()
def main(argv: Sequence[str] | None = None) -> tuple[Model, list[float]]:
    """Run the lab with the flags in `argv`. Returns the model and each epoch's total error."""
    given = edits(Settings, HANDOUT) | read_flags(Settings, argv, __doc__)
    settings = Settings(**given)
    rng = np.random.default_rng(settings.seed)

    inputs = load_inputs(settings, settings.from_, given.get("binarise"))
    data, targets, shape = inputs.data, inputs.targets, inputs.pixel_format.shape
    method = choose_method(given, data, inputs.start)
    check_feature_count(settings.export_features * len(data) * method.nhidden)

    with new_run("rbm", settings) as run:
        log = report.TrainingLog(run, inputs, method)
        with run.until_interrupted(), log.progress():
            log.keep(fit(data, method, rng, inputs.start, inputs.validation, log.watch))
        model, total_errors = log.save()
        if settings.export_features:
            write_features(run.folder, p_hidden(model, data), targets)

        from lab_rbm.workbench.output import plots  # Only now: matplotlib is slow to import.

        assert shape is not None
        examples, classes = plots.one_of_each_class(data, targets, shape, rng)
        run.save_figures(
            error=plots.plot_error(total_errors),
            weights=plots.plot_weights(model, shape),
            reconstructions=plots.plot_reconstructions(model, examples, classes, rng),
            samples=plots.plot_samples(model, examples, classes, rng),
            completions=plots.plot_completions(model, examples, classes, rng),
        )
        if model.learning:
            run.save_figures(learning=plots.plot_learning(model.learning))
        run.save_pictures("units/unit", plots.unit_pictures(model, shape))

        log.summarise()
        report.score(run, model, inputs, settings.likelihood, settings.ais_steps, settings.seed)
    return model, total_errors


def command() -> None:
    """`lab-rbm`, whose exit status would be whatever it returned."""
    main()


if __name__ == "__main__":
    model, total_errors = main()
