"""Checking MATLAB files, by calling their functions in one Octave process."""

import os
import re
import shutil
import subprocess
import tempfile
import threading
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import loadmat, savemat

from lab_common.arrays import Array
from lab_common.checking.python_process import ONE_THREAD, out_of_time
from lab_common.checking.solutions import Sources
from lab_common.checking.verdicts import CannotCheck, Mistake, Verdict, judge, not_checked

OCTAVE = "octave-cli"
SERVER = Path(__file__).with_name("serve_calls.m")
REPLIED = "reply.mat-is-ready"
NO_OCTAVE = (
    f"MATLAB files need GNU Octave, and {OCTAVE} is not on the PATH. Install it with "
    "`sudo apt install octave` or `brew install octave`, or from https://octave.org/download."
)


class OctaveEnded(Exception):
    """It quit, crashed or was stopped before it replied."""


def check_matlab(sources: Sources, seconds: float) -> list[Verdict]:
    if not (program := shutil.which(OCTAVE)):
        return [not_checked(exercise, NO_OCTAVE) for exercise in sources]
    verdicts = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        _copy_files(sources, folder)
        with subprocess.Popen(
            [program, "--norc", "--no-history", "--quiet", str(SERVER), REPLIED],
            cwd=folder,
            env=os.environ | ONE_THREAD,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        ) as octave:
            timer = threading.Timer(seconds, octave.kill)
            timer.start()
            try:
                for exercise in sources:
                    function = partial(_call, octave, folder, exercise.function)
                    verdicts.append(judge(exercise, function))
            except OctaveEnded:
                was_stopped = timer.finished.wait(timeout=0.1)
                ending = out_of_time(seconds) if was_stopped else "Octave crashed or quit."
                verdicts += [not_checked(e, ending) for e in list(sources)[len(verdicts) :]]
            finally:
                timer.cancel()
                octave.kill()
    return verdicts


def _copy_files(sources: Sources, folder: Path) -> None:
    """The helpers, then each function under the file name by which Octave looks for it."""
    for file in sources.values():
        for helper in file.parent.glob("*.m"):
            with suppress(OSError):  # If it is needed, the verdict says that it is missing.
                shutil.copyfile(helper, folder / helper.name)
    for exercise, file in sources.items():
        shutil.copyfile(file, folder / f"{exercise.function}.m")


def _call(
    octave: "subprocess.Popen[bytes]", folder: Path, name: str, *inputs: Any, outputs: int
) -> list[Array]:
    """The first outputs of name(inputs). A dict goes in as a struct."""
    assert octave.stdin
    assert octave.stdout
    cell = np.fromiter(inputs, object)
    savemat(folder / "request.mat", dict(name=name, inputs=cell, count=float(outputs)))
    with suppress(OSError):  # If Octave has gone, so has its output.
        os.write(octave.stdin.fileno(), b"!")
    if not any(line.strip() == REPLIED.encode() for line in octave.stdout):
        raise OctaveEnded
    reply = loadmat(folder / "reply.mat")
    if reply["stage"].item() != "done":
        raise _failure(reply, folder)
    return list(reply["outputs"].ravel())


def _failure(reply: dict[str, Any], folder: Path) -> Exception:
    message = reply["message"].tobytes().decode(errors="replace")
    message = " ".join(message.replace(f"{folder}{os.sep}", "").split()).rstrip(".")
    if reply["stage"].item() == "loading" or message.startswith("parse error"):
        return CannotCheck(f"It does not load: {message}.")
    if reply["stage"].item() == "signature":
        return CannotCheck(f"{message}.")
    place = code = ""
    if "file" in reply:
        file, number = folder / Path(reply["file"].item()).name, int(reply["line"].item())
        lines = file.read_text("utf-8", errors="replace").split("\n")
        code = lines[number - 1].strip() if number > 0 else ""
        place = f" ({file.name}, line {number}: {code})"
    undefined = re.match(r"'(\w+)' undefined", message)
    if undefined and re.search(rf"\b{undefined[1]}\s*\(", code):
        return CannotCheck(
            f"It calls {undefined[1]}, which is neither beside it nor in Octave{place}."
        )
    return Mistake(f"It raised an error: {message}{place}.", insight=0)
