"""Self-taught learning: do filters learned without labels help a classifier that has few?

Filters come from the first five sixths of the training images (50,000 of MNIST's) and labels from
the rest; images that are sorted by class are mixed first. The controls are raw pixels, and random
filters with the same whitening and pooling.
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

if not __package__:
    sys.path.insert(1, str(Path(__file__).resolve().parents[1]))

from lab_common.arrays import Array
from lab_common.errors import InputError
from lab_common.reading.images import Images, bundled, load_held_out, load_images
from lab_common.running.comparison import markdown_table
from lab_common.running.console import progress, say, say_settings, script
from lab_common.running.run_folder import new_run
from lab_common.settings import ABOVE_ZERO, HeldOutSettings, read_flags, setting
from lab_rica.storage import save_model
from lab_rica.workbench import plots
from lab_rica.workbench.classify.convolution import REGIONS, pooled_features
from lab_rica.workbench.classify.softmax import fit_softmax
from lab_rica.workbench.fitting.costs import build_cost, choose_variant
from lab_rica.workbench.fitting.optimising import minimise
from lab_rica.workbench.inputs import MNIST
from lab_rica.workbench.models.method import ZCA_EPSILON_LIMITS, Method
from lab_rica.workbench.models.trained import Model, random_filters
from lab_rica.workbench.preparing import cut_patches, whiten
from lab_rica.zca2 import zca2

PATCHES = 20_000
LABEL_COUNTS = (100, 300, 1000, 3000, 10_000)
KINDS_OF_FEATURE = ("rica", "random", "pixels")
MAX_FEATURES = 5000  # Per image: whitening them needs a square matrix of this size.


@dataclass(frozen=True, kw_only=True)
class Settings(HeldOutSettings):
    """Edit a value here or give its flag."""

    labelled: int | None = setting(None, "labelled images to use, if not the whole last sixth", 2)
    validate: bool = setting(False, "to choose settings, score the fifth sixth, not the test set")
    features: int = setting(32, "filters to learn", 1, 5_000)
    patch_width: int = setting(9, "side of a filter, in pixels", 2, 48)
    lam: float = setting(0.05, "weight of the sparsity penalty", 0, 1_000_000, "lambda")
    zca_epsilon: float = setting(0.1, "added to each eigenvalue in whitening", *ZCA_EPSILON_LIMITS)
    regions: int = setting(REGIONS, "side of the grid over which responses are pooled", 1, 50)
    classifier_l2: float = setting(0.01, "the classifier's L2 penalty", ABOVE_ZERO, name="penalty")


@script()
def main(argv: Sequence[str] | None = None) -> None:
    settings = Settings(**read_flags([Settings], argv, __doc__))
    unlabelled, labelled, test = load_parts(settings)
    assert labelled.labels is not None, "load_parts checks"
    rng = np.random.default_rng(settings.seed)
    method = Method(**Method.own(vars(settings)), npatches=PATCHES)
    raw = cut_patches(unlabelled, method, rng)
    W = random_filters(method.features, raw.shape[1], rng)
    patches, start = whiten(raw, W, method)
    variant = choose_variant(patches, method)
    start = replace(
        start,
        reconstruction_scale=variant.reconstruction_scale,
        pixel_format=labelled.pixel_format,
        settings=vars(method),
        own_data=settings.data is not None,
    )
    order = class_balanced_order(labelled.labels, rng)
    most = settings.labelled or len(order)
    counts = [*(count for count in LABEL_COUNTS if count < most), most]

    with new_run("self-taught", settings) as run:
        say(f"Read {labelled.description}")
        say("Scoring on a validation split" if settings.validate else f"Read {test.description}")
        say_settings(settings.as_dict())
        fit = minimise(
            build_cost(patches, W, method.lam, method.epsilon, variant), W, method.maxiter
        )
        say(f"Filters: stopped after {fit.iterations} iterations: {fit.stop_reason}")
        models = {"rica": replace(start, W=variant.filters(fit.W)), "random": start}
        save_model(run.folder / "model.mat", models["rica"])

        curves: dict[str, list[float]] = {kind: [] for kind in KINDS_OF_FEATURE}
        with (
            run.until_interrupted(),
            progress(len(KINDS_OF_FEATURE) * len(counts), "classifier") as advance,
        ):
            for kind, curve in curves.items():
                x, test_x = whitened_features(models.get(kind), labelled, test, settings.regions)
                for count in counts:
                    chosen = order[:count]
                    classifier = fit_softmax(
                        x[chosen], labelled.labels[chosen], settings.classifier_l2
                    )
                    curve.append(float(np.mean(classifier.predict(test_x) == test.labels)))
                    run.save_results(label_counts=counts, accuracy_by_label_count=curves)
                    advance(f"{kind}, {count:,} labels: {curve[-1]:.2%}")

        done = {kind: curve for kind, curve in curves.items() if len(curve) == len(counts)}
        run.save_results(accuracy={kind: curve[-1] for kind, curve in done.items()})
        rows = [{"labels": n, **{m: done[m][i] for m in done}} for i, n in enumerate(counts)]
        say(markdown_table(rows, {"labels": ("labels", ","), **{m: (m, ".2%") for m in done}}))
        run.save_figures(
            filters=plots.model_figures(models["rica"], raw, fit.costs)["filters"],
            accuracy=plots.plot_accuracy(counts, curves),
        )


def load_parts(settings: Settings) -> tuple[Images, Images, Images]:
    """The unlabelled, the labelled and the scored images."""
    images = load_images(settings, MNIST, any_range=True)
    features = max(2 * settings.features * settings.regions**2, images.shape[0] * images.shape[1])
    if features > MAX_FEATURES:
        raise InputError(
            f"{features:,} pixels or features per image is past the limit of {MAX_FEATURES:,}: "
            "lower --features or --regions, or use smaller images"
        )
    if settings.data and not (settings.test_data or settings.test_variable or settings.validate):
        raise InputError("with --data, add --test-data or --validate")
    if settings.validate and (settings.test_data or settings.test_variable or settings.test_labels):
        raise InputError("--validate scores training images, so it takes no test set")
    if images.labels is None:
        raise InputError("the training images need labels: see --labels")
    labels, order = images.labels, well_mixed_order(images.labels)
    sixth = len(images.stacks[0]) // 6
    if sixth < (settings.labelled or 2):
        raise InputError(f"only {sixth:,} images, the last sixth, can be --labelled")

    def part(start: int, stop: int | None) -> Images:
        rows = order[start:stop]
        return replace(images, stacks=[images.stacks[0][rows]], labels=labels[rows])

    test: Images | None
    if settings.validate:
        unlabelled, test = part(0, -2 * sixth), part(-2 * sixth, -sixth)
    else:
        digits = replace(settings, test_data=str(bundled("digitRBM.mat")))
        named = settings if settings.test_data or settings.test_variable else digits
        unlabelled, test = part(0, -sixth), load_held_out(named, "test", MNIST, images, True)
    if test is None or test.labels is None:
        raise InputError("the test images need labels: see --test-labels")
    # As words, because a class folder is named "7" where an array's label is the number 7.
    labels, scored = labels.astype(str), test.labels.astype(str)
    if unseen := set(scored.tolist()) - set(labels[order[-sixth:]].tolist()):
        raise InputError(
            f"class {min(unseen)} is scored but is not among the labelled images: "
            "give it more training images, and name the classes alike in both sets"
        )
    return unlabelled, part(-sixth, None), replace(test, labels=scored)


def well_mixed_order(labels: Array) -> Array:
    """The order as it is or, if classes come in runs, with each spread evenly through the whole."""
    _, classes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    changes = np.mean(classes[1:] != classes[:-1])
    by_chance = 1 - np.sum((sizes / len(labels)) ** 2)
    if changes > 0.75 * by_chance:
        return np.arange(len(labels))
    place = np.empty(len(labels))
    for label, size in enumerate(sizes):
        place[classes == label] = np.arange(1, size + 1) / size
    return np.argsort(place, kind="stable")


def class_balanced_order(labels: Array, rng: np.random.Generator) -> Array:
    """A random order in which the classes take turns, so that any first N are balanced."""
    turn = np.zeros(len(labels), int)
    for label in np.unique(labels):
        turn[labels == label] = rng.permutation(np.count_nonzero(labels == label))
    return np.argsort(turn, kind="stable")


def whitened_features(
    model: Model | None, labelled: Images, test: Images, regions: int
) -> tuple[Array, Array]:
    """Pooled features or, with no model, pixels. Whitening uses no label and no test image."""
    x, test_x = (
        pooled_features(model, part.rows().reshape(-1, *part.shape), regions)
        if model
        else part.rows()
        for part in (labelled, test)
    )
    mean = x.mean(axis=0)
    # Only the directions that hold over 0.3% of the variance are evened out.
    x, whitening = zca2(x - mean, epsilon=0.003 * float(x.var(axis=0).sum()) or 1)
    return x.astype(np.float32), (test_x - mean) @ whitening.astype(np.float32)


if __name__ == "__main__":
    main()
