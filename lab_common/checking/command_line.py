"""The command line of both labs' check.py."""

import argparse
import os
import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lab_common.checking.marking import details, mark, plain, save_marks
from lab_common.checking.python_file import beside, describe, functions_of
from lab_common.checking.solutions import Solution, find_solutions
from lab_common.checking.verdicts import Conventions, Exercise, Status, Theirs, Verdict, overall
from lab_common.errors import InputError
from lab_common.running.console import say
from lab_common.running.new_file import require_new

TIME_LIMIT = 10  # seconds: several times what a right solution with a loop over its rows needs
LONGEST_TIME_LIMIT = 86_400
MOST_AT_ONCE = 4  # A container may report more cores than it gets, and crowding would cost marks.

# Runs the lab, given the function and the conventions of each part that is right.
RunLab = Callable[[Mapping[str, tuple[Theirs, Conventions]]], None]


def check(
    argv: Sequence[str] | None, about: str | None, exercises: Sequence[Exercise], run_lab: RunLab
) -> None:
    """Print the verdicts. Unless all are right, exit with the status of the whole."""
    flags = _parse(argv, about)
    solutions = find_solutions(flags.paths, exercises)
    if flags.run and len(solutions) > 1:
        raise InputError(f"--run takes one solution, not {len(solutions)}")
    if flags.run and any(exercise.suffix != ".py" for exercise in solutions[0].sources):
        raise InputError("--run takes a Python solution: run a MATLAB one with its own script")

    marks = []
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_AT_ONCE))
    try:
        results = pool.map(lambda solution: mark(solution, exercises, flags.time_limit), solutions)
        for solution, verdicts in zip(solutions, results, strict=True):
            marks.append((solution.name, verdicts))
            if len(solutions) > 1:
                say(plain(f"{solution.name}: {overall(verdicts).words}. {details(verdicts)}"))
            else:
                say("\n".join(plain(str(verdict)) for verdict in verdicts))
    finally:
        pool.shutdown(cancel_futures=True)
    if flags.csv:
        save_marks(flags.csv, marks, exercises)
    if len(solutions) > 1:
        counts = Counter(overall(verdicts) for _, verdicts in marks)
        summary = ", ".join(f"{counts[status]} {status.words}" for status in Status)
        print(f"{len(marks)} solutions: {summary}.", file=sys.stderr)

    every_verdict = [verdict for _, verdicts in marks for verdict in verdicts]
    if (status := overall(every_verdict)) is not Status.RIGHT:
        if flags.run:
            say("The lab was not run, because that needs a right solution.")
        sys.exit(int(status))
    if flags.run:
        _run(solutions[0], every_verdict, run_lab)


def _parse(argv: Sequence[str] | None, about: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=about,
        epilog="The exit status is 0 for right, 1 for wrong and 2 for could not check.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "paths", nargs="+", type=Path, metavar="FILE_OR_FOLDER", help="checking a file runs it"
    )
    parser.add_argument("--run", action="store_true", help="if it is right, run the lab with it")
    parser.add_argument("--csv", type=Path, metavar="FILE", help="save the marks in this new file")
    parser.add_argument(
        "--time-limit",
        type=float,
        default=TIME_LIMIT,
        metavar="SECONDS",
        help="for the check of each solution (default: %(default)s)",
    )
    flags = parser.parse_intermixed_args(argv)
    if not 0 < flags.time_limit <= LONGEST_TIME_LIMIT:
        raise InputError(f"--time-limit must be above 0, and at most {LONGEST_TIME_LIMIT}")
    if flags.csv:
        require_new(flags.csv)
    return flags


def _run(solution: Solution, verdicts: Sequence[Verdict], run_lab: RunLab) -> None:
    """In this process and with no time limit, so that it prints and stops as the lab does."""
    from lab_common.blocks import all_cores  # Only now: SciPy is slow to import.

    loaded = {}
    for file in dict.fromkeys(solution.sources.values()):
        with beside(file):
            loaded[file] = functions_of(file)
    files = {exercise.part: file for exercise, file in solution.sources.items()}
    right = {}
    for verdict in verdicts:
        if (exercise := verdict.exercise) and verdict.conventions:
            function = loaded[files[exercise.part]][exercise.function]
            right[exercise.part] = (function, verdict.conventions)
    try:
        with all_cores():  # It holds BLAS to one thread, as the top of each script does.
            run_lab(right)
    except (InputError, OSError, MemoryError):
        raise
    except Exception as error:
        sys.exit(plain(f"On the lab's data it raised {describe(error, file)}."))
