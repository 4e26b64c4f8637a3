"""What the tuned recipe does before and after training: trials, and an exact finish."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from lab_common.arrays import Array
from lab_rbm.evaluation.monitor import Monitor
from lab_rbm.model import initial_rbm
from lab_rbm.recipes.batches import train_in_batches
from lab_rbm.recipes.exact import maximise_likelihood
from lab_rbm.recipes.method import MAX_EXACT_TRAINING_UNITS, Method
from lab_rbm.trained import History, Model

SPLIT_SEED = 2012  # Fixed, so that a run that is continued holds out the same rows.
FINISHING_ITERATIONS = 10
MOST_TRIALS = 7
TRIAL_WORK = 2e10  # updates times weights, for all trials together: about four minutes
MOVES = ((2, 2**0.5), (1 / 2, 2**0.5))  # Factors on the L2 and L1 decay: more of both; more sparse.


class Tuned(NamedTuple):
    data: Array
    held_out: Array | None
    method: Method
    trials: list[dict[str, Any]]


def tune(
    data: Array,
    held_out: Array | None,
    method: Method,
    rng: np.random.Generator,
    watch: Callable[[Model], object],
) -> Tuned:
    """Hold out a tenth of the rows, up to 1,000, unless some are given; then try decays."""
    if method.recipe != "tuned" or not method.maxepoch:
        return Tuned(data, held_out, method, [])
    if held_out is None:
        order = np.random.default_rng(SPLIT_SEED).permutation(len(data))
        count = min(1000, len(data) // 10)
        data, held_out = data[order[count:]], data[order[: count or None]]

    # A model overfits only if it has many weights for each row, and sees the rows very often.
    overfits = data.shape[1] * method.nhidden > 2 * len(data) and method.maxepoch >= 500
    work = method.maxepoch * method.batches(len(data)) * data.shape[1] * method.nhidden
    most = min(MOST_TRIALS, int(TRIAL_WORK / work))
    if not (overfits and method.open_to_trial and most > 1):
        return Tuned(data, held_out, method._replace(open_to_trial=False), [])
    start = initial_rbm(data, method.nhidden, method.zero_biases, rng)
    scores: dict[Method, float] = {}

    def score(trial: Method) -> float:
        """A trial is a whole run. A short one has no time to overfit, and asks for too little."""
        if trial not in scores:
            history = History(start, trial, data, None, [], watch)
            history.follow(train_in_batches(start, data, trial, rng))
            monitor = Monitor(data, held_out, trial, checkpoints=1, share=0.2)
            scores[trial] = monitor.score(trial.maxepoch, history.latest)
        return scores[trial]

    for l2_factor, l1_factor in MOVES:
        first = method
        for power in (1, -1):
            while len(scores) < most:
                moved = method._replace(
                    weight_decay=method.weight_decay * l2_factor**power,
                    l1_decay=method.l1_decay * l1_factor**power,
                )
                if score(method) >= score(moved):
                    break
                method = moved
            if method != first:
                break
    trials = [
        {"weight_decay": trial.weight_decay, "l1_decay": trial.l1_decay, "held_out": held_out_score}
        for trial, held_out_score in scores.items()
    ]
    return Tuned(data, held_out, method._replace(open_to_trial=False), trials)


def finish_exactly(history: History, data: Array, rng: np.random.Generator) -> None:
    """Sampling leaves noise in the weights. Where the exact gradient costs less than training did,
    a few steps of L-BFGS remove it, and give the held-out rows one more model to choose.
    """
    method, monitor, n = history.method, history.monitor, len(data)
    if not monitor or method.recipe != "tuned" or method.nhidden > MAX_EXACT_TRAINING_UNITS:
        return
    if FINISHING_ITERATIONS * (2**method.nhidden + n) < 2 * n * method.maxepoch:
        models = [monitor.best()[1]]
        briefly = method._replace(maxepoch=FINISHING_ITERATIONS, epochs_done=0)
        maximise_likelihood(models[0], data, briefly, rng, lambda rbm, _: models.append(rbm))
        monitor.score(method.maxepoch, models[-1])
