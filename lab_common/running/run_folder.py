"""One new folder per run, in which a file is either whole or absent."""

import itertools
import json
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from lab_common.errors import InputError
from lab_common.running.console import INTERRUPTED, say
from lab_common.running.settings import RunSettings

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from PIL.Image import Image

RESULTS_FORMAT = 1
CHECKPOINT_SECONDS = 30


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
        self.saved_at = time.monotonic()
        self.handlers = ExitStack()  # Puts the caller's signal handlers back.

    def handle(self, number: int, handler: Callable[..., object] | signal.Handlers) -> None:
        if threading.current_thread() is threading.main_thread():  # No other gets signals.
            self.handlers.callback(signal.signal, number, signal.signal(number, handler))

    def checkpoint_is_due(self) -> bool:
        return time.monotonic() - self.saved_at >= CHECKPOINT_SECONDS

    @contextmanager
    def until_interrupted(self) -> Iterator[None]:
        """Ctrl-C or SIGTERM ends the work inside, and the run goes on to save what it has."""
        try:
            yield
        except KeyboardInterrupt:
            for number in (signal.SIGINT, signal.SIGTERM):  # A second one must not lose the work.
                self.handle(number, signal.SIG_IGN)
            self.interrupted = True
            say("Interrupted: saving what has finished.")

    def save_results(self, **results: Any) -> None:
        self.results.update(results)
        self.save_text("results.json", json.dumps(self.results, indent=2) + "\n")
        self.saved_at = time.monotonic()

    def save_text(self, name: str, text: str) -> None:
        with whole_file(self.folder / name) as file:
            file.write(text.encode())

    def save_figures(self, **figures: "Figure") -> None:
        """Save each figure as name.png, with the path of any data of the user's underneath."""
        from lab_common.figures import write_png

        for name, figure in figures.items():
            with whole_file(self.folder / f"{name}.png") as file:
                write_png(figure, file, self.results["settings"].get("data"))

    def save_pictures(self, stem: str, pictures: Iterator["Image"]) -> None:
        (self.folder / stem).parent.mkdir()
        for number, picture in enumerate(pictures, start=1):
            with whole_file(self.folder / f"{stem}_{number:03d}.png") as file:
                picture.save(file, "png", compress_level=1)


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
        run.handle(signal.SIGTERM, signal.default_int_handler)  # As Ctrl-C does.
        run.save_results()
        yield run
        run.save_results(status="interrupted" if run.interrupted else "finished")
    except BaseException as stop:
        if isinstance(stop, KeyboardInterrupt):
            run.save_results(status="interrupted")
        if [path.name for path in folder.iterdir()] == ["results.json"]:
            (folder / "results.json").unlink()
            _remove_if_empty(to_make if settings.out else [folder, *to_make])
        else:
            say(f"What was saved before the stop is in {folder}")
        raise
    finally:
        run.handlers.close()
    say(f"Saved in {folder}")
    if run.interrupted:
        sys.exit(INTERRUPTED)
    from lab_common.figures import show_saved

    show_saved(folder, windows=settings.show)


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
