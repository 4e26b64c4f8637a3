"""The tuned recipe: hold rows out, train, and try other decays if the model overfits."""

from dataclasses import replace

import numpy as np

from lab_common.arrays import column_means
from lab_common.running.training_log import Trial, ignore
from lab_rbm.model import RBM, initial_rbm
from lab_rbm.workbench.evaluation.monitor import Monitor, plan_checkpoints
from lab_rbm.workbench.models.trained import Model, TrialScore
from lab_rbm.workbench.recipes import tuning
from lab_rbm.workbench.recipes.batches import train_in_batches
from lab_rbm.workbench.recipes.choosing import MAX_EXACT_TRAINING_UNITS
from lab_rbm.workbench.recipes.exact import maximise_likelihood
from lab_rbm.workbench.recipes.history import History, Job

Decays = tuple[float, float]  # L2 and L1


def train_tuned(job: Job, start: RBM | None) -> Model:
    """Reports each epoch of the first run, and then each trial."""
    if job.held_out is None:
        job = hold_rows_out(job)
    first = run_once(job, start)
    work = job.method.maxepoch * job.method.batches(len(job.data)) * first.latest.M.size
    runs = min(tuning.MOST_RUNS, int(tuning.MOST_WORK // max(1, work)))
    overfits = first.monitor is not None and first.monitor.overfitting() > tuning.OVERFIT
    if not (job.progress.open_to_trial and runs > 1 and overfits):
        return first.result()
    # A start that is half way through this very run has been shaped by its decays.
    return run_trials(job, None if job.progress.epochs_done else start, first, runs)


def hold_rows_out(job: Job) -> Job:
    order = np.random.default_rng(tuning.SPLIT_SEED).permutation(len(job.data))
    count = min(tuning.MOST_HELD_OUT, len(job.data) // tuning.ONE_ROW_IN)
    if count == 0:  # No row can be spared, so the training rows themselves judge.
        return replace(job, data=job.data[order], held_out=job.data[order])
    return replace(job, data=job.data[order[count:]], held_out=job.data[order[:count]])


def run_once(job: Job, start: RBM | None) -> History:
    rbm = start or starting_model(job)
    history = History(job, rbm)
    history.follow(train_in_batches(rbm, job))
    finish_exactly(history)
    return history


def run_trials(job: Job, start: RBM | None, first: History, runs: int) -> Model:
    """A trial is a whole run. A short one has no time to overfit, and would ask for too little."""
    assert job.held_out is not None
    plan = plan_checkpoints(job.method, 0, len(job.data), most=1, share=tuning.JUDGING_SHARE)
    judge = Monitor(job.data, job.held_out, plan)
    unseen = replace(job, progress=replace(job.progress, epochs_done=0), report=ignore)
    scores: dict[Decays, float] = {}
    history = best = first
    while True:
        method = history.job.method
        score = judge.score(*history.best())
        scores[method.weight_decay, method.l1_decay] = score
        if score == max(scores.values()):
            best = history

        model = with_trials(best.result(), scores)
        unfinished = replace(model, progress=replace(model.progress, open_to_trial=True))
        tried = {"weight_decay": method.weight_decay, "l1_decay": method.l1_decay}
        job.report(Trial(unfinished, tried, score))

        decays = next_trial(scores, job.progress.rows)
        if decays is None or len(scores) == runs:
            return model
        method = replace(method, weight_decay=decays[0], l1_decay=decays[1])
        history = run_once(replace(unseen, method=method), start)


def with_trials(model: Model, scores: dict[Decays, float]) -> Model:
    assert model.record.learning is not None
    trials = [TrialScore(l2, l1, score) for (l2, l1), score in scores.items()]
    learning = replace(model.record.learning, trials=trials)
    return replace(model, record=replace(model.record, learning=learning))


def next_trial(scores: dict[Decays, float], rows: int) -> Decays | None:
    """The first decays in the list below that have no score yet."""
    ranked = sorted(scores, key=lambda decays: scores[decays], reverse=True)
    wanted = [_scaled(prior, 1 / rows) for prior in tuning.PRIORS]
    wanted += [_scaled(decays, 2) for decays in ranked[:2]]  # The best two, twice as strong.
    wanted.append(_scaled(ranked[0], 0.5))
    wanted.append(_scaled(tuning.BETWEEN, 1 / rows))
    for decays in wanted:
        if decays not in scores:
            return decays
    return None


def _scaled(decays: Decays, factor: float) -> Decays:
    return factor * decays[0], factor * decays[1]


def starting_model(job: Job) -> RBM:
    """Each of m hidden units starts on for 1 / sqrt(m) of the images, so that it can specialise."""
    method = job.method
    rbm = initial_rbm(job.data, method.nhidden, method.zero_biases, job.rng)
    share_on = min(0.5, max(method.nhidden**-0.5, tuning.L1_TO_SHARE_ON * method.l1_decay))
    rbm.hidden_bias[:] = np.log(share_on / (1 - share_on)) - column_means(job.data) @ rbm.M
    return rbm


def finish_exactly(history: History) -> None:
    """Where the exact gradient costs less than training did, a few steps of L-BFGS give the
    held-out rows one more model to choose.
    """
    job, rows = history.job, len(history.job.data)
    if history.monitor is None or job.method.nhidden > MAX_EXACT_TRAINING_UNITS:
        return
    finishing_work = tuning.FINISHING_ITERATIONS * (2**job.method.nhidden + rows)
    if finishing_work < 2 * rows * job.method.maxepoch:
        finished = maximise_likelihood(history.best()[1], job, tuning.FINISHING_ITERATIONS)
        history.monitor.score(job.method.maxepoch, finished)
