"""The one reader of images, for every script."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lab_common.arrays import Array
from lab_common.errors import InputError
from lab_common.reading.csv_table import CSV_SUFFIXES, read_csv, read_csv_labels
from lab_common.reading.formats import check_size, read_arrays
from lab_common.reading.layout import Shape, as_stack, parse_shape, size_text
from lab_common.reading.scaling import Scaling, choose_scaling
from lab_common.reading.variables import as_labels, find_images, find_labels
from lab_common.running.blocks import map_blocks, row_blocks
from lab_common.running.settings import DataSettings, HeldOutSettings


class PixelFormat(NamedTuple):
    """How stored images became pixels. model.mat records it, so that new data can match."""

    shape: Shape | None  # None for pictures of mixed sizes
    scaling: Scaling
    transposed: bool = False
    thresholded: bool = False

    def variables(self) -> dict[str, Any]:
        return {
            "image_shape": np.array(self.shape or (0, 0), dtype=np.float64),
            "transposed": self.transposed,
            "thresholded": self.thresholded,
            "pixel_offset": self.scaling.offset,
            "pixel_divisor": self.scaling.divisor,
            "rescaled": self.scaling.rescaled,
        }

    @classmethod
    def from_variables(cls, model: dict[str, Array]) -> "PixelFormat":
        """Whatever a model file says; one from elsewhere may say nothing."""
        sides = [int(side) for side in np.ravel(model.get("image_shape", []))]
        offset, divisor = model.get("pixel_offset", 0), model.get("pixel_divisor", 1)
        return cls(
            (sides[0], sides[1]) if len(sides) == 2 and min(sides) > 0 else None,
            Scaling(float(offset), float(divisor), bool(model.get("rescaled", False))),
            bool(model.get("transposed", False)),
            bool(model.get("thresholded", False)),
        )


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

        map_blocks(fill, row_blocks(len(stack), 256))
        return (np.rint(pixels, out=pixels) if thresholded else pixels).reshape(len(stack), -1)


def bundled(name: str, package_file: str) -> Path:
    """A file of data/, which lies beside a lab's package, or in lab_common once installed."""
    root = Path(package_file).resolve().parents[1]
    installed = root / "lab_common" / "data"
    return (installed if installed.is_dir() else root / "data") / name


def load_images(
    settings: DataSettings,
    default: Path,
    *,
    any_range: bool = False,
    like: PixelFormat | None = None,
) -> Images:
    """Read settings.data, or else the file `default`. docs/data.md gives the rules.

    `any_range` accepts values outside [0, 1]. `like` settles what the file leaves open.
    """
    path = default if settings.data is None else Path(settings.data).expanduser()
    shape = None if settings.shape is None else parse_shape(settings.shape)
    try:
        name, stored, labels_name, labels = _read(path, settings, shape)
        count = None if labels is None else len(labels)
        if isinstance(stored, list):
            stacks = _picture_stacks(stored, shape, count, settings.transpose)
        else:
            check_size(stored.size, path)
            stacks = [as_stack(stored, shape, count, settings.transpose, like and like.shape)]
        scaling = choose_scaling(stacks, settings.rescale, any_range, like and like.scaling)
    except InputError as error:
        raise InputError(str(error) if str(path) in str(error) else f"{path}: {error}") from None

    shape = (stacks[0].shape[1], stacks[0].shape[2]) if len(stacks) == 1 else None
    description = (
        f"{settings.data or default.name}: {name}, {sum(map(len, stacks)):,} images of "
        f"{size_text(shape) if shape else 'mixed sizes'}, {scaling}, "
    ) + ("no labels" if labels is None else f"{len(np.unique(labels))} classes from {labels_name}")
    if settings.transpose:
        description += ", transposed"
    elif settings.data and not isinstance(stored, list) and stored.ndim < 3:
        description += " (if the figures show them sideways or scrambled, add --transpose)"
    return Images(stacks, labels, PixelFormat(shape, scaling, settings.transpose), description)


def load_test_images(
    settings: HeldOutSettings, default: Path, training: Images, any_range: bool = False
) -> Images:
    """Read settings.test_data, or else `default`, as the training images were read."""
    labels = settings.test_labels
    if labels is None and settings.labels in ("first", "last", "none"):
        labels = settings.labels
    source = replace(
        settings, data=settings.test_data, variable=settings.test_variable, labels=labels
    )
    try:
        test = load_images(source, default, any_range=any_range, like=training.pixel_format)
    except InputError as error:
        raise InputError(re.sub(r"--(variable|labels)\b", r"--test-\1", str(error))) from None
    if test.shape != training.shape:
        raise InputError(
            f"the test images are {size_text(test.shape)}, not {size_text(training.shape)}"
        )
    return test


def _read(
    path: Path, settings: DataSettings, shape: Shape | None
) -> tuple[str, Array | list[Array], str | None, Array | None]:
    """The images' name and stored values, then the labels' name and values."""
    wanted = settings.labels
    label_file = (
        Path(wanted).expanduser() if wanted and Path(wanted).expanduser().is_file() else None
    )
    inside = "none" if label_file else wanted
    stored: Array | list[Array]
    labels_name: str | None
    if path.is_dir():
        from lab_common.reading.pictures import read_pictures

        if inside not in (None, "none"):
            raise InputError(f"--labels {wanted} does not exist")
        name, labels_name, (stored, labels) = "pictures", "subfolders", read_pictures(path)
    elif path.suffix.lower() in CSV_SUFFIXES:
        name, labels_name = "table", "its label column"
        stored, labels = read_csv(path, inside, shape and shape[0] * shape[1])
    else:
        arrays = read_arrays(path)
        name = find_images(arrays, settings.variable)
        labels_name = None if inside == "none" else find_labels(arrays, name, inside)
        stored, labels = arrays[name], arrays[labels_name] if labels_name else None

    if label_file:
        labels_name, labels = wanted, _read_label_file(label_file)
    if labels is None or wanted == "none":
        return name, stored, None, None
    if (classes := as_labels(np.atleast_1d(labels))) is None:
        raise InputError(
            f"the labels in {labels_name} are neither a vector of whole numbers nor one-hot: "
            "name others with --labels, or add --labels none"
        )
    return name, stored, labels_name, classes


def _read_label_file(path: Path) -> Array:
    if path.suffix.lower() in CSV_SUFFIXES:
        return read_csv_labels(path)
    arrays = read_arrays(path)
    found = [name for name, array in arrays.items() if as_labels(array) is not None]
    if "targets" not in found and len(found) != 1:
        raise InputError(f"--labels {path} must hold one array of labels, not {len(found)}")
    return arrays["targets" if "targets" in found else found[0]]


def _picture_stacks(
    pictures: list[Array], shape: Shape | None, count: int | None, transpose: bool
) -> list[Array]:
    if count not in (None, len(pictures)):
        raise InputError(f"there are {count} labels for {len(pictures)} pictures")
    pictures = [picture.T if transpose else picture for picture in pictures]
    sizes = {picture.shape for picture in pictures}
    if shape and sizes != {shape}:
        raise InputError(f"not every picture is {size_text(shape)}, and --shape does not resize")
    return [np.stack(pictures)] if len(sizes) == 1 else [picture[None] for picture in pictures]
