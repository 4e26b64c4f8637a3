"""Patches as rows, as the lab has them, or as columns, as the handout does."""

import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lab_common.arrays import Array
from lab_common.checking.verdicts import Conventions


class Layout(NamedTuple):
    columns: bool

    def __str__(self) -> str:
        return "patches as columns" if self.columns else "patches as rows"

    def arrange(self, x: Array) -> Array:
        """A float64 copy of rows in this layout, or of this layout as rows."""
        return np.array(x.T if self.columns else x, np.float64)


ROWS, COLUMNS = Layout(columns=False), Layout(columns=True)


def in_any_layout(check: Callable[[Layout], Conventions], layouts: Sequence[Layout]) -> Conventions:
    """The first layout that passes. If none does, raise the failure that says the most."""
    failures = []
    for layout in layouts:
        try:
            return check(layout)
        except Exception as error:
            failures.append(error)
    raise max(failures, key=_reach)


def _reach(error: Exception) -> tuple[int, list[int]]:
    """A named mistake beats an exception, and an exception on a later line beats an earlier one."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [f.lineno or 0 for f in frames if Path(f.filename).parent.name != "checking"]
    return getattr(error, "insight", 0), lines
