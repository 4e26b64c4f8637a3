"""From a file to its named numeric arrays. Nothing here knows which of them are images."""

import gzip
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import matfile_version
from scipy.sparse import issparse

from lab_common.arrays import Array
from lab_common.errors import InputError

MAX_VALUES = 2_000_000_000  # In one array: 8 GB as float32, or 2.5 million MNIST images.
FORMATS = ".mat, .npy, .npz, .csv, IDX or a folder of pictures"
IDX_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Turn whatever a library raises on a bad file into one line that names the file."""
    try:
        if path.stat().st_size == 0 and path.is_file():
            raise InputError(f"{path} is empty")
        yield
    except InputError:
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


def read_arrays(path: Path) -> dict[str, Array]:
    """Every numeric array in a file, without axes of length one. Never unpickles."""
    kind, read = {
        ".mat": ("a MATLAB file", read_mat),
        ".npy": ("a NumPy file of numbers", _read_npy),
        ".npz": ("a NumPy archive of numbers", _read_npz),
    }.get(path.suffix.lower(), ("an IDX file", lambda idx: _numeric({"array": read_idx(idx)})))
    with reading(path, kind):
        return read(path)


def read_mat(path: Path) -> dict[str, Array]:
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # About strings and objects, which are dropped anyway.
        if file.read(32).startswith((b"# Created by Octave", b"# name:", b"Octave-1-")):
            raise InputError(
                f"{path} is in Octave's own format: load it in Octave and write it again "
                "with save -v7 new.mat"
            )
        if matfile_version(file)[0] < 2:
            return _numeric(loadmat(file, simplify_cells=True))
        if not find_spec("pymatreader"):
            raise InputError(f"{path} is a MATLAB v7.3 file: pip install pymatreader to read it")
        import pymatreader

        return _numeric(pymatreader.read_mat(path))


def read_idx(path: Path) -> Array:
    """IDX: two zero bytes, a type code, the number of axes, their lengths, then the values."""
    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        magic = file.read(4)
        if len(magic) < 4 or magic[:2] != b"\0\0" or magic[2] not in IDX_TYPES:
            hint = "unzip it first" if magic.startswith(b"PK") else f"use {FORMATS}"
            raise InputError(f"{path} is not in a format that the labs read: {hint}")
        shape = np.frombuffer(file.read(4 * magic[3]), ">u4", magic[3]).tolist()
        check_size(math.prod(shape), path)
        return np.frombuffer(file.read(), IDX_TYPES[magic[2]]).reshape(shape)


def _read_npy(path: Path) -> dict[str, Array]:
    with path.open("rb") as file:
        return _numeric({"array": np.lib.format.read_array(file, allow_pickle=False)})


def _read_npz(path: Path) -> dict[str, Array]:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        return _numeric(dict(archive))


def _numeric(variables: dict[str, Any], prefix: str = "") -> dict[str, Array]:
    """Keep real numbers, make sparse arrays dense, and name a struct's fields struct.field."""
    arrays = {}
    for name, value in sorted(variables.items()):
        if name.startswith("__"):
            continue
        if isinstance(value, dict):
            arrays.update(_numeric(value, f"{prefix}{name}."))
        elif issparse(value):
            check_size(math.prod(value.shape), prefix + name)
            arrays.update(_numeric({name: value.toarray()}, prefix))
        elif not isinstance(value, list):
            array = np.asarray(value)
            if array.dtype.kind in "buif" and array.size:
                arrays[prefix + name] = array.squeeze()
    return arrays
