"""For a script that writes one file: find out before the work whether it may."""

from pathlib import Path

from lab_common.errors import InputError


def require_new(path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} exists: remove it or choose another name")
    if not path.parent.is_dir():
        raise InputError(f"the folder {path.parent} does not exist")
