"""Running the checks of a student's file: what lab_rbm/check.py and lab_rica/check.py share."""

import argparse
import runpy
import sys
import traceback
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lab_common.arrays import Array
from lab_common.errors import InputError
from lab_common.running.console import say

Theirs = Callable[..., Any]
Check = Callable[[Theirs], str]  # Returns a note on a right answer, or raises Mistake.


class Mistake(Exception):
    """The likely cause, in a sentence. `insight` is lower where the sentence says less."""

    def __init__(self, sentence: str, insight: int = 3) -> None:
        super().__init__(sentence)
        self.insight = insight


def check_file(
    argv: Sequence[str] | None, description: str | None, checks: Mapping[str, Check]
) -> None:
    """Check each function that the file defines, and exit with status 1 if any is wrong."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("file", type=Path, help="your Python file, which is run")
    if not (path := parser.parse_args(argv).file.resolve()).is_file():
        raise InputError(f"{path} does not exist")
    sys.path.insert(0, str(path.parent))  # It may import its neighbours.
    defined: dict[str, Any] = {}

    def passes(name: str, work: Callable[[], str | None]) -> bool:
        try:
            with np.errstate(all="ignore"):
                if note := work():
                    say(f"{name}: right ({note}).")
            return True
        except Mistake as mistake:
            say(f"{name}: wrong. {mistake}")
        except (Exception, SystemExit) as error:
            say(f"{name}: wrong. It raised {type(error).__name__}: {error}")
            for frame in traceback.extract_tb(error.__traceback__):
                if Path(frame.filename).parent == path.parent:
                    say(f"  {Path(frame.filename).name}, line {frame.lineno}: {frame.line}")
        return False

    if not passes(path.name, lambda: defined.update(runpy.run_path(str(path)))):
        sys.exit(1)
    if not (names := [name for name in checks if callable(defined.get(name))]):
        raise InputError(f"{path.name} does not define {' or '.join(checks)}: see --help")
    verdicts = [passes(name, lambda: checks[name](defined[name])) for name in names]  # noqa: B023
    if not all(verdicts):
        sys.exit(1)


def as_shape(value: Any, shape: tuple[int, ...], name: str) -> Array:
    """A result as finite numbers of the right shape. It may come flat, as SciPy wants it."""
    array = np.asarray(np.real_if_close(value), float)
    if array.squeeze().shape not in (shape, (np.prod(shape),)):
        raise Mistake(f"{name} has the shape {array.shape}, where {shape} was expected.", 0)
    if not np.isfinite(array).all():
        raise Mistake(f"{name} holds NaN or infinity.", 1)
    return array.reshape(shape)


def difference(found: Array, wanted: Array, name: str) -> Mistake:
    """For a mistake that has no name: where the result is furthest off, and by how much."""
    place = np.unravel_index(np.abs(found - wanted).argmax(), wanted.shape)
    return Mistake(
        f"It is none of the usual mistakes. {name} is furthest off at {list(map(int, place))}: "
        f"{found[place]:.3g} where {wanted[place]:.3g} was expected.",
        insight=2,
    )
