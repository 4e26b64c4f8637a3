"""From a folder, a table or named arrays to samples and their labels, with values as stored."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lab_common.arrays import Array, real_names
from lab_common.errors import InputError
from lab_common.reading.columns import Columns
from lab_common.reading.formats import check_size, listed, named, read_file
from lab_common.reading.labels import LABEL_LIKE, as_labels, find_labels, labels_in, read_label_file
from lab_common.reading.layout import Shape, as_stack, parse_shape, samples_first
from lab_common.reading.pixel_format import PixelFormat
from lab_common.reading.tables import Table
from lab_common.settings import DataSettings


class Samples(NamedTuple):
    name: str
    stacks: list[Array]  # Each (images, height, width); more than one only for mixed sizes.
    labels: Array | None = None
    labels_name: str | None = None
    white: float | None = None  # If the file states it.
    columns: tuple[str, ...] | None = None
    keys: Sequence[list[str]] = ()  # Ways to name the samples, for a file of labels.
    notes: str = ""  # What was left out.


class _Request(NamedTuple):
    flags: DataSettings
    like: PixelFormat | None
    shape: Shape | None  # As stored.
    matlab: bool
    label_count: int | None = None


def is_transposed(flags: DataSettings, like: PixelFormat | None) -> bool:
    return bool(like and like.transposed) if flags.transpose is None else flags.transpose


def read_samples(path: Path, flags: DataSettings, like: PixelFormat | None) -> Samples:
    label_file = Path(flags.labels or "").expanduser()
    own = replace(flags, labels="none") if label_file.is_file() else flags
    turned = is_transposed(flags, like) and not path.is_dir()  # A picture says which way is up.
    shape = parse_shape(flags.shape) if flags.shape else like.shape if like else None
    request = _Request(own, like, shape[::-1] if shape and turned else shape, path.suffix == ".mat")
    if path.is_dir():
        samples = _from_folder(path, request)
    else:
        content = read_file(path, flags.header)
        try:
            samples = _from_file(content, request)
        except InputError:
            if flags.shape or not shape:
                raise
            samples = _from_file(content, request._replace(shape=None))  # Not the model's size.

    count = sum(map(len, samples.stacks))
    if label_file.is_file():
        labels = read_label_file(label_file, list(samples.keys), count)
        samples = samples._replace(labels=labels, labels_name=flags.labels)
    if samples.labels is not None and len(samples.labels) != count:
        raise InputError(f"there are {len(samples.labels)} labels for {count} images")
    if turned and samples.stacks[0].shape[1] == 1 and not shape:
        raise InputError("--transpose needs images, but these are vectors: add --shape")
    return samples._replace(stacks=[s.transpose(0, 2, 1) if turned else s for s in samples.stacks])


def _from_folder(folder: Path, request: _Request) -> Samples:
    from lab_common.reading.pictures import read_pictures  # Only now: Pillow is slow to import.

    flags = request.flags
    unused = ["variable", "transpose"] + ([] if request.like else ["ignore", "keep", "header"])
    _refuse(flags, unused, "a folder of pictures")
    if flags.labels not in (None, "none"):
        raise InputError(f"--labels {flags.labels} does not exist")
    pictures, paths, white = read_pictures(folder)
    classes = np.array([path.parent.as_posix() for path in paths])
    labels = classes if len(set(classes)) > 1 and not flags.labels else None
    keys = [[p.as_posix() for p in paths], [p.name for p in paths], [p.stem for p in paths]]
    return Samples("pictures", _stacked(pictures, request), labels, "subfolders", white, keys=keys)


def _from_file(content: Table | dict[str, Array], request: _Request) -> Samples:
    if isinstance(content, Table):
        _refuse(request.flags, ["variable"], "a table")
        return _from_table("table", content, request)
    _refuse(request.flags, [] if request.like else ["header"], "arrays")
    return _from_arrays(content, request)


def _from_arrays(arrays: dict[str, Array], request: _Request) -> Samples:
    variable, wanted = request.flags.variable, request.flags.labels
    variable = variable and variable.strip("/").replace("/", ".")  # As HDF5 names its groups.
    if variable and "*" in variable:
        return _from_classes(arrays, variable, request)
    images = arrays[name := _find_images(arrays, variable)]
    check_size(images.size, name)
    labels, source = None, find_labels(arrays, name) if wanted is None else wanted.replace("/", ".")
    if source in arrays:
        labels = _checked(as_labels(np.atleast_1d(arrays[source])), source)
        request = request._replace(
            flags=replace(request.flags, labels="none"), label_count=len(labels)
        )
    elif wanted not in (None, "none") and not re.fullmatch(r"first|last|\d+", str(wanted)):
        raise InputError(f"--labels {wanted} is neither a file nor one of {listed(arrays)}")

    if images.dtype != object:
        samples = _from_table(name, Table(images, {}), request)
    else:
        _refuse(request.flags, ["ignore", "keep"], "cells of images")
        samples = Samples(name, _stacked(list(images.flat), request))
        if labels is not None and len(labels) in images.shape:  # One to a row or column of cells.
            by_row = images.shape[:-1] == labels.shape
            labels = np.broadcast_to(labels[:, None] if by_row else labels, images.shape).ravel()
    return samples if labels is None else samples._replace(labels=labels, labels_name=source)


def _from_classes(arrays: dict[str, Array], pattern: str, request: _Request) -> Samples:
    """Every array whose name fits the pattern is a class, named by what the * stands for."""
    matches = (re.fullmatch(re.escape(pattern).replace(r"\*", "(.*)"), name) for name in arrays)
    if not (classes := {match[0]: "".join(match.groups()) for match in matches if match}):
        raise InputError(f"no variable fits {pattern}: there are {listed(arrays)}")
    if request.flags.labels not in (None, "none"):
        raise InputError(f"each variable that fits {pattern} is a class: leave out --labels")
    names = sorted(classes, key=lambda name: (len(name), name))
    stacks = []
    for name in names:  # The first settles the shape of the others.
        flags = replace(request.flags, variable=name, labels="none")
        stacks += (part := _from_arrays({name: arrays[name]}, request._replace(flags=flags))).stacks
        request = request._replace(shape=stacks[0].shape[1:])
    check_size(sum(stack.size for stack in stacks), pattern)
    labels = np.repeat([classes[name] for name in names], [len(stack) for stack in stacks])
    labels = labels.astype(np.int64) if np.char.isdecimal(labels).all() else labels
    samples = Samples(", ".join(names), [np.concatenate(stacks)], notes=part.notes)
    return samples if request.flags.labels else samples._replace(labels=labels, labels_name="names")


def _from_table(name: str, table: Table, request: _Request) -> Samples:
    """A text table or an array. Only bare numbers may have their samples along another axis."""
    flags, like, shape = request.flags, request.like, request.shape
    names_a_column = flags.labels not in (None, "none") or flags.ignore or flags.keep
    if not (table.header or table.words or (names_a_column and table.values.ndim == 2)):
        samples = samples_first(table.values, shape, request.label_count, request.matlab)
        if samples.ndim == 3:
            if names_a_column and not like:
                raise InputError(f"{name} is a stack of images, so no flag can name its columns")
            return Samples(name, [as_stack(samples, shape)])
        if samples is not table.values:
            table = Table(samples, {})

    columns = Columns(table, flags, shape, like.columns if like else None)
    if not like:
        columns.refuse_a_wide_column(flags.rescale)
    source = columns.listed(columns.label)
    labels = _checked(labels_in(table, columns.label), source) if columns.label else None
    names = real_names(columns.names[i] for i in columns.data) if table.header else None
    notes = [f"; left out {columns.listed(c)} ({why})" for why, c in columns.left_out.items()]
    if table.lines and table.lines[0] > 1:
        notes.append(f"; the samples start at line {table.lines[0]}")
    indices = [labels_in(table, [i]) for i in chain(*columns.left_out.values())]
    keys = [index.astype(str).tolist() for index in indices if index is not None]
    stack = as_stack(columns.rows(), shape)
    return Samples(name, [stack], labels, source, None, names, keys, "".join(notes))


def _find_images(arrays: dict[str, Array], variable: str | None) -> str:
    numeric = {name: a for name, a in arrays.items() if a.dtype.kind != "U" and a.ndim}
    if variable is not None and variable not in numeric:
        raise InputError(f"there is no numeric variable {variable}, only {listed(numeric)}")
    if name := variable or named(numeric, "data"):
        return name
    wide = {n: a for n, a in numeric.items() if a.ndim > 1 or a.dtype == object}
    candidates = {n: a for n, a in wide.items() if as_labels(a) is None}
    candidates = candidates or {n: a for n, a in numeric.items() if not LABEL_LIKE.search(n)}
    if not candidates:
        raise InputError(f"it has no array or rows that can be images, only {listed(arrays)}")
    if len(candidates) > 1:
        raise InputError(
            f"choose the images with --variable: {listed(candidates)}; a * stands for each class"
        )
    return next(iter(candidates))


def _stacked(images: list[Array], request: _Request) -> list[Array]:
    sizes = {image.shape for image in images}
    if request.flags.shape and sizes != {request.shape}:
        raise InputError(f"not every image is {request.flags.shape}, and --shape does not resize")
    return [np.stack(images)] if len(sizes) == 1 else [image[None] for image in images]


def _checked(labels: Array | None, source: str) -> Array:
    if labels is None:
        raise InputError(
            f"the labels in {source} are not all words, whole numbers or one-hot: "
            "name others with --labels, or add --labels none"
        )
    return labels


def _refuse(flags: DataSettings, unused: list[str], kind: str) -> None:
    for name in unused:
        if getattr(flags, name):
            raise InputError(f"--{name} does not apply to {kind}: leave it out")
