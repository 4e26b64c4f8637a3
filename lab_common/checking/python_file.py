"""Loading a student's Python file, and saying where in it something went wrong."""

import inspect
import os
import runpy
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lab_common.checking.verdicts import Theirs

ROOT = Path(__file__).resolve().parents[2]
LABS = ("lab_rbm", "lab_rica")


@contextmanager
def beside(file: Path) -> Iterator[None]:
    """Inside this context, relative paths and imports mean what they do in the student's folder.

    That may hold a copy of the lab, as the starter does. Its helpers are then the student's work,
    so the project's own, which have the same names, are put aside.
    """
    os.environ["MPLBACKEND"] = "Agg"  # A window would wait to be closed.
    top = file.parent.parent if file.parent.name in LABS else file.parent
    sys.path[:0] = [str(file.parent), str(top)]
    ours = {name: sys.modules.pop(name) for name in _lab_modules()}
    previous = Path.cwd()
    os.chdir(file.parent)
    try:
        yield
    finally:
        os.chdir(previous)
        for name in _lab_modules():
            del sys.modules[name]
        sys.modules.update(ours)


def _lab_modules() -> list[str]:
    """All but the checks, which pickle must still find by their names."""
    in_labs = [name for name in sys.modules if name.partition(".")[0] in LABS]
    return [name for name in in_labs if "checking" not in name.split(".")]


def functions_of(file: Path) -> dict[str, Theirs]:
    """Run the file. What it merely imports from the project's labs is not its own work."""
    # Inside a copy of the lab, a dotted name lets relative imports work.
    module = f"{file.parent.name}.solution" if file.parent.name in LABS else "solution"
    defined = runpy.run_path(str(file), run_name=module)
    elsewhere = {ROOT / lab for lab in LABS} - {file.parent}
    return {
        name: value
        for name, value in defined.items()
        if callable(value)
        and not (inspect.isfunction(value) and Path(inspect.getfile(value)).parent in elsewhere)
    }


def describe(error: BaseException, file: Path) -> str:
    """The error, with the last line that it passed in the file or its neighbours."""
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if Path(frame.filename).parent == file.parent]
    text = f"{type(error).__name__}: {error}"
    if theirs:
        last = theirs[-1]
        text += f" ({Path(last.filename).name}, line {last.lineno}: {last.line})"
    return text
