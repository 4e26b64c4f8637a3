"""Checking a Python file in a process of its own, which may hang or crash without harm.

`check_python` starts this module as that process. They talk through two files of pickles.
"""

import os
import pickle
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from lab_common.checking.python_file import ROOT, beside, describe, functions_of
from lab_common.checking.verdicts import (
    Exercise,
    Status,
    Theirs,
    Verdict,
    judge,
    not_checked,
    unusable,
)
from lab_common.starter.blanking import MARKER

ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}  # The cores share solutions.

# The verdicts so far, and the exercises that are still to come.
Report = tuple[list[Verdict], Sequence[Exercise]]


def check_python(file: Path, exercises: Sequence[Exercise], seconds: float) -> list[Verdict]:
    with tempfile.TemporaryDirectory() as scratch:
        job, report = Path(scratch, "job"), Path(scratch, "report")
        job.write_bytes(pickle.dumps((file, exercises)))
        try:
            process = subprocess.run(
                [sys.executable, "-B", "-m", __name__, job, report],
                cwd=ROOT,
                env=os.environ | ONE_THREAD,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                timeout=seconds,
                check=False,
            )
            ending = f"Python crashed or quit, with status {process.returncode}."
        except subprocess.TimeoutExpired:
            ending = out_of_time(seconds)
        if not report.exists():
            return [unusable(file.name, f"It does not load. {ending}", exercises)]
        verdicts, unfinished = pickle.loads(report.read_bytes())
    return [*verdicts, *(not_checked(exercise, ending) for exercise in unfinished)]


def out_of_time(seconds: float) -> str:
    return f"It was stopped at the time limit of {seconds:g} s: is there an endless loop?"


def _reports(file: Path, exercises: Sequence[Exercise]) -> Iterator[Report]:
    """One after each step, so that a later crash loses no verdict."""
    try:
        functions = functions_of(file)
    except (Exception, SystemExit) as error:
        yield [unusable(file.name, f"It does not load: {describe(error, file)}.", exercises)], []
        return
    present = [exercise for exercise in exercises if exercise.function in functions]
    if not present:
        yield [unusable(file.name, "It has no function to test.", exercises)], []
        return
    verdicts: list[Verdict] = []
    yield verdicts, present
    for exercise in present:
        verdicts.append(_verdict(exercise, functions[exercise.function], file))
        yield verdicts, present[len(verdicts) :]


def _verdict(exercise: Exercise, function: Theirs, file: Path) -> Verdict:
    try:
        return judge(exercise, function)
    except (Exception, SystemExit) as error:
        if isinstance(error, SystemExit) and MARKER in str(error):  # as the starter has it
            return not_checked(exercise, str(error))
        reason = f"It raised {describe(error, file)}."
        if isinstance(error, NotImplementedError | ImportError):
            return not_checked(exercise, reason)
        return Verdict(exercise.title, Status.WRONG, reason, exercise)


def _work(job: Path, report: Path) -> None:
    file, exercises = pickle.loads(job.read_bytes())
    # Some solutions draw from the global generators, and a mark should not depend on the day.
    np.random.seed(0)  # noqa: NPY002
    random.seed(0)
    draft = report.with_suffix(".partial")
    with beside(file):
        for state in _reports(file, exercises):
            draft.write_bytes(pickle.dumps(state))
            draft.replace(report)


if __name__ == "__main__":
    _work(Path(sys.argv[1]), Path(sys.argv[2]))
