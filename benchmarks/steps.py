"""The same work, step for step: epochs of CD-1, and RICA's L-BFGS."""

import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from sklearn.neural_network import BernoulliRBM

from benchmarks import rbm_peers, rica_peers
from benchmarks.racing import Contestant, Row, contestants, race, row, turn
from lab_common.arrays import Array
from lab_common.reading.images import load_images
from lab_common.settings import DataSettings
from lab_rbm import api
from lab_rbm.workbench.inputs import DIGITS
from lab_rica.workbench.inputs import MNIST
from lab_rica.workbench.models.method import Method
from lab_rica.workbench.models.trained import random_filters
from lab_rica.workbench.preparing import cut_patches, whiten

SAME_COST = 1.0001  # The goal is this multiple of the worst final cost, so that all reach it.
RICA: dict[str, Callable[..., int]] = {
    "ours": rica_peers.ours,
    "torch": rica_peers.torch_autograd,
    "textbook NumPy": rica_peers.textbook_numpy,
}


def epochs() -> Iterator[Row]:
    images = load_images(DataSettings(), DIGITS).rows()

    def compare(nhidden: int, batch: int, count: int) -> Row:
        peer = BernoulliRBM(nhidden, learning_rate=0.05, batch_size=batch, n_iter=count)
        jobs: dict[str, Callable[[], object]] = {
            "ours": lambda: api.fit(
                images, nhidden=nhidden, batch_size=batch, learning_rate=0.05, maxepoch=count
            ),
            "torch": lambda: list(rbm_peers.plain_torch([images] * count, nhidden, batch, 0.05)),
            "scikit-learn": partial(peer.fit, images),
        }
        size = "full batch" if batch == len(images) else f"batches of {batch}"
        return race(f"CD-1 epoch, {nhidden} units, {size}", jobs, per=count)

    n = len(images)
    for sizes in ((10, n, 20), (100, n, 10), (500, n, 4), (16, 100, 10), (500, 100, 3)):
        yield compare(*sizes)


def rica() -> Iterator[Row]:
    """Each round has its own start, because the number of iterations depends on it."""
    times: dict[Contestant, list[float]] = {c: [] for c in contestants("torch", "textbook NumPy")}
    for seed in range(3):
        X, W = _problem(10_000, 9, 50, seed)
        traces = {contestant: _trace(contestant, X, W, 500) for contestant in times}
        goal = SAME_COST * max(costs.min() for _, costs, _ in traces.values())
        for contestant, (seconds, costs, _) in traces.items():
            times[contestant].append(seconds[np.argmax(costs <= goal)])
    for peer in list(RICA)[1:]:
        yield row("RICA defaults, to the same cost", {c: times[c] for c in contestants(peer)})

    X, W = _problem(50_000, 16, 400, seed=0)
    large = {c: _trace(c, X, W, 6) for c in contestants("torch")}
    per_iteration = {c: [seconds[-1] / count] for c, (seconds, _, count) in large.items()}
    yield row("RICA iteration, 50,000 patches of 16 x 16, 400 filters", per_iteration)


def _problem(n: int, width: int, features: int, seed: int) -> tuple[Array, Array]:
    rng = np.random.default_rng(seed)
    method = Method(npatches=n, patch_width=width)
    raw = cut_patches(load_images(DataSettings(), MNIST), method, rng)
    W = random_filters(features, width**2, rng)
    return whiten(raw, W, method)[0], W


def _trace(contestant: Contestant, X: Array, W: Array, maxiter: int) -> tuple[Array, Array, int]:
    """The seconds and the cost at every evaluation, and the number of iterations."""
    notes: list[tuple[float, float]] = []
    with turn(contestant[1]):
        began = time.perf_counter()
        iterations = RICA[contestant[0]](
            X, W, maxiter, lambda cost: notes.append((time.perf_counter() - began, cost))
        )
    seconds, costs = np.array(notes).T
    return seconds, costs, iterations
