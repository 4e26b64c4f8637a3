"""The tuned recipe: hold rows out, train, and try stronger decays if the model overfits."""

import numpy as np

from lab_common.arrays import Array, column_means
from lab_rbm.model import RBM, initial_rbm
from lab_rbm.workbench.evaluation.monitor import Monitor
from lab_rbm.workbench.recipes.batches import train_in_batches
from lab_rbm.workbench.recipes.exact import maximise_likelihood
from lab_rbm.workbench.recipes.method import MAX_EXACT_TRAINING_UNITS, Method
from lab_rbm.workbench.trained import History, Model, Watch

SPLIT_SEED = 2012  # Fixed, so that a run that is continued holds out the same rows.
FINISHING_ITERATIONS = 10
MOST_RUNS = 7
MOST_WORK = 2.5e10  # updates times weights, for all runs together: about five minutes
# L2 and L1 decays times the number of rows, for a few large weights and for many small ones.
PRIORS = ((0.5, 4.8), (32, 1.2))
BETWEEN = (8, 2.4)

Decays = tuple[float, float]


def train_tuned(
    data: Array,
    method: Method,
    rng: np.random.Generator,
    start: RBM | None,
    held_out: Array | None,
    watch: Watch,
) -> Model:
    """`watch` sees each epoch of the first run, and then the best model after each trial."""
    if held_out is None:
        order = np.random.default_rng(SPLIT_SEED).permutation(len(data))
        count = min(1000, len(data) // 10)
        data, held_out = data[order[count:]], data[order[: count or None]]

    def run(method: Method, start: RBM | None, watch: Watch = lambda model: None) -> History:
        rbm = start or starting_model(data, method, rng)
        history = History(rbm, method, data, held_out, watch)
        history.follow(train_in_batches(rbm, data, method, rng))
        finish_exactly(history, data, rng)
        return history

    best = run(method, start, watch)
    work = method.maxepoch * method.batches(len(data)) * best.latest.M.size
    runs = min(MOST_RUNS, MOST_WORK // max(1, work)) if method.open_to_trial else 1
    if not (runs > 1 and best.monitor and best.monitor.overfits()):
        return best.result()

    # A trial is a whole run. A short one has no time to overfit, and would ask for too little.
    start, method = None if method.epochs_done else start, method._replace(epochs_done=0)
    judge = Monitor(data, held_out, method, checkpoints=1, share=0.15)
    scores = {(method.weight_decay, method.l1_decay): judge.score(*best.monitor.best())}
    while len(scores) < runs:
        if not (decays := next_trial(scores, method.rows)):
            break
        trial = run(method._replace(weight_decay=decays[0], l1_decay=decays[1]), start)
        assert trial.monitor
        scores[decays] = judge.score(*trial.monitor.best())
        best = trial if scores[decays] == max(scores.values()) else best
        best.learning["trials"] = [
            {"weight_decay": l2, "l1_decay": l1, "held_out": score}
            for (l2, l1), score in scores.items()
        ]
        watch(best.result(open_to_trial=True))
    return best.result()


def next_trial(scores: dict[Decays, float], rows: int) -> Decays | None:
    """Both priors; the best two at twice their strength; the best at half; a mixed prior."""
    first, second = (sorted(scores, key=scores.__getitem__, reverse=True) * 2)[:2]
    wanted = [(prior, 1 / rows) for prior in PRIORS] + [(first, 2), (second, 2), (first, 0.5)]
    trials = ((factor * l2, factor * l1) for (l2, l1), factor in [*wanted, (BETWEEN, 1 / rows)])
    return next((decays for decays in trials if decays not in scores), None)


def starting_model(data: Array, method: Method, rng: np.random.Generator) -> RBM:
    """Each of m hidden units starts on for 1 / sqrt(m) of the images, so that it can specialise.

    An L1 decay would empty a unit that is seldom on before it had learned, so it raises the share.
    """
    rbm = initial_rbm(data, method.nhidden, method.zero_biases, rng)
    share = min(0.5, max(method.nhidden**-0.5, 500 * method.l1_decay))
    rbm.hidden_bias[:] = np.log(share / (1 - share)) - column_means(data) @ rbm.M
    return rbm


def finish_exactly(history: History, data: Array, rng: np.random.Generator) -> None:
    """Sampling leaves noise in the weights. Where the exact gradient costs less than training did,
    a few steps of L-BFGS remove it, and give the held-out rows one more model to choose.
    """
    method, monitor, n = history.method, history.monitor, len(data)
    if not monitor or method.nhidden > MAX_EXACT_TRAINING_UNITS:
        return
    if FINISHING_ITERATIONS * (2**method.nhidden + n) < 2 * n * method.maxepoch:
        models = [monitor.best()[1]]
        briefly = method._replace(maxepoch=FINISHING_ITERATIONS, epochs_done=0)
        maximise_likelihood(models[0], data, briefly, rng, lambda rbm, _: models.append(rbm))
        monitor.score(method.maxepoch, models[-1])
