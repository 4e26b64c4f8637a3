"""One new folder per run, in which a file is either whole or absent."""

from __future__ import annotations

import itertools
import json
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from lab_common.console import INTERRUPTED, say
from lab_common.errors import InputError
from lab_common.settings import RunSettings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RESULTS_FORMAT = 1


class Run:
    """A run's folder and its results, which `save_results` writes to results.json."""

    def __init__(self, folder: Path, settings: RunSettings) -> None:
        self.folder = folder
        self.results: dict[str, Any] = {
            "format_version": RESULTS_FORMAT,
            "status": "running",
            "settings": settings.as_dict(),
        }
        self.interrupted = False

    @contextmanager
    def until_interrupted(self) -> Iterator[None]:
        """Ctrl-C ends the work inside, and the run goes on to save what it has."""
        try:
            yield
        except KeyboardInterrupt:
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # A second press must not lose the work.
            self.interrupted = True
            say("Interrupted: saving what has finished.")

    def save_results(self, **results: Any) -> None:
        self.results.update(results)
        self.save_text("results.json", json.dumps(self.results, indent=2) + "\n")

    def save_text(self, name: str, text: str) -> None:
        with whole_file(self.folder / name) as file:
            file.write(text.encode())

    def save_figures(self, figures: dict[str, Figure], source: str | None = None) -> None:
        """Save each figure as name.png. `source` is the user's data path, noted underneath."""
        from lab_common.figures import write_png

        for name, figure in figures.items():
            with whole_file(self.folder / f"{name}.png") as file:
                write_png(figure, file, source)


@contextmanager
def new_run(name: str, settings: RunSettings) -> Iterator[Run]:
    """Claim a folder; at the end, say where the files are. A run that saved nothing leaves none."""
    parent = Path(settings.out or "results")
    to_make: list[Path] = []
    try:
        to_make = [path for path in (parent, *parent.parents) if not path.exists()]
        parent.mkdir(parents=True, exist_ok=True)
        folder = parent if settings.out else _dated_folder(parent, name)
        if any(folder.iterdir()):
            raise FileExistsError
        (folder / "results.json").touch(exist_ok=False)  # Of two runs at once, only one can.
    except FileExistsError:
        raise InputError(f"{parent} is in use: give --out a new or empty folder") from None
    except OSError as error:
        _remove_if_empty(to_make)
        raise InputError(f"cannot write to {parent}: {error.strerror}") from None

    run = Run(folder, settings)
    try:
        run.save_results()
        yield run
        run.save_results(status="interrupted" if run.interrupted else "finished")
    except BaseException:
        if [path.name for path in folder.iterdir()] == ["results.json"]:
            (folder / "results.json").unlink()
            _remove_if_empty(to_make if settings.out else [folder, *to_make])
        else:
            say(f"What was saved before the stop is in {folder}")
        raise
    finally:
        if run.interrupted:
            signal.signal(signal.SIGINT, signal.default_int_handler)
    say(f"Saved in {folder}")
    if run.interrupted:
        sys.exit(INTERRUPTED)
    if settings.show:
        from lab_common.figures import show_saved

        show_saved(folder)


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """Write under another name and rename, so a kill or a full disk cannot leave half a file."""
    partial = path.with_name(path.name + ".partial")
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(path)
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        partial.unlink(missing_ok=True)


def _dated_folder(parent: Path, name: str) -> Path:
    folder = first = parent / f"{name}-{time.strftime('%Y%m%d-%H%M%S')}"
    numbers = itertools.count(2)
    while True:
        with suppress(FileExistsError):
            folder.mkdir()
            return folder
        folder = first.with_name(f"{first.name}-{next(numbers)}")


def _remove_if_empty(folders: list[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()
