"""The one reader of images, for every script. docs/data.md gives its rules."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from lab_common.arrays import Array
from lab_common.blocks import map_blocks, row_blocks
from lab_common.errors import InputError
from lab_common.reading.layout import Shape, size_text
from lab_common.reading.pixel_format import PixelFormat
from lab_common.reading.samples import is_transposed, read_samples
from lab_common.reading.scaling import choose_scaling, match_scaling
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
    try:
        stored = read_samples(path, settings, like)
        stacks = stored.stacks
        if like and (like.scaling.rescaled or not settings.rescale):
            scaling = match_scaling(stacks, stored.white, like.scaling, any_range)
        else:
            scaling = choose_scaling(stacks, stored.white, settings.rescale, any_range)
    except InputError as error:
        raise InputError(str(error) if str(path) in str(error) else f"{path}: {error}") from None

    transposed = is_transposed(settings, like)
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
    description = f"{source}: {stored.name}, {total:,} {kind}, {scaling}, {classes}{stored.notes}"
    columns = like.columns if like and like.columns else stored.columns
    pixel_format = PixelFormat(shape, scaling, transposed, columns=columns)
    return Images(stacks, stored.labels, pixel_format, description)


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
    source = replace(
        settings, data=data or settings.data, variable=variable, labels=labels, transpose=None
    )
    try:
        images = load_images(source, default, any_range=any_range, like=training.pixel_format)
    except InputError as error:
        raise InputError(re.sub(r"--(variable|labels)\b", rf"--{role}-\1", str(error))) from None
    if images.shape != training.shape:
        raise InputError(
            f"the {role} images are {size_text(images.shape)}, not {size_text(training.shape)}"
        )
    return images
