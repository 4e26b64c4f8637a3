"""Time both labs and their peers in turn, and print the table of docs/performance.md.

Usage: python -m benchmarks.against_peers [rbm] [rica] [rica-large]
"""

import os
import sys
import time
import timeit
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_info, threadpool_limits

from benchmarks import rbm_peers, rica_peers
from lab_common.arrays import Array
from lab_common.comparison import markdown_table
from lab_common.reading.images import load_images
from lab_common.running.settings import DataSettings
from lab_rbm.inputs import DIGITS
from lab_rica.inputs import MNIST
from lab_rica.model import random_filters
from lab_rica.patches import random_patches
from lab_rica.run_soft_ica import whiten

ROUNDS = 5
CORES = torch.get_num_threads()
SAME_COST = 1.0001  # The goal is this multiple of the worst final cost, so that all reach it.

Contestant = tuple[Callable[..., Any], int]  # with its number of threads
Times = dict[Contestant, list[float]]


def contestants(ours: Callable[..., Any], *peers: Callable[..., Any]) -> Times:
    return {(ours, CORES): [], **{(peer, n): [] for peer in peers for n in {1, CORES}}}


@contextmanager
def turn(threads: int) -> Iterator[None]:
    time.sleep(0.2)  # The last contestant's threads spin for a while before they sleep.
    torch.set_num_threads(threads)
    with threadpool_limits(threads):
        yield


def rbm_rows() -> Iterator[dict[str, Any]]:
    images = load_images(DataSettings(), DIGITS).rows()
    n, nvisible = images.shape
    for nhidden, batch, epochs in (
        (10, n, 100),
        (100, n, 30),
        (500, n, 15),
        (16, 100, 30),
        (500, 100, 8),
    ):
        times = contestants(rbm_peers.ours, rbm_peers.scikit_learn, rbm_peers.plain_torch)
        for _ in range(ROUNDS):
            for (run, threads), seconds in times.items():
                with turn(threads):
                    began = time.perf_counter()
                    run(images, nhidden, batch, 0.05, epochs)
                    seconds.append((time.perf_counter() - began) / epochs)
        work = f"CD-1 epoch, {nhidden} units, {'full batch' if batch == n else 'batches of 100'}"
        yield table_row(work, times, flops=5 * 2 * n * nvisible * nhidden)


def rica_problem(n: int, width: int, features: int, seed: int) -> tuple[Array, Array]:
    rng = np.random.default_rng(seed)
    raw = random_patches(load_images(DataSettings(), MNIST), n, width, rng)
    return whiten(raw, 1e-4)[0], random_filters(features, width**2, rng)


def trace(contestant: Contestant, X: Array, W: Array, maxiter: int) -> tuple[Array, Array, int]:
    """The seconds and the cost at every evaluation, and the number of iterations."""
    run, threads = contestant
    notes: list[tuple[float, float]] = []
    with turn(threads):
        began = time.perf_counter()
        iterations = run(
            X, W, maxiter, lambda cost: notes.append((time.perf_counter() - began, cost))
        )
    seconds, costs = np.array(notes).T
    return seconds, costs, iterations


def rica_rows() -> Iterator[dict[str, Any]]:
    """Each round has its own start, because the number of iterations depends on it."""
    peers = (rica_peers.torch_autograd, rica_peers.textbook_numpy)
    times = contestants(rica_peers.ours, *peers)
    evaluations = []
    for seed in range(ROUNDS):
        X, W = rica_problem(10_000, 9, 50, seed)
        traces = {contestant: trace(contestant, X, W, 500) for contestant in times}
        goal = SAME_COST * max(costs.min() for _, costs, _ in traces.values())
        for contestant, (seconds, costs, _) in traces.items():
            reached = int(np.argmax(costs <= goal))
            times[contestant].append(seconds[reached])
            if contestant[0] is rica_peers.ours:
                evaluations.append(reached + 1)
    for peer in peers:
        chosen = {c: t for c, t in times.items() if c[0] in (rica_peers.ours, peer)}
        flops = float(np.median(evaluations)) * 4 * len(X) * W.size
        yield table_row("RICA defaults, to the same cost", chosen, flops)


def large_rica_rows() -> Iterator[dict[str, Any]]:
    for n, width, features, maxiter in ((200_000, 9, 32, 40), (50_000, 16, 400, 15)):
        X, W = rica_problem(n, width, features, seed=0)
        times = contestants(rica_peers.ours, rica_peers.torch_autograd)
        for _ in range(ROUNDS):
            for contestant, per_iteration in times.items():
                seconds, _, iterations = trace(contestant, X, W, maxiter)
                per_iteration.append(seconds[-1] / iterations)
        work = f"RICA iteration, {n:,} patches of {width} x {width}, {features} features"
        yield table_row(work, times, flops=4 * n * W.size)


def table_row(work: str, times: Times, flops: float) -> dict[str, Any]:
    """Ours, which comes first, against the fastest of the rest."""
    medians = {contestant: float(np.median(seconds)) for contestant, seconds in times.items()}
    ours, *peers = times
    best = min(peers, key=medians.__getitem__)

    def spread(contestant: Contestant) -> str:
        low, median, high = np.percentile(times[contestant], [0, 50, 100]) * 1000
        return f"{median:.1f} ({low:.1f} to {high:.1f})"

    print(f"{work}:", ", ".join(f"{c[0].__name__} x{c[1]} {spread(c)}" for c in times), flush=True)
    return {
        "work": work,
        "ours": spread(ours),
        "peer": f"{best[0].__name__.replace('_', ' ')} ({best[1]})",
        "theirs": spread(best),
        "ratio": medians[best] / medians[ours],
        "flops": flops / medians[ours],
    }


def peak_flops() -> float:
    """The best of several large float32 products on all cores."""
    a = np.ones((3072, 3072), np.float32)
    return 2 * len(a) ** 3 / min(timeit.repeat(lambda: a @ a, number=1, repeat=8))


def main() -> None:
    print(", ".join(f"{p} {version(p)}" for p in ("numpy", "scipy", "scikit-learn", "torch")))
    for lib in threadpool_info():
        if lib["user_api"] == "blas":
            print(f"BLAS: {lib['internal_api']} {lib['version']}, kernel {lib.get('architecture')}")
    if forced := os.environ.get("OPENBLAS_CORETYPE"):
        print(f"OPENBLAS_CORETYPE forces the {forced} kernel, which may be slower: unset it.")
    peak = peak_flops()
    print(f"{CORES} cores, matrix-product peak {peak / 1e9:.0f} GFLOP/s")

    parts = {"rbm": rbm_rows, "rica": rica_rows, "rica-large": large_rica_rows}
    rows = [
        {**row, "share": row["flops"] / peak}
        for part in sys.argv[1:] or parts
        for row in parts[part]()
    ]
    columns = {
        "work": ("work", ""),
        "ours": ("ours, ms", ""),
        "peer": ("fastest peer (threads)", ""),
        "theirs": ("peer, ms", ""),
        "ratio": ("ratio", ".2f"),
        "share": ("our share of peak", ".0%"),
    }
    print(f"\nMedian (range) of {ROUNDS} rounds.\n\n{markdown_table(rows, columns)}")


if __name__ == "__main__":
    main()
