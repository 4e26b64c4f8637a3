"""Work on a few hundred rows at a time, with one thread per core.

A small block stays in the processor's cache between NumPy calls, and NumPy releases the GIL, so
threads speed up the random numbers and sigmoids as well as the matrix products. How rows are cut
and summed never depends on the number of threads, so neither does any result.
"""

import math
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache
from importlib.util import find_spec
from typing import Any, TypeVar

import numpy as np
import scipy.linalg  # noqa: F401  (SciPy has a BLAS of its own, which must be loaded to be limited.)

Block = TypeVar("Block")
Result = TypeVar("Result")
Sums = TypeVar("Sums", bound=tuple[Any, ...])

MAX_THREADS = 8  # Beyond this, threads would mostly wait for the GIL.
RESULTS_HELD = 3 * MAX_THREADS  # by map_lazily. Each thread gets a few blocks between two waits.
BLOCK_VALUES = 200_000  # In one block's widest array. A few such arrays fit in a core's cache.
FEWEST_CHAINS = 50  # In a block. With fewer, NumPy's overhead outweighs what a second core gains.
MOST_CHAINS = 250

_cores_taken = threading.Lock()
_helpers: ContextVar[list[ThreadPoolExecutor] | None] = ContextVar("helpers", default=None)


@contextmanager
def all_cores(worthwhile: bool = True) -> Iterator[None]:
    """Inside this context, the threads that BLAS would have used work on blocks instead.

    BLAS is held to one thread. That also stops the separate pools of NumPy's and SciPy's BLAS from
    fighting during L-BFGS. Without threadpoolctl, blocks run in turn and BLAS keeps its threads.
    """
    with ExitStack() as stack:
        # BLAS's threads are the whole process's, so only the first of several callers takes them.
        if worthwhile and _cores_taken.acquire(blocking=False):
            stack.callback(_cores_taken.release)
            _keep_freed_memory()
            if blas := _blas_libraries():
                threads = max((lib["num_threads"] or 1 for lib in blas.info()), default=1)
                stack.enter_context(blas.limit(limits=1))
                helpers = [ThreadPoolExecutor(1) for _ in range(min(threads, MAX_THREADS) - 1)]
                stack.callback(_helpers.reset, _helpers.set([*map(stack.enter_context, helpers)]))
        yield


@cache
def _blas_libraries() -> Any:
    if not find_spec("threadpoolctl"):
        return None
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def _keep_freed_memory() -> None:
    """Stop glibc from returning each block's arrays to the system, only to fault them in again.

    Freeing one large untouched array raises the size up to which it keeps them: see
    M_MMAP_THRESHOLD in mallopt(3). Elsewhere this does nothing.
    """
    np.empty(31 * 2**20, np.uint8)


def split(count: int, parts: int) -> list[slice]:
    """Cut range(count) into `parts` slices, as equal as possible and none empty."""
    parts = min(parts, count)
    return [slice(count * i // parts, count * (i + 1) // parts) for i in range(parts)]


def row_blocks(count: int, width: int, matrix_size: int = 0) -> list[slice]:
    """Blocks for `count` rows, where the work on a row fills arrays `width` values wide.

    BLAS repacks a matrix for every product, so a block is no smaller than one that it multiplies.
    """
    return _level_blocks(count, max(1, max(BLOCK_VALUES, matrix_size) // width))


def chain_blocks(count: int) -> list[slice]:
    """Blocks of Gibbs chains. They run for many steps, so even a few are worth two cores."""
    half = math.ceil(count / 2)
    return _level_blocks(count, min(MOST_CHAINS, max(FEWEST_CHAINS, half)))


def _level_blocks(count: int, most: int) -> list[slice]:
    """One block if `count` is at most `most`, else an even number, to keep two cores level."""
    return split(count, 1 if count <= most else 2 * math.ceil(count / most / 2))


def map_blocks(work: Callable[[Block], Result], blocks: Sequence[Block]) -> list[Result]:
    """[work(block) for block in blocks], shared between this thread and its helpers."""
    helpers = (_helpers.get() or [])[: len(blocks) - 1]
    if not helpers:
        return [work(block) for block in blocks]
    waiting = deque(range(len(blocks)))
    results: dict[int, Result] = {}
    float_errors = np.geterr()  # NumPy keeps these per thread.

    def take_blocks() -> None:
        with np.errstate(**float_errors):
            while waiting:
                try:
                    i = waiting.popleft()
                except IndexError:  # Another thread took the last one.
                    return
                results[i] = work(blocks[i])

    shares = [helper.submit(take_blocks) for helper in helpers]
    token = _helpers.set(None)  # They are busy, so work within a block stays on this thread.
    try:
        take_blocks()
    finally:
        _helpers.reset(token)
        waiting.clear()  # After Ctrl-C, the helpers start nothing new.
    for share in shares:
        share.result()
    return [results[i] for i in range(len(blocks))]


def map_lazily(work: Callable[[Block], Result], blocks: Sequence[Block]) -> Iterator[Result]:
    """`map` on all cores, for the labs' own sums over blocks. Few results are held at once."""
    for first in range(0, len(blocks), RESULTS_HELD):
        yield from map_blocks(work, blocks[first : first + RESULTS_HELD])


def sum_blocks(work: Callable[[Block], Sums], blocks: Sequence[Block]) -> list[Any]:
    """Add up, field by field, the tuples of fresh arrays that `work` returns for the blocks.

    Neighbouring blocks are added as they finish, so memory does not grow with their number.
    """

    def add(parts: Iterator[Sequence[Any]]) -> list[Any]:
        total = list(next(parts))
        for part in parts:
            for field, value in enumerate(part):
                total[field] += value
        return total

    groups = split(len(blocks), MAX_THREADS)
    return add(iter(map_blocks(lambda group: add(map(work, blocks[group])), groups)))


def with_streams(
    blocks: Sequence[Block], rng: np.random.Generator
) -> list[tuple[Block, np.random.Generator]]:
    """Each block with its own generator, so that no draw depends on which thread comes first."""
    seeds = rng.integers(2**63, size=len(blocks))
    generators = (np.random.Generator(np.random.SFC64(seed)) for seed in seeds)  # The fastest kind.
    return list(zip(blocks, generators, strict=True))
