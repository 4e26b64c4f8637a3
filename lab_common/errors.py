"""The one error that users are meant to see."""


class InputError(ValueError):
    """A setting or file that cannot be used. Scripts print one line and exit with status 2."""
