"""Command-line flags from a frozen dataclass.

Each field is a flag with the field's default. Its help is the `name: text` entry in the class
docstring. A trailing underscore, as in `lambda_`, is dropped from the flag.
"""

import argparse
import inspect
import math
import re
from dataclasses import Field, dataclass, fields
from typing import Any, ClassVar, Literal, NoReturn, get_args, get_origin

from lab_common.errors import InputError

POSITIVE = (math.ulp(0), math.inf)
NOT_NEGATIVE = (0, math.inf)


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    """What every script takes.

    seed: the same seed gives the same result
    out: a new or empty folder for the results (default: a new folder under results/)
    show: also open the figures in windows
    """

    seed: int = 0
    out: str | None = None
    show: bool = False

    LIMITS: ClassVar[dict[str, tuple[float, float]]] = {}

    def __post_init__(self) -> None:
        for name, (low, high) in {"seed": (0, 2**63), **self.LIMITS}.items():
            value = getattr(self, name)
            if value is not None and not (low <= value <= high and value != math.inf):
                raise InputError(f"{flag(name)} must be {_allowed(low, high)}, not {value}")
        for field in fields(self):
            value, choices = getattr(self, field.name), _choices(field)
            if choices and value not in choices:
                raise InputError(f"{flag(field.name)} must be {' or '.join(choices)}, not {value}")

    def as_dict(self) -> dict[str, Any]:
        """The settings that decide the result, the script's own first."""
        names = [field.name for field in _own_first(type(self))]
        return {n.rstrip("_"): getattr(self, n) for n in names if n not in ("out", "show")}


@dataclass(frozen=True, kw_only=True)
class DataSettings(RunSettings):
    """What every script that reads images takes.

    data: a .mat, .npy, .npz, IDX or CSV file, or a folder of pictures (default: the lab's MNIST)
    variable: the array that holds the images, such as digits.image (default: found in the file)
    labels: a variable, CSV column or file of labels; first or last for a CSV with no header;
        none to use no labels (default: found in the file)
    shape: an image's height and width as displayed, such as 28x20 (default: found from the array)
    transpose: the pixels are stored column by column
    rescale: map the range of the values to [0, 1]
    """

    data: str | None = None
    variable: str | None = None
    labels: str | None = None
    shape: str | None = None
    transpose: bool = False
    rescale: bool = False


@dataclass(frozen=True, kw_only=True)
class HeldOutSettings(DataSettings):
    """What the scripts that score a test set take.

    test_data: held-out images to score, read like --data (default: none; self_taught.py
        uses MNIST's)
    test_variable: --variable for them (default: found in the file)
    test_labels: --labels for them (default: found in the file)
    """

    test_data: str | None = None
    test_variable: str | None = None
    test_labels: str | None = None


def flag(name: str) -> str:
    return "--" + name.rstrip("_").replace("_", "-")


def given_flags(settings: type[RunSettings], description: str | None) -> dict[str, Any]:
    """The flags on the command line and no others, so that they can override a recipe."""
    parser = _Parser(
        description=description,
        usage="%(prog)s [options]",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,
    )
    docs = "\n".join(inspect.cleandoc(cls.__doc__ or "") for cls in settings.__mro__)
    helps = dict(re.findall(r"^(\w+): (.*(?:\n +.*)*)", docs, re.MULTILINE))
    for field in _own_first(settings):
        text = helps.get(field.name, "")
        if field.default is not None:
            text += f" (default: {'off' if field.default is False else field.default})"
        parser.add_argument(flag(field.name), dest=field.name, help=text, **_reading(field))
    return vars(parser.parse_args())


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see --help)")


def _own_first(settings: type[RunSettings]) -> list[Field[Any]]:
    own = inspect.get_annotations(settings)
    return sorted(fields(settings), key=lambda field: field.name not in own)


def _choices(field: Field[Any]) -> tuple[str, ...]:
    return get_args(field.type) if get_origin(field.type) is Literal else ()


def _reading(field: Field[Any]) -> dict[str, Any]:
    """How argparse should read a field, from its annotation."""
    if field.type is bool:
        return {"action": argparse.BooleanOptionalAction}
    if choices := _choices(field):
        return {"choices": choices}
    kind: Any = (get_args(field.type) or (field.type,))[0]  # `float | None` is read as a float.
    return {"type": kind, "metavar": {int: "N", float: "X", str: "TEXT"}[kind]}


def _allowed(low: float, high: float) -> str:
    if high == math.inf:
        return "a finite number above 0" if low > 0 else "a finite number, 0 or more"
    return f"from {low:,} to {high:,}"
