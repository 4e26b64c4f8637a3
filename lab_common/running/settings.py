"""A script's settings: a frozen dataclass, in which each field is also a flag."""

import argparse
import math
import numbers
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import Field, dataclass, field, fields
from typing import Any, Literal, NoReturn, get_args, get_origin

from lab_common.errors import InputError

ABOVE_ZERO = math.ulp(0)
KINDS = {int: "a whole number", float: "a number", bool: "True or False", str: "text"}


def setting(default: Any, help: str, low: float = 0, high: float = sys.float_info.max) -> Any:
    """A field with its help and, if it is a number, its limits."""
    return field(default=default, metadata={"help": help, "limits": (low, high)})


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    seed: int = setting(0, "the same seed gives the same result")
    out: str | None = setting(None, "a new or empty folder for the results, if not under results/")
    show: bool = setting(False, "also open the figures in windows")

    def __post_init__(self) -> None:
        for each in fields(self):
            if (value := getattr(self, each.name)) is not None or each.default is not None:
                object.__setattr__(self, each.name, _checked(each, value))

    def as_dict(self) -> dict[str, Any]:
        """The settings that decide the result, the script's own first."""
        names = [each.name for each in _own_first(type(self))]
        return {n.rstrip("_"): getattr(self, n) for n in names if n not in ("out", "show")}


@dataclass(frozen=True, kw_only=True)
class DataSettings(RunSettings):
    """What these leave open is found from the file: see docs/data.md."""

    data: str | None = setting(None, "your own file or folder, in place of MNIST")
    variable: str | None = setting(None, "the array that holds the images, such as digits.image")
    labels: str | None = setting(None, "a variable, column or file; or first, last or none")
    shape: str | None = setting(None, "an image's height and width as displayed, such as 28x20")
    transpose: bool | None = setting(None, "the pixels are stored column by column")
    rescale: bool = setting(False, "map the range of the values to [0, 1]")


@dataclass(frozen=True, kw_only=True)
class HeldOutSettings(DataSettings):
    test_data: str | None = setting(None, "images to score, prepared as the training images were")
    test_variable: str | None = setting(None, "--variable for them; alone, it looks in --data")
    test_labels: str | None = setting(None, "--labels for them")


def flag(name: str) -> str:
    return "--" + name.rstrip("_").replace("_", "-")


def edits(settings: type[RunSettings], shipped: Mapping[str, Any]) -> dict[str, Any]:
    """The values at the top of a script, but for those that still stand as `shipped`.

    Only those give way to a recipe or a saved model, so an edit counts as its flag does.
    """
    return {f.name: f.default for f in fields(settings) if f.default != shipped.get(f.name)}


def read_flags(
    settings: type[RunSettings], argv: Sequence[str] | None, description: str | None
) -> dict[str, Any]:
    """The flags in `argv`, or else on the command line, and no defaults."""
    if argv is None and any(re.match(r"--?f(=|$)", word) for word in sys.argv):
        argv = [] if "ipykernel" in sys.modules else None  # That command line is a notebook's.
    parser = _Parser(
        description=description,
        usage="%(prog)s [options]",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,
    )
    for each in _own_first(settings):
        kind, text = _kind(each), each.metadata["help"]
        if each.default is not None:
            text += f" (default: {'off' if each.default is False else each.default})"
        reading: dict[str, Any] = {"action": argparse.BooleanOptionalAction}
        if isinstance(kind, tuple):
            reading = {"choices": kind}
        elif kind is not bool:
            reading = {"type": kind, "metavar": {int: "N", float: "X", str: "TEXT"}[kind]}
        parser.add_argument(flag(each.name), dest=each.name, help=text, **reading)
    return vars(parser.parse_args(argv))


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see --help)")


def _own_first(settings: type[RunSettings]) -> list[Field[Any]]:
    return sorted(fields(settings), key=lambda each: each.name not in settings.__annotations__)


def _kind(each: Field[Any]) -> Any:
    """A field's choices, or its type. `float | None` is a float."""
    options = get_args(each.type)
    return options if get_origin(each.type) is Literal else (options or (each.type,))[0]


def _checked(each: Field[Any], value: Any) -> Any:
    """The value as the field's own type, or an error that says what is allowed."""
    kind, (low, high) = _kind(each), each.metadata["limits"]
    if isinstance(kind, tuple):
        allowed, right = " or ".join(kind), value in kind
    elif kind not in (int, float):
        allowed, right = KINDS[kind], kind is str or value in (True, False)
    elif not isinstance(value, numbers.Integral if kind is int else numbers.Real):
        allowed, right = KINDS[kind], False
    else:
        allowed, right = f"from {low:,} to {high:,}", low <= float(value) <= high
        if high == sys.float_info.max:
            allowed = "a finite number" + (" above 0" if low == ABOVE_ZERO else f", {low} or more")
    if not right:
        raise InputError(f"{flag(each.name)} must be {allowed}, not {value!r}")
    return value if isinstance(kind, tuple) else kind(value)
