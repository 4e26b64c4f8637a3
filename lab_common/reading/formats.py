"""From a file to its named arrays. Its content decides how it is read, not its name."""

import gzip
import math
import re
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
from lab_common.reading.layout import size_text
from lab_common.reading.tables import Table, read_table

MAX_VALUES = 2_000_000_000  # In one array: 8 GB as float32, or 2.5 million MNIST images.
IDX_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}
REFUSED = {  # By how they start.
    rb"# Created by Octave|# name:|Octave-1-": (
        "in Octave's own format: load it in Octave, and write it again with save -v7 new.mat"
    ),
    rb"\x80[\2-\5]|\([dl]p\d|cnumpy": "a pickle, which can run code: save it with numpy.savez",
    rb"RIFF....WAVE": "a WAV recording: save its samples with numpy.save",
    rb"\x89PNG|\xff\xd8\xff|GIF8|II\*\0|MM\0\*": "one picture: name a folder that holds it",
    rb"[-+.,\d]+( +\d+:[-+.\de]+)+ *[\r\n]": "LIBSVM text: save it as a table with every column",
    rb"([01]{4,}\s*[\r\n]){2}": "rows of bits with no separator: put commas between them",
}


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


def read_arrays(path: Path) -> dict[str, Array]:
    content = read_file(path, has_header=False)
    return {"table": content.values} if isinstance(content, Table) else content


def read_file(
    path: Path, has_header: bool | None = None, count: int | None = None
) -> dict[str, Array] | Table:
    """Every array of numbers or words in a file, or else what read_table finds. Never unpickles."""
    is_mat = path.suffix.lower() == ".mat"  # Version 4 has no signature.
    with reading(path, "a MATLAB file" if is_mat else "a file of data"), path.open("rb") as raw:
        file: Any = gzip.open(raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw  # noqa: SIM115
        start = file.read(100_000)
        file.seek(0)
        for signature, what in REFUSED.items():
            if re.match(signature, start, re.DOTALL):
                raise InputError(f"{path} is {what}")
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
        if start.startswith(b"\x89HDF"):
            return _read_hdf5(file, path)
        if is_mat or start.startswith(b"MATLAB"):
            return _arrays(_read_mat(file, path))
        return read_table(file, has_header, count)


def named(arrays: dict[str, Array], name: str) -> str | None:
    """`name` itself, or the only struct field of that name."""
    matches = [name] if name in arrays else [n for n in arrays if n.endswith(f".{name}")]
    return matches[0] if len(matches) == 1 else None


def listed(arrays: dict[str, Array]) -> str:
    return ", ".join(f"{name} ({size_text(a.shape)})" for name, a in arrays.items()) or "none"


def _read_hdf5(file: IO[bytes], path: Path) -> dict[str, Array]:
    if not find_spec("h5py"):
        raise InputError(f"{path} is an HDF5 file: pip install h5py to read it")
    import h5py

    found = {}

    def collect(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and item.size:
            check_size(item.size, path)
            is_text = h5py.check_string_dtype(item.dtype)
            found[name.replace("/", ".")] = np.array(item.asstr()[()], str) if is_text else item[()]

    with h5py.File(file) as root:
        root.visititems(collect)
    return _arrays(found)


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
