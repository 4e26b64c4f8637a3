"""The verdicts on a solution, and the table of a class's marks."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

from lab_common.checking.python_process import check_python
from lab_common.checking.solutions import Solution
from lab_common.checking.verdicts import Exercise, Verdict, overall, unusable
from lab_common.running.run_folder import whole_file

FORMULA_STARTS = ("=", "+", "-", "@")  # A spreadsheet would work such a cell out.


def mark(solution: Solution, exercises: Sequence[Exercise], seconds: float) -> list[Verdict]:
    if not solution.sources:
        return [unusable(Path(solution.name).name or ".", solution.problem, exercises)]
    verdicts = []
    for file in dict.fromkeys(solution.sources.values()):
        if file.suffix == ".py":
            inside = [exercise for exercise, source in solution.sources.items() if source == file]
            verdicts += check_python(file, inside, seconds)
    if matlab := {e: file for e, file in solution.sources.items() if file.suffix == ".m"}:
        from lab_common.checking.octave_process import check_matlab  # SciPy is slow to import.

        try:
            verdicts += check_matlab(matlab, seconds)
        except OSError as error:
            verdicts.append(unusable(Path(solution.name).name, f"{error}.", list(matlab)))
    return verdicts


def plain(text: str) -> str:
    """One line, with no character that a terminal would act on."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in " ".join(text.splitlines()))


def details(verdicts: Sequence[Verdict]) -> str:
    return " ".join(map(str, verdicts))


def save_marks(
    path: Path, marks: Sequence[tuple[str, list[Verdict]]], exercises: Sequence[Exercise]
) -> None:
    parts = list(dict.fromkeys(exercise.part for exercise in exercises))
    text = io.StringIO()
    table = csv.writer(text, quoting=csv.QUOTE_ALL)
    table.writerow(["solution", "verdict", *parts, "details"])
    for name, verdicts in marks:
        by_part = {v.exercise.part: v.status.words for v in verdicts if v.exercise}
        columns = [by_part.get(part, "not found") for part in parts]
        table.writerow(map(_as_text, [name, overall(verdicts).words, *columns, details(verdicts)]))
    with whole_file(path) as file:
        file.write(text.getvalue().encode("utf-8-sig"))  # Without the mark, Excel garbles names.


def _as_text(cell: str) -> str:
    cell = plain(cell)
    return f"'{cell}" if cell.lstrip().startswith(FORMULA_STARTS) else cell
