"""What training reports as it goes, and the log that both workbenches keep of it.

Training hands each event to a function. It cannot yield them, because SciPy's L-BFGS runs the loop
and calls back.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Generic, TypeVar

from lab_common.running.console import progress, say
from lab_common.running.run_folder import Run

State = TypeVar("State")  # All that would have to be saved if training stopped here.


@dataclass(frozen=True)
class Started(Generic[State]):
    state: State


@dataclass(frozen=True)
class Step(Generic[State]):
    """An epoch, or an iteration of L-BFGS."""

    state: State
    number: int  # from 1
    value: float  # the total error or the cost


@dataclass(frozen=True)
class Trial(Generic[State]):
    """A whole run with other settings. The state is that of the best run so far."""

    state: State
    settings: Mapping[str, float]
    held_out_score: float


Event = Started[State] | Step[State] | Trial[State]


def ignore(event: object) -> None:
    """For training that nobody watches."""


class TrainingLog(Generic[State]):
    """Shows the events, and keeps the latest state, which it saves now and then."""

    def __init__(
        self, run: Run, save: Callable[[State], object], describe: Callable[[float], str]
    ) -> None:
        self.run = run
        self.save = save
        self.describe = describe  # puts a step's value into words
        self.latest: State | None = None

    @contextmanager
    def watching(self, steps: int, unit: str) -> Iterator[Callable[[Event[State]], None]]:
        """Yields the function for training's events. Ctrl-C ends the work inside, not the run."""
        with self.run.until_interrupted(), progress(steps, unit) as advance:

            def report(event: Event[State]) -> None:
                self.record(event)
                self.show(event, advance)

            yield report

    def record(self, event: Event[State]) -> None:
        self.latest = event.state
        if not isinstance(event, Started):
            self.run.checkpoint(lambda: self.save(event.state))

    def show(self, event: Event[State], advance: Callable[[str], None]) -> None:
        if isinstance(event, Step):
            advance(self.describe(event.value))
        elif isinstance(event, Trial):
            tried = ", ".join(f"{name}={value:.2g}" for name, value in event.settings.items())
            say(f"  trial of {tried}: {event.held_out_score:.2f} on held-out rows")

    def finish(self) -> State:
        """Save the latest state, and return it."""
        if self.latest is None:
            raise KeyboardInterrupt  # It came before there was anything to keep.
        self.save(self.latest)
        return self.latest
