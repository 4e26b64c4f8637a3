"""What a script prints, and the status with which it exits."""

import io
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

import numpy as np

from lab_common.blocks import all_cores
from lab_common.errors import InputError

INTERRUPTED = 130
PLAIN_PROGRESS_LINES = 4


@contextmanager
def script() -> Iterator[None]:
    """Around a script's main(): use every core, and turn expected failures into one line."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Any path prints on any console.
    try:
        # Training tests for overflow itself. On Apple's M4, NumPy also raises false alarms.
        with all_cores(), np.errstate(all="ignore"):
            yield
    except KeyboardInterrupt:
        say("Interrupted.")
        sys.exit(INTERRUPTED)
    except (InputError, OSError, MemoryError) as error:
        cause = f"out of memory. {error}" if isinstance(error, MemoryError) else str(error)
        print("error:", *cause.strip().split("\n"), file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)


def say(text: str) -> None:
    try:
        print(text, flush=True)
    except OSError:  # After `| head`, or once the terminal has gone. The run matters more.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def say_settings(settings: Mapping[str, Any]) -> None:
    """Print every setting that has a value and every switch that is on."""
    shown = [
        name if value is True else f"{name}={value}"
        for name, value in settings.items()
        if value is not None and value is not False
    ]
    say(f"Settings: {', '.join(shown)}")


@contextmanager
def progress(total: int, unit: str) -> Iterator[Callable[..., None]]:
    """Yields a function to call after each unit of work, with an optional note.

    A terminal gets a bar. A pipe, or a machine without tqdm, gets a few plain lines.
    """
    if total and sys.stdout and sys.stdout.isatty() and find_spec("tqdm"):
        from tqdm import tqdm

        with tqdm(total=total, desc=unit, unit="", file=sys.stdout, leave=False) as bar:

            def move_bar(note: str = "") -> None:
                bar.set_postfix_str(note, refresh=False)
                bar.update()

            yield move_bar
        return

    done = 0

    def print_line(note: str = "") -> None:
        nonlocal done
        done += 1
        if done * PLAIN_PROGRESS_LINES % total < PLAIN_PROGRESS_LINES:
            say(f"  {unit} {done}/{total}  {note}".rstrip())

    yield print_line
