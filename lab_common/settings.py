"""Settings: frozen dataclasses that check their values, and whose fields are also flags."""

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
ANY_SIZE = sys.float_info.max
KINDS = {int: "a whole number", float: "a number", bool: "True or False", str: "text"}


def setting(
    default: Any, help: str, low: float = 0, high: float = ANY_SIZE, name: str | None = None
) -> Any:
    """A field with its help and, if it is a number, its limits.

    `name` is what its flag and results.json call it, where that is not the field's own name.
    """
    return field(default=default, metadata={"help": help, "limits": (low, high), "name": name})


@dataclass(frozen=True, kw_only=True)
class CheckedSettings:
    def __post_init__(self) -> None:
        for each in fields(self):
            value = getattr(self, each.name)
            if value is not None or each.default is not None:
                object.__setattr__(self, each.name, _checked(each, value))

    @classmethod
    def own(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """Those of the values that are this class's settings, and are not None."""
        names = [each.name for each in fields(cls)]
        return {name: values[name] for name in names if values.get(name) is not None}

    def as_dict(self) -> dict[str, Any]:
        """The settings that decide the result, under their names in results.json."""
        named = {_public_name(each): getattr(self, each.name) for each in _own_first(type(self))}
        return {name: value for name, value in named.items() if name not in ("out", "show")}


@dataclass(frozen=True, kw_only=True)
class RunSettings(CheckedSettings):
    seed: int = setting(0, "the same seed gives the same result")
    out: str | None = setting(None, "a new or empty folder for the results, if not under results/")
    show: bool = setting(False, "also open the figures in windows")


@dataclass(frozen=True, kw_only=True)
class DataSettings(RunSettings):
    """What these leave open is found from the file: see docs/data.md."""

    data: str | None = setting(None, "your own file or folder, in place of the bundled digits")
    variable: str | None = setting(None, "the images' array, such as digits.image or 'train*'")
    labels: str | None = setting(None, "a variable, column or file; or first, last or none")
    ignore: str | None = setting(None, "columns to leave out, by name or number from 1: A,B")
    keep: str | None = setting(None, "columns that are data, whatever they look like: A,B")
    header: bool | None = setting(None, "whether a table's first row holds names, if in doubt")
    shape: str | None = setting(None, "an image's height and width as displayed, such as 28x20")
    transpose: bool | None = setting(None, "the pixels are stored column by column")
    rescale: bool = setting(False, "map the range of the values to [0, 1]")


@dataclass(frozen=True, kw_only=True)
class HeldOutSettings(DataSettings):
    test_data: str | None = setting(None, "images to score, prepared as the training images were")
    test_variable: str | None = setting(None, "--variable for them; alone, it looks in --data")
    test_labels: str | None = setting(None, "--labels for them")


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def read_flags(
    groups: Sequence[type[CheckedSettings]], argv: Sequence[str] | None, description: str | None
) -> dict[str, Any]:
    """The flags in `argv`, or else on the command line, under their fields' names. No defaults."""
    in_a_notebook = "ipykernel" in sys.modules
    if argv is None and in_a_notebook and any(re.match(r"--?f(=|$)", word) for word in sys.argv):
        argv = []  # That command line is the kernel's own.
    parser = _Parser(
        description=description,
        usage="%(prog)s [options]",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    for group in groups:
        for each in _own_first(group):
            _add_flag(parser, each)
    flags = vars(parser.parse_args(argv))
    return {name: value for name, value in flags.items() if value is not None}


def _add_flag(parser: argparse.ArgumentParser, each: Field[Any]) -> None:
    kind, text = _kind(each), each.metadata["help"]
    if each.default is False:
        text += " (default: off)"
    elif each.default is not None:
        text += f" (default: {each.default})"

    reading: dict[str, Any]
    if isinstance(kind, tuple):
        reading = {"choices": kind}
    elif kind is bool:
        reading = {"action": argparse.BooleanOptionalAction}
    else:
        reading = {"type": kind, "metavar": {int: "N", float: "X", str: "TEXT"}[kind]}
    parser.add_argument(flag(_public_name(each)), dest=each.name, help=text, **reading)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see --help)")


def _public_name(each: Field[Any]) -> str:
    return str(each.metadata["name"] or each.name)


def _own_first(settings: type[CheckedSettings]) -> list[Field[Any]]:
    return sorted(fields(settings), key=lambda each: each.name not in settings.__annotations__)


def _kind(each: Field[Any]) -> Any:
    """A field's choices, or its type. `float | None` is a float."""
    options = get_args(each.type)
    if get_origin(each.type) is Literal:
        return options
    return options[0] if options else each.type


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
        number: Any = int(value) if kind is int else float(value)  # type: ignore[call-overload]
        allowed, right = _range_text(low, high), low <= number <= high
    if not right:
        raise InputError(f"{flag(_public_name(each))} must be {allowed}, not {value!r}")
    return value if isinstance(kind, tuple) else kind(value)


def _range_text(low: float, high: float) -> str:
    if high < ANY_SIZE:
        return f"from {low:,} to {high:,}"
    if low == ABOVE_ZERO:
        return "a finite number above 0"
    return f"a finite number, {low} or more"
