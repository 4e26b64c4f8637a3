"""The one way into training, for the command line, the API and the estimator."""

import math
from dataclasses import replace

from lab_common.blocks import map_lazily
from lab_rbm import rbm as lab
from lab_rbm.model import RBM, initial_rbm
from lab_rbm.workbench.evaluation.harm import got_worse
from lab_rbm.workbench.evaluation.monitor import training_work
from lab_rbm.workbench.models.trained import Model, inverted
from lab_rbm.workbench.recipes.batches import train_in_batches
from lab_rbm.workbench.recipes.exact import maximise_likelihood
from lab_rbm.workbench.recipes.history import History, Job
from lab_rbm.workbench.recipes.tuned import train_tuned

WORTH_THREADS = 1_000_000  # pixels times hidden units. Less is done before a thread has woken.
CHECKING_SHARE = 0.01  # of training's work may go to looking for harm, if the caller is in a hurry


def fit(job: Job, start: Model | None = None, in_a_hurry: bool = False) -> Model:
    """Train from `start`, or from small random weights, and report the events to job.report."""
    model = _train(job, start.rbm if start else None, in_a_hurry)
    if start and not job.method.maxepoch:  # It is only being scored, which must not change it.
        return replace(model, mixture=start.mixture)
    return model


def _train(job: Job, start: RBM | None, in_a_hurry: bool) -> Model:
    method = job.method
    if method.invert:  # CD learns far more slowly where most pixels are on.
        held_out = None if job.held_out is None else 1 - job.held_out
        job = replace(job, data=1 - job.data, held_out=held_out)
        start = None if start is None else inverted(start)
    if method.recipe == "tuned":
        return train_tuned(job, start)

    rbm = start or initial_rbm(job.data, method.nhidden, method.zero_biases, job.rng)
    history = History(job, rbm)
    if method.recipe == "exact":
        maximise_likelihood(rbm, job, job.epochs_left, history.record)
    elif method.is_the_handouts(len(job.data)):
        epsilon = method.rate / len(job.data)
        mapper = map_lazily if job.data.size * method.nhidden > WORTH_THREADS else map
        epochs = lab.train(rbm, job.data, job.epochs_left, method.k, epsilon, job.rng, mapper)
        history.follow(epochs)
    else:
        history.follow(train_in_batches(rbm, job))
    model = history.result()

    if history.monitor or not history.epochs:  # Held-out rows would have kept the start.
        return model
    budget = math.inf
    if in_a_hurry:
        budget = CHECKING_SHARE * training_work(method, history.epochs, len(job.data))
    worse = got_worse(rbm, history.latest, job.data, was_trained=start is not None, budget=budget)
    return replace(model, record=replace(model.record, ended_worse=worse))
