"""Lab 2: learn sparse filters from whitened image patches by reconstruction ICA.

The starter code's runSoftICA.m. The handout's two exercises are zca2.py and soft_ica_cost.py.
"""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

if __name__ == "__main__":
    sys.path.insert(1, str(Path(__file__).resolve().parents[1]))

from lab_common.console import progress, say, say_settings, script
from lab_common.run_folder import new_run
from lab_common.settings import POSITIVE, DataSettings, given_flags
from lab_rica import report
from lab_rica.inputs import load_inputs
from lab_rica.model import RICA, fit_preprocessing, random_filters
from lab_rica.optimise import Fit, optimise, rica_objective
from lab_rica.patches import random_patches
from lab_rica.storage import save_model


@dataclass(frozen=True, kw_only=True)
class Settings(DataSettings):
    """Edit the values below, or give them as flags.

    features: filters to learn
    patches: random patches to learn from
    patch_width: side of a patch, in pixels
    lambda_: weight of the sparsity penalty
    epsilon: smoothing of the L1 norm, sqrt(z^2 + epsilon)
    zca_epsilon: added to each eigenvalue in whitening
    maxiter: most L-BFGS iterations; 0 only evaluates
    remove_dc: subtract each patch's own mean, which natural images need
    from_: a model.mat to start from; it sets features and patch-width (default: random filters)
    """

    features: int = 50
    patches: int = 10_000
    patch_width: int = 9
    # The starter code has 5e-4, at which several filters are still noise after 500 iterations.
    lambda_: float = 0.05
    epsilon: float = 0.01
    zca_epsilon: float = 1e-4
    maxiter: int = 500
    remove_dc: bool = False
    from_: str | None = None

    LIMITS: ClassVar = {
        "features": (1, 5_000),
        "patches": (2, 10_000_000),
        "patch_width": (2, 48),
        "lambda_": (0, 1_000_000),
        "epsilon": (1e-10, 100),
        "zca_epsilon": POSITIVE,
        "maxiter": (0, 1_000_000),
    }


@script()
def main() -> None:
    given = given_flags(Settings, __doc__)
    settings, images, saved = load_inputs(Settings(**given), given)
    rng = np.random.default_rng(settings.seed)

    # Step 0: patches, whitened by zca2 and scaled to unit length.
    raw = random_patches(images, settings.patches, settings.patch_width, rng)
    stored = saved.preprocessing if saved else None
    preprocessing = stored or fit_preprocessing(raw, settings.zca_epsilon, settings.remove_dc)
    patches = preprocessing.apply(raw)
    W = saved.W if saved else random_filters(settings.features, raw.shape[1], rng)

    with new_run("rica", settings) as run:
        say(f"Read {images.description}")
        say_settings(settings)

        # Step 1: check the gradient of soft_ica_cost, then minimise it.
        report.require_right_gradient(run, patches, settings, rng)
        objective = rica_objective(patches, settings.lambda_, settings.epsilon, settings.remove_dc)
        fit = Fit(W, [objective(W)[0]], "interrupted")
        with run.until_interrupted(), progress(settings.maxiter, "iteration") as advance:

            def keep(so_far: Fit) -> None:
                nonlocal fit
                fit = so_far
                advance(f"cost per patch {fit.costs[-1] / len(patches):.5f}")

            fit = optimise(objective, W, settings.maxiter, keep)

        model = RICA.from_filters(fit.W, preprocessing)
        save_model(run.folder / "model.mat", model, images.preparation, settings)
        report.summarise(run, fit, model, patches)
        report.save_figures(run, fit, model, raw, settings)


if __name__ == "__main__":
    main()
