"""Learn sparse filters by reconstruction ICA: the lab, and all that lies beyond its handout.

The variables at the top of run_soft_ica.py are the defaults.
"""

import sys
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from lab_common.running import console
from lab_common.running.model_file import write_features
from lab_common.running.run_folder import new_run
from lab_common.running.training_log import TrainingLog
from lab_common.settings import read_flags
from lab_rica import run_soft_ica as lab
from lab_rica.check_gradient import check_gradient
from lab_rica.patches import a_few
from lab_rica.workbench import report
from lab_rica.workbench.classify.convolution import image_features
from lab_rica.workbench.fitting.costs import build_cost
from lab_rica.workbench.fitting.optimising import Fit, minimise
from lab_rica.workbench.inputs import Options, set_up
from lab_rica.workbench.models.method import Method
from lab_rica.workbench.models.trained import Model, random_filters


@console.script()
def main(argv: Sequence[str], script: Mapping[str, Any]) -> tuple[Model, list[float]]:
    """`script` holds the variables of run_soft_ica.py. Returns the model and the costs."""
    given = read_flags([Method, Options], argv, __doc__)
    options = Options(**{"seed": script["seed"]} | Options.own(given))
    rng = np.random.default_rng(options.seed)
    problem = set_up(Method.own(given), options, script, rng)
    method, x, W = problem.method, problem.x, problem.start.W
    cost_on = partial(
        build_cost, W=W, lam=method.lam, epsilon=method.epsilon, variant=problem.variant
    )
    cost = cost_on(x)

    with new_run("rica", options) as run:
        report.introduce(run, problem, from_a_model=options.start is not None)
        anywhere = random_filters(len(W), x.shape[1], rng)  # A saved W has almost no gradient.
        report.require_right_gradient(run, check_gradient(cost_on(a_few(x)), anywhere, rng))

        save = partial(report.save, run, problem)
        log = TrainingLog[Fit](
            run, save, describe=lambda cost: f"cost per patch {cost / len(x):.5f}"
        )
        with log.watching(method.maxiter, "iteration") as on_event:
            log.latest = minimise(cost, W, method.maxiter, on_event)
        fit = log.finish()
        model = problem.model(fit.W)
        report.summarise(run, model, fit, x)
        if options.export_features:
            write_features(run.folder, image_features(model, problem.images), problem.images.labels)

        from lab_rica.workbench import plots  # Only now: matplotlib is slow to import.

        run.save_figures(**plots.model_figures(model, problem.samples, fit.costs / len(x)))
    return model, list(fit.costs.tolist())


def command() -> None:
    """`lab-rica`, whose exit status would be whatever it returned."""
    main(sys.argv[1:], vars(lab))
