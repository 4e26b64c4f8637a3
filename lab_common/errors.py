"""The one error that users are meant to see."""

import re
from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A setting or file that cannot be used. Scripts print one line and exit with status 2."""


@contextmanager
def naming_keywords(**renamed: str) -> Iterator[None]:
    """For the Python functions: an error speaks of learning_rate, not of --learning-rate."""

    def keyword(flag: re.Match[str]) -> str:
        return renamed.get(name := flag[1].replace("-", "_"), name)

    try:
        yield
    except InputError as error:
        raise InputError(re.sub(r"(?:--|^)([a-z][a-z0-9-]*)", keyword, str(error))) from None
