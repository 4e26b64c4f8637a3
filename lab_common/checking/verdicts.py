"""What is checked, and the three things that can be said about it."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

Theirs = Callable[..., Any]  # a student's function
LANGUAGES = {".py": "Python", ".m": "MATLAB"}


class Status(IntEnum):
    """The numbers are the exit statuses."""

    RIGHT = 0
    WRONG = 1
    COULD_NOT_CHECK = 2

    @property
    def words(self) -> str:
        return self.name.lower().replace("_", " ")


class Conventions(NamedTuple):
    """The choices that a right function made, which the lab must know to run with it."""

    description: str
    columns: bool = False  # It takes its patches as columns.
    mean: bool = False  # It returns a mean over the rows, not a sum.
    own_epsilon: float | None = None  # It uses this, whatever it is given.


class Exercise(NamedTuple):
    part: str  # of the assignment, in any language: a column of the marks
    title: str  # what its verdict is printed under
    suffix: str  # of the files that may hold it
    function: str
    signature: str
    check: Callable[[Theirs], Conventions]  # Raises Mistake or CannotCheck, unless it is right.
    bonus: bool = False


class Verdict(NamedTuple):
    title: str
    status: Status
    reason: str
    exercise: Exercise | None = None  # None if it is about a whole file or folder
    conventions: Conventions | None = None  # of a right function

    def __str__(self) -> str:
        if self.status is Status.RIGHT:
            return f"{self.title}: right ({self.reason})."
        return f"{self.title}: {self.status.words}. {self.reason}"


class Mistake(Exception):
    """The likely causes, a sentence each. `insight` is lower where they say less."""

    def __init__(self, *sentences: str, insight: int = 3) -> None:
        super().__init__(" ".join(sentences))
        self.insight = insight


class CannotCheck(Exception):
    """Something other than the function's maths is in the way."""


def judge(exercise: Exercise, function: Theirs) -> Verdict:
    try:
        conventions = exercise.check(function)
    except Mistake as mistake:
        return Verdict(exercise.title, Status.WRONG, str(mistake), exercise)
    except CannotCheck as obstacle:
        return not_checked(exercise, f"{obstacle} {_expected([exercise])}")
    return Verdict(exercise.title, Status.RIGHT, conventions.description, exercise, conventions)


def not_checked(exercise: Exercise, reason: str) -> Verdict:
    return Verdict(exercise.title, Status.COULD_NOT_CHECK, reason, exercise)


def unusable(name: str, reason: str, exercises: Sequence[Exercise]) -> Verdict:
    """For a file or folder in which none of these exercises can be reached."""
    return Verdict(name, Status.COULD_NOT_CHECK, f"{reason} {_expected(exercises)}")


def _expected(exercises: Sequence[Exercise]) -> str:
    signatures = dict.fromkeys(f"`{e.signature}` in {LANGUAGES[e.suffix]}" for e in exercises)
    return f"Expected {', or '.join(signatures)}."


def overall(verdicts: Iterable[Verdict]) -> Status:
    """Wrong if any is wrong, and right if all are right. A bonus does not count."""
    statuses = {v.status for v in verdicts if not (v.exercise and v.exercise.bonus)}
    if Status.WRONG in statuses:
        return Status.WRONG
    return max(statuses)


def takes(function: Theirs, count: int) -> bool:
    """Whether it can be called with this many arguments."""
    try:
        inspect.signature(function).bind(*range(count))
    except TypeError:
        return False
    return True


def require_arguments(function: Theirs, *counts: int) -> None:
    if not any(takes(function, count) for count in counts):
        raise CannotCheck(f"It takes the arguments {inspect.signature(function)}.")
