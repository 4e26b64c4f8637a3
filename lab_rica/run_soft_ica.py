"""Lab 2: learn sparse filters from whitened image patches by reconstruction ICA.

The starter code's runSoftICA.m. The handout's two exercises are zca2.py and soft_ica_cost.py.
"""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

if not __package__:  # Run as a file: the helpers are in this folder or the one above.
    sys.path[:0] = map(str, Path(__file__).resolve().parents[:2])

from lab_common.arrays import Array
from lab_common.lbfgs import Fit, lbfgs
from lab_common.model_file import write_features
from lab_common.running.console import script
from lab_common.running.run_folder import new_run
from lab_common.running.settings import ABOVE_ZERO, DataSettings, edits, read_flags, setting
from lab_rica.check_gradient import check_gradient
from lab_rica.patches import a_few, pixel_range, random_patches, unit_length
from lab_rica.scatter import scatter_remembered
from lab_rica.soft_ica_cost import soft_ica_cost
from lab_rica.workbench.classify.convolution import image_features
from lab_rica.workbench.inputs import HANDOUT, load_inputs
from lab_rica.workbench.model import RICA, Whitener, random_filters
from lab_rica.workbench.output import report
from lab_rica.workbench.variants.costs import SoftICACost, choose_variant, ica_variant
from lab_rica.zca2 import zca2


@dataclass(frozen=True, kw_only=True)
class Settings(DataSettings):
    """Edit a value here or give its flag: either beats what a saved model says."""

    features: int = setting(50, "filters to learn", 1, 5_000)
    patches: int = setting(10_000, "random patches to learn from", 2, 10_000_000)
    patch_width: int = setting(9, "side of a patch, in pixels", 2, 48)
    # The starter code has 5e-4, at which several filters are still noise after 500 iterations.
    lambda_: float = setting(0.05, "weight of the sparsity penalty", 0, 1_000_000)
    epsilon: float = setting(0.01, "smoothing of the L1 norm, sqrt(z^2 + epsilon)", 1e-10, 100)
    zca_epsilon: float = setting(1e-4, "added to the eigenvalues of pixels in [0, 1]", ABOVE_ZERO)
    maxiter: int = setting(500, "most L-BFGS iterations; 0 only evaluates", 0, 1_000_000)
    data: str | None = setting(None, "your own file or folder, in place of mnist_train.mat")
    seed: int = setting(0, "the same seed gives the same result")
    show: bool = setting(False, "also open the figures in windows")

    # Beyond the handout: see docs/rica-variants.md.
    from_: str | None = setting(None, "a model.mat to go on from")
    export_features: bool = setting(False, "save the features of every image in features.mat")
    remove_dc: bool = setting(False, "subtract each patch's own mean, which photographs need")
    penalty: Literal["l1", "logcosh"] = setting("l1", "the smooth L1 norm, or MATLAB's log-cosh")
    pooling: int = setting(1, "side of the pools on a square torus of filters, for a map", 1, 50)
    handout_cost: bool = setting(False, "keep the handout's cost even for an overcomplete bank")


def whiten(patches: Array, zca_epsilon: float, remove_dc: bool = False) -> tuple[Array, Whitener]:
    """Step 0: ZCA, then unit length. Returns the patches so prepared, and how to prepare more."""
    whitened, whitening = zca2(patches, zca_epsilon * pixel_range(patches) ** 2)
    return unit_length(whitened, out=whitened), Whitener(whitening, remove_dc)


def train(
    cost: SoftICACost,
    W: Array,
    x: Array,
    lam: float,
    epsilon: float,
    maxiter: int,
    watch: Callable[[Fit], object] = lambda fit: None,
    tolerance: float = 1e-12,
) -> Fit:
    """Step 1: minimise the cost of the prepared patches x (n, pixels), starting from W."""
    with scatter_remembered(x):
        return lbfgs(lambda W: cost(W, x, lam, epsilon), W, maxiter, watch, tolerance)


@script()
def main(argv: Sequence[str] | None = None) -> tuple[RICA, list[float]]:
    """Run the lab with the flags in `argv`. Returns the model and the cost at each iteration."""
    given = edits(Settings, HANDOUT) | read_flags(Settings, argv, __doc__)
    images, start, stored = load_inputs(Settings(**given), given)
    s = Settings(**stored | given)
    rng = np.random.default_rng(s.seed)

    if start and start.whole_images:
        patches, shape = images.rows(), images.shape
    else:
        shape = s.patch_width, s.patch_width
        patches = random_patches(images, s.patches, s.patch_width, rng, s.remove_dc)
    if start and start.whitener:
        x, whitener = start.whitener.apply(patches), start.whitener
    else:
        x, whitener = whiten(patches, s.zca_epsilon, s.remove_dc)
    W = start.W if start else random_filters(s.features, x.shape[1], rng)

    if whitener.normalised:
        variant = choose_variant(x, len(W), s.remove_dc, s.penalty, s.pooling, s.handout_cost)
    else:  # It goes on from a model of api.fit.
        variant = ica_variant(x, W, s.epsilon)
    cost = variant.of(soft_ica_cost)  # With the defaults, soft_ica_cost itself.

    with new_run("rica", s) as run:
        log = report.TrainingLog(run, images, RICA(W, whitener), variant, len(x))
        few, anywhere = a_few(x), random_filters(s.features, x.shape[1], rng)
        error = check_gradient(lambda W: cost(W, few, s.lambda_, s.epsilon), anywhere, rng)
        log.require_right_gradient(error)

        with run.until_interrupted(), log.progress(s.maxiter):
            log.fit = train(cost, W, x, s.lambda_, s.epsilon, s.maxiter, log.watch)
        model, costs = log.save()
        log.summarise(model, x)
        if s.export_features:
            write_features(run.folder, image_features(model, images), images.labels)

        from lab_rica.workbench.output import plots  # Only now: matplotlib is slow to import.

        examples = plots.example_patches(patches)
        run.save_figures(
            patches=plots.plot_patches(whitener, examples, shape),
            cost=plots.plot_cost(np.array(costs) / len(x)),
            filters=plots.plot_filters(model, shape),
            bases=plots.plot_bases(model, shape),
            reconstructions=plots.plot_reconstructions(model, examples, shape),
        )
    return model, costs


def command() -> None:
    """`lab-rica`, whose exit status would be whatever it returned."""
    main()


if __name__ == "__main__":
    model, costs = main()
