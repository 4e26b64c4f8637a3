"""Train a binary restricted Boltzmann machine: the lab, and all that lies beyond its handout.

Under the handout's recipe, the variables at the top of rbm.py are the defaults.
"""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from lab_common.errors import InputError
from lab_common.running import console
from lab_common.running.model_file import check_feature_count, write_features
from lab_common.running.run_folder import new_run
from lab_common.running.training_log import TrainingLog
from lab_common.settings import read_flags
from lab_rbm import rbm as lab
from lab_rbm.model import p_hidden
from lab_rbm.workbench import report
from lab_rbm.workbench.evaluation.likelihood import MAX_EXACT_UNITS
from lab_rbm.workbench.inputs import Options, load_inputs
from lab_rbm.workbench.models.method import Method
from lab_rbm.workbench.models.trained import Model
from lab_rbm.workbench.recipes.choosing import choose_method
from lab_rbm.workbench.recipes.history import Job
from lab_rbm.workbench.training import fit


@console.script()
def main(argv: Sequence[str], script: Mapping[str, Any]) -> tuple[Model, list[float]]:
    """`script` holds the variables of rbm.py. Returns the model and each epoch's total error."""
    given = read_flags([Method, Options], argv, __doc__)
    Method(**Method.own(given))  # Checks the values before any file is read.
    options = Options(**{"seed": script["seed"]} | Options.own(given))
    inputs = load_inputs(options, given.get("binarise"), trains=given.get("maxepoch") != 0)
    method, progress = choose_method(given, inputs.data, inputs.start, script)
    if options.export_features:
        check_feature_count(len(inputs.data) * method.nhidden)
    if "ais_steps" in given:
        if min(method.nhidden, inputs.data.shape[1]) <= MAX_EXACT_UNITS:
            raise InputError(f"leave out --ais-steps: log Z is exact up to {MAX_EXACT_UNITS} units")
        options = replace(options, likelihood=True)

    rng = np.random.default_rng(options.seed)
    with new_run("rbm", options) as run:
        report.introduce(run, inputs, method)
        save = partial(report.save, run, inputs.start)
        log = TrainingLog[Model](run, save, describe="total error {:.1f}".format)
        with log.watching(method.maxepoch - progress.epochs_done, "epoch") as on_event:
            job = Job(
                data=inputs.data,
                held_out=inputs.validation,
                method=method,
                progress=progress,
                rng=rng,
                pixel_format=inputs.pixel_format,
                own_data=options.data is not None,
                report=on_event,
            )
            log.latest = fit(job, inputs.start)
        model = log.finish()
        if options.export_features:
            write_features(run.folder, p_hidden(model.rbm, inputs.data), inputs.labels)

        from lab_rbm.workbench import plots  # Only now: matplotlib is slow to import.

        plots.save_figures(run, model, inputs, rng)
        report.summarise(run, model, inputs.data)
        report.score(run, model, inputs, options)
    return model, model.total_errors


def command() -> None:
    """`lab-rbm`, whose exit status would be whatever it returned."""
    main(sys.argv[1:], vars(lab))
