"""From a file to its named arrays. Its content decides how it is read, not its name."""

import gzip
import math
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any

import numpy as np
from scipy.io import loadmat, whosmat
from scipy.io.matlab import mat_struct, matfile_version
from scipy.sparse import issparse

from lab_common.arrays import Array
from lab_common.errors import InputError
from lab_common.reading.tables import read_table

MAX_VALUES = 2_000_000_000  # In one array: 8 GB as float32, or 2.5 million MNIST images.
IDX_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Turn whatever a library raises on a bad file into one line that names the file."""
    try:
        if path.stat().st_size == 0 and path.is_file():
            raise InputError(f"{path} is empty")
        yield
    except (InputError, MemoryError):
        raise
    except FileNotFoundError:
        raise InputError(f"{path} does not exist") from None
    except PermissionError:
        raise InputError(f"no permission to read {path}") from None
    except Exception as error:  # Parsers fail in many ways on damaged bytes.
        raise InputError(f"{path} is not {kind}, or is cut short or damaged ({error})") from None


def check_size(values: int, what: object) -> None:
    if values > MAX_VALUES:
        raise InputError(f"{what} holds {values:,} values; the limit is {MAX_VALUES:,}")


def read_arrays(path: Path, label: str | None = None) -> dict[str, Array]:
    """Every array of numbers or words in a file. `label` is for read_table. Never unpickles."""
    is_mat = path.suffix.lower() == ".mat"  # Version 4 has no signature.
    with reading(path, "a MATLAB file" if is_mat else "a file of data"), path.open("rb") as raw:
        file: Any = gzip.open(raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw  # noqa: SIM115
        start = file.peek(32)
        if start.startswith((b"# Created by Octave", b"# name:", b"Octave-1-")):
            raise InputError(
                f"{path} is in Octave's own format: load it in Octave and write it again "
                "with save -v7 new.mat"
            )
        if start.startswith(b"\x93NUMPY"):
            if (array := _read_npy(file, path)) is None:
                raise InputError(f"{path} holds Python objects, which are never unpickled")
            return _arrays({"array": array})
        if start.startswith(b"PK\3\4"):
            with zipfile.ZipFile(file) as archive:
                if not (names := [name for name in archive.namelist() if name.endswith(".npy")]):
                    raise InputError(f"{path}: unzip it first or, if it is a sheet, save it as CSV")
                return _arrays({name[:-4]: _read_npy(archive.open(name), path) for name in names})
        if start.startswith(b"\0\0") and start[2] in IDX_TYPES:
            return _arrays({"array": _read_idx(file, path)})
        if is_mat or start.startswith(b"MATLAB"):
            return _arrays(_read_mat(file, path))
        return read_table(file, label)


def _read_mat(file: IO[bytes], path: Path) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # About objects, which are dropped anyway.
        if matfile_version(file)[0] < 2:
            for _, shape, _ in whosmat(file):
                check_size(math.prod(shape), path)
            return loadmat(file, squeeze_me=True, struct_as_record=False)
        if not find_spec("pymatreader"):
            raise InputError(f"{path} is a MATLAB v7.3 file: pip install pymatreader to read it")
        import pymatreader

        return pymatreader.read_mat(path)


def _read_idx(file: IO[bytes], path: Path) -> Array:
    """IDX: two zero bytes, a type code, the number of axes, their lengths, then the values."""
    _, _, kind, axes = file.read(4)
    shape = np.frombuffer(file.read(4 * axes), ">u4", axes).tolist()
    check_size(math.prod(shape), path)
    return np.frombuffer(file.read(), IDX_TYPES[kind]).reshape(shape)


def _read_npy(file: IO[bytes], path: Path) -> Array | None:
    npy = np.lib.format
    version_1 = npy.read_magic(file) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if version_1 else npy.read_array_header_2_0)(file)
    check_size(math.prod(shape), path)
    file.seek(0)
    return None if dtype.hasobject else npy.read_array(file, allow_pickle=False)


def _arrays(variables: dict[str, Any], prefix: str = "") -> dict[str, Array]:
    """Dense arrays without axes of length one. A struct's fields are named struct.field."""
    arrays: dict[str, Array] = {}
    for name, value in sorted(variables.items()):
        if issparse(value):
            check_size(math.prod(value.shape), prefix + name)
            value = value.toarray()
        elif isinstance(value, list) or getattr(value, "dtype", None) == "O":
            value = _from_cells(value)
        if name.startswith("_") or value is None:
            continue
        if isinstance(value, dict | mat_struct):
            arrays |= _arrays(value if isinstance(value, dict) else vars(value), f"{prefix}{name}.")
        elif (array := np.asarray(value)).size and array.dtype.kind in "buifSUO":
            arrays[prefix + name] = (
                array.astype(str) if array.dtype.kind == "S" else array
            ).squeeze()
    return arrays


def _from_cells(cells: Any) -> Any:
    """A struct array as a struct of cell arrays; and cells of numbers or words as a plain array.

    Cells of matrices become an array of objects, one image each.
    """
    items = list(cells.flat) if isinstance(cells, np.ndarray) else cells
    if items and all(isinstance(item, mat_struct) for item in items):
        return {field: [getattr(item, field) for item in items] for field in items[0]._fieldnames}
    if not items or any(np.asarray(item).dtype.kind not in "buifU" for item in items):
        return None
    if all(np.ndim(item) == 2 for item in items):
        images = np.fromiter(items, object)
        return images.reshape(len(cells), -1) if len(items) % len(cells) == 0 else images
    return np.array(items) if len({np.shape(item) for item in items}) == 1 else None
