"""The one reader of images, for every script. docs/data.md gives its rules."""

import math
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lab_common.arrays import Array
from lab_common.blocks import map_blocks, row_blocks
from lab_common.errors import InputError
from lab_common.reading.formats import check_size, read_arrays
from lab_common.reading.layout import Shape, as_stack, parse_shape, size_text
from lab_common.reading.pixel_format import PixelFormat
from lab_common.reading.scaling import choose_scaling, match_scaling
from lab_common.reading.variables import (
    LABEL_LIKE,
    as_labels,
    find_images,
    find_labels,
    split_off_labels,
)
from lab_common.settings import DataSettings, HeldOutSettings


@dataclass(frozen=True)
class Images:
    """Images as stored, which is often a quarter of their size as float32."""

    stacks: list[Array]  # Each (images, height, width); more than one only for mixed sizes.
    labels: Array | None
    pixel_format: PixelFormat
    description: str

    @property
    def shape(self) -> Shape:
        if self.pixel_format.shape is None:
            sizes = sorted({size_text(stack.shape[1:]) for stack in self.stacks})
            raise InputError(f"the pictures must all be one size, not {sizes[0]} and {sizes[1]}")
        return self.pixel_format.shape

    def rows(self, thresholded: bool = False) -> Array:
        """The scaled pixels, (images, height * width) float32, each image row by row."""
        stack = self.stacks[0]
        pixels = np.empty((len(stack), *self.shape), np.float32)

        def fill(block: slice) -> None:
            pixels[block] = self.pixel_format.scaling.apply(stack[block])

        map_blocks(fill, row_blocks(len(stack), stack[0].size))
        return (np.rint(pixels, out=pixels) if thresholded else pixels).reshape(len(stack), -1)


class _Stored(NamedTuple):
    name: str
    images: Array | list[Array]  # A list holds one image in each item.
    labels_name: str | None
    labels: Array | None
    white: float | None = None


def bundled(name: str) -> Path:
    """A file of data/, which pip installs as lab_data/."""
    root = Path(__file__).resolve().parents[2]
    return (root / "lab_data" if (root / "lab_data").is_dir() else root / "data") / name


def load_images(
    settings: DataSettings,
    default: Path,
    *,
    any_range: bool = False,
    like: PixelFormat | None = None,
) -> Images:
    """Read settings.data, or else the file `default`, in the format `like` if there is one.

    `any_range` accepts values outside [0, 1].
    """
    path = default if settings.data is None else Path(settings.data).expanduser()
    shape = None if settings.shape is None else parse_shape(settings.shape)
    likely = like.shape if like else None
    transposed = (
        bool(like and like.transposed) if settings.transpose is None else settings.transpose
    )
    try:
        stored = _read(path, settings.variable, settings.labels, shape or likely)
        count = None if stored.labels is None else len(stored.labels)
        if isinstance(stored.images, list):  # A picture file says which way up it is.
            stacks = _stacked(stored.images, shape, count, transposed and not path.is_dir())
        else:
            check_size(stored.images.size, path)
            stacks = [as_stack(stored.images, shape, count, transposed, likely)]
        if like and (like.scaling.rescaled or not settings.rescale):
            scaling = match_scaling(stacks, stored.white, like.scaling, any_range)
        else:
            scaling = choose_scaling(stacks, stored.white, settings.rescale, any_range)
    except InputError as error:
        raise InputError(str(error) if str(path) in str(error) else f"{path}: {error}") from None

    shape = (stacks[0].shape[1], stacks[0].shape[2]) if len(stacks) == 1 else None
    kind = f"images of {size_text(shape) if shape else 'mixed sizes'}"
    if shape and shape[0] == 1:
        kind = f"vectors of {shape[1]:,}"
    elif transposed and not path.is_dir():
        kind += ", transposed"
    elif settings.data and not like and not path.is_dir():
        kind += " (if the figures show them sideways, add --transpose)"
    classes = "no labels"
    if stored.labels is not None:
        classes = f"{len(np.unique(stored.labels))} classes from {stored.labels_name}"
    source, total = settings.data or default.name, sum(map(len, stacks))
    description = f"{source}: {stored.name}, {total:,} {kind}, {scaling}, {classes}"
    return Images(stacks, stored.labels, PixelFormat(shape, scaling, transposed), description)


def load_held_out(
    settings: HeldOutSettings, role: str, default: Path, training: Images, any_range: bool = False
) -> Images | None:
    """The images that the flags --ROLE-data, -variable and -labels name, prepared like `training`.

    A variable with no file is one of the training file's.
    """
    data, variable, labels = (vars(settings)[f"{role}_{n}"] for n in ("data", "variable", "labels"))
    if data is None and variable is None:
        if labels is not None:
            raise InputError(f"--{role}-labels needs --{role}-data or --{role}-variable")
        return None
    if labels is None and settings.labels in ("first", "last", "none"):
        labels = settings.labels
    source = replace(settings, data=data or settings.data, variable=variable, labels=labels)
    try:
        images = load_images(source, default, any_range=any_range, like=training.pixel_format)
    except InputError as error:
        raise InputError(re.sub(r"--(variable|labels)\b", rf"--{role}-\1", str(error))) from None
    if images.shape != training.shape:
        raise InputError(
            f"the {role} images are {size_text(images.shape)}, not {size_text(training.shape)}"
        )
    return images


def _read(path: Path, variable: str | None, wanted: str | None, shape: Shape | None) -> _Stored:
    """`wanted` is what --labels says."""
    if wanted and (file := Path(wanted).expanduser()).is_file():
        stored = _read(path, variable, "none", shape)
        return stored._replace(labels_name=wanted, labels=_read_label_file(file))
    if path.is_dir():
        from lab_common.reading.pictures import read_pictures

        if variable is not None:
            raise InputError("a folder of pictures has no variables: leave out --variable")
        if wanted not in (None, "none"):
            raise InputError(f"--labels {wanted} does not exist")
        pictures, folders, white = read_pictures(path)
        return _Stored("pictures", pictures, "subfolders", None if wanted else folders, white)

    arrays = read_arrays(path, wanted)
    images = arrays[name := find_images(arrays, variable)]
    in_rows = wanted in ("first", "last") and wanted not in arrays
    labels_name = None if in_rows or wanted == "none" else find_labels(arrays, name, wanted)
    labels = None if labels_name is None else arrays[labels_name]
    if labels is None and wanted != "none" and images.ndim == 2 and images.dtype != object:
        images, labels = split_off_labels(images, wanted, shape and math.prod(shape))
        labels_name = f"the {wanted or 'last'} columns"
    if labels is not None and (labels := as_labels(np.atleast_1d(labels))) is None:
        raise InputError(
            f"the labels in {labels_name} are not all words, whole numbers or one-hot: "
            "name others with --labels, or add --labels none"
        )
    if images.dtype != object:
        return _Stored(name, images, labels_name, labels)
    if labels is not None and len(labels) in images.shape:  # Or one to a row or column of cells.
        by_row = images.shape[:-1] == labels.shape
        labels = np.broadcast_to(labels[:, None] if by_row else labels, images.shape).ravel()
    return _Stored(name, list(images.flat), labels_name, labels)


def _read_label_file(path: Path) -> Array:
    found = {name: as_labels(array.squeeze()) for name, array in read_arrays(path).items()}
    vectors = {name: vector for name, vector in found.items() if vector is not None}
    if len(vectors) > 1:
        vectors = {name: vector for name, vector in vectors.items() if LABEL_LIKE.search(name)}
    if len(vectors) != 1:
        raise InputError(f"--labels {path} must hold one array of labels")
    return next(iter(vectors.values()))


def _stacked(
    images: list[Array], shape: Shape | None, count: int | None, transpose: bool
) -> list[Array]:
    if count not in (None, len(images)):
        raise InputError(f"there are {count} labels for {len(images)} images")
    images = [image.T if transpose else image for image in images]
    sizes = {image.shape for image in images}
    if shape and sizes != {shape}:
        raise InputError(f"not every image is {size_text(shape)}, and --shape does not resize")
    return [np.stack(images)] if len(sizes) == 1 else [image[None] for image in images]
