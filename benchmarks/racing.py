"""Contestants take turns, and a row of the table compares ours with the fastest of the rest."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits

CORES = torch.get_num_threads()

Row = dict[str, Any]
Contestant = tuple[str, int]  # A name and a number of threads.


def contestants(*peers: str) -> list[Contestant]:
    return [("ours", CORES), *((peer, n) for peer in peers for n in sorted({1, CORES}))]


@contextmanager
def turn(threads: int) -> Iterator[None]:
    time.sleep(0.15)  # The last contestant's threads spin for a while before they sleep.
    torch.set_num_threads(threads)
    with threadpool_limits(threads):
        yield


def timed(job: Callable[[], Any]) -> tuple[float, Any]:
    began = time.perf_counter()
    result = job()
    return time.perf_counter() - began, result


def race(work: str, jobs: Mapping[str, Callable[[], object]], rounds: int = 3, per: int = 1) -> Row:
    """`jobs` has "ours" first. Each time is divided by `per`."""
    times: dict[Contestant, list[float]] = {c: [] for c in contestants(*list(jobs)[1:])}
    for _ in range(rounds):
        for (name, threads), seconds in times.items():
            with turn(threads):
                seconds.append(timed(jobs[name])[0] / per)
    return row(work, times)


def row(work: str, times: Mapping[Contestant, list[float]]) -> Row:
    medians = {contestant: float(np.median(seconds)) for contestant, seconds in times.items()}
    ours, *peers = medians
    best = min(peers, key=medians.__getitem__)
    print(
        f"{work}:", ", ".join(f"{n} x{t} {_text(s)}" for (n, t), s in medians.items()), flush=True
    )
    return {
        "work": work,
        "ours": _text(medians[ours]),
        "peer": f"{best[0]} ({best[1]})",
        "theirs": _text(medians[best]),
        "ratio": medians[best] / medians[ours],
    }


def _text(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"
