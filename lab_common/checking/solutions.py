"""From the paths on the command line to solutions. Files are read here, but never run."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from lab_common.checking.verdicts import LANGUAGES, Exercise

NOT_STUDENTS = ("__pycache__", "__MACOSX", "site-packages")  # folders that tools leave behind

Sources = dict[Exercise, Path]  # the file in which to look for each exercise


class Solution(NamedTuple):
    """One student's work, and one row of the marks."""

    name: str
    sources: Sources
    problem: str = ""  # why there are no sources


def find_solutions(paths: Sequence[Path], exercises: Sequence[Exercise]) -> list[Solution]:
    """Each path is a solution, with two exceptions. A lone folder that holds several is a class.
    MATLAB has a file to a function, so a folder's .m files go together unless they are rivals.
    """
    if len(paths) == 1 and paths[0].is_dir() and _is_a_class(paths[0], exercises):
        paths = _entries(paths[0])
    solutions = []
    remaining = list(dict.fromkeys(paths))
    while remaining:
        path = remaining.pop(0)
        beside = [other for other in remaining if _is_matlab(other) and other.parent == path.parent]
        if _is_matlab(path) and beside and not _has_rivals([path, *beside], exercises):
            remaining = [other for other in remaining if other not in beside]
            solutions.append(_of_files(str(path.parent), [path, *beside], exercises))
        else:
            solutions.append(_of_path(path, exercises))
    return solutions


def _of_path(path: Path, exercises: Sequence[Exercise]) -> Solution:
    name = str(path)
    if not path.exists():
        return Solution(name, {}, "It does not exist.")
    try:
        if path.is_dir():
            return _of_files(name, list(_code_files(path)), exercises)
        if path.suffix == ".py":  # Only running it shows what it imports, so try every exercise.
            return Solution(name, {e: path.resolve() for e in exercises if e.suffix == ".py"})
        if path.suffix == ".m":
            return _of_files(name, [path], exercises)
    except OSError as error:
        return Solution(name, {}, f"It cannot be read: {error}.")
    return Solution(name, {}, "It is not a .py file, a .m file or a folder.")


def _of_files(name: str, files: Sequence[Path], exercises: Sequence[Exercise]) -> Solution:
    sources: Sources = {}
    for part in dict.fromkeys(exercise.part for exercise in exercises):
        found = _definitions(part, files, exercises)
        # Beside zca2_old.py, zca2.py is the one that the lab would call.
        found = [(e, file) for e, file in found if file.stem == e.function] or found
        if len(found) > 1:
            rivals = " and ".join(str(file) for _, file in found)
            return Solution(name, {}, f"{part} is defined in {rivals}: give one of them.")
        sources |= {exercise: file.resolve() for exercise, file in found}
    return Solution(name, sources, "" if sources else "It has no function to test.")


def _is_a_class(folder: Path, exercises: Sequence[Exercise]) -> bool:
    files = [file for file in _code_files(folder) if any(_defines(file, e) for e in exercises)]
    return _has_rivals(files, exercises) or len({file.parent for file in files}) > 1


def _has_rivals(files: Sequence[Path], exercises: Sequence[Exercise]) -> bool:
    return any(len(_definitions(e.part, files, exercises)) > 1 for e in exercises)


def _definitions(
    part: str, files: Sequence[Path], exercises: Sequence[Exercise]
) -> list[tuple[Exercise, Path]]:
    return [(e, file) for e in exercises for file in files if e.part == part and _defines(file, e)]


def _defines(file: Path, exercise: Exercise) -> bool:
    if file.suffix != exercise.suffix:
        return False
    if file.stem == exercise.function:
        return True
    try:
        text = file.read_text("utf-8-sig", errors="replace")
    except OSError:  # One student's unreadable file must not stop the marking of the others.
        return False
    if file.suffix == ".py":
        return re.search(rf"^def {exercise.function}\b", text, re.MULTILINE) is not None
    # Only the first function of a .m file can be called from outside it.
    first = re.search(r"^\s*function\b(?:[^=(\n]*=)?\s*(\w+)", text, re.MULTILINE)
    return first is not None and first[1] == exercise.function


def _is_matlab(path: Path) -> bool:
    return path.suffix == ".m" and path.is_file()


def _entries(folder: Path) -> list[Path]:
    """All that is in a folder, but for what is hidden or left by a tool."""
    entries = sorted(folder.iterdir())
    return [path for path in entries if path.name[0] != "." and path.name not in NOT_STUDENTS]


def _code_files(folder: Path) -> Iterator[Path]:
    for file in sorted(folder.rglob("*")):
        parts = file.relative_to(folder).parts
        passed_over = any(part[0] == "." or part in NOT_STUDENTS for part in parts)
        if file.suffix in LANGUAGES and file.is_file() and not passed_over:
            yield file
