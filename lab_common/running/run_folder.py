"""One new folder per run, in which a file is either whole or absent."""

import functools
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
from lab_common.settings import RunSettings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RESULTS_FORMAT = 1
CHECKPOINT_SECONDS = 30
# Each asks a run to stop, as Ctrl-C does. SIGHUP comes when a terminal closes; Windows has none.
STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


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
        if signal.getsignal(number) == signal.SIG_IGN:  # As nohup asks.
            return
        if threading.current_thread() is threading.main_thread():  # No other gets signals.
            self.handlers.callback(signal.signal, number, signal.signal(number, handler))

    def checkpoint(self, save: Callable[[], object]) -> None:
        """Call `save` if it is time to. Training goes on even if that fails."""
        if time.monotonic() - self.saved_at < CHECKPOINT_SECONDS:
            return
        try:
            save()
        except OSError as error:
            say(f"Skipped a checkpoint: {error}")
        self.saved_at = time.monotonic()

    @contextmanager
    def until_interrupted(self) -> Iterator[None]:
        """Ctrl-C or a stop signal ends the work inside, and the run goes on to save what it has."""
        try:
            yield
        except KeyboardInterrupt:
            for number in (signal.SIGINT, *STOP_SIGNALS):  # A second one must not lose the work.
                self.handle(number, signal.SIG_IGN)
            self.interrupted = True
            say("Interrupted: saving what has finished.")

    def save_results(self, **results: Any) -> None:
        self.results.update(results)
        self.save_text("results.json", json.dumps(self.results, indent=2) + "\n")
        self.saved_at = time.monotonic()

    def save_text(self, name: str, text: str) -> None:
        self.save(name, lambda file: file.write(text.encode()))

    def save(self, name: str, write: Callable[[BinaryIO], object]) -> None:
        """Write a file of the run. Windows cannot replace one that another program has open, so
        the new contents then go beside it, until a later save succeeds.
        """
        path = self.folder / name
        spare = path.with_stem(f"{path.stem}-newer")
        try:
            with whole_file(path) as file:
                write(file)
        except PermissionError:
            with whole_file(spare) as file:
                write(file)
            say(f"{name} is in use, so its new contents are in {spare.name}.")
        else:
            with suppress(OSError):
                spare.unlink()

    def save_figures(self, **figures: "Figure") -> None:
        """Save each figure as name.png, with the path of any data of the user's underneath."""
        from lab_common.running.figures import write_png

        for name, figure in figures.items():
            source = self.results["settings"].get("data")
            self.save(f"{name}.png", functools.partial(write_png, figure, source=source))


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
        raise InputError(
            f"cannot write to {parent} ({error.strerror}): save elsewhere with --out FOLDER"
        ) from None

    run = Run(folder, settings)
    try:
        for number in STOP_SIGNALS:
            run.handle(number, signal.default_int_handler)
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
    from lab_common.running.figures import show_saved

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
        raise type(error)(f"cannot write {path}: {error.strerror or error}") from None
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
