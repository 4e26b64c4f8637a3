"""A folder of pictures as grey arrays. Pillow comes with matplotlib."""

import re
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, ImageSequence

from lab_common.arrays import Array
from lab_common.errors import InputError
from lab_common.reading.formats import check_size, reading

SUFFIXES = {f".{kind}" for kind in re.split(" ", "bmp gif jpeg jpg pbm pgm png ppm tif tiff webp")}


def read_pictures(folder: Path) -> tuple[list[Array], Array | None]:
    """Every picture (height, width) in name order, and labels if they sit in several subfolders."""
    names = [
        name
        for name in (path.relative_to(folder) for path in folder.rglob("*"))
        if name.suffix.lower() in SUFFIXES and not any(p.startswith(".") for p in name.parts)
    ]
    if not names:
        raise InputError(f"{folder} holds no pictures ({', '.join(sorted(SUFFIXES))})")
    pictures: list[Array] = []
    classes: list[str] = []
    values = 0
    for name in sorted(names, key=_as_people_count):
        with reading(folder / name, "a picture"), Image.open(folder / name) as file:
            for page in ImageSequence.Iterator(file) if file.format == "TIFF" else [file]:
                values += page.width * page.height
                check_size(values, folder)
                pictures.append(_grey(page))
                classes.append(name.parent.as_posix())
    if len({picture.dtype.itemsize for picture in pictures}) > 1:
        raise InputError(f"{folder} mixes pictures of different bit depths: save them all alike")
    return pictures, np.array(classes) if len(set(classes)) > 1 else None


def _as_people_count(name: Path) -> list[str]:
    """A sort key that puts 2.png before 10.png."""
    return [part.zfill(30) if part.isdigit() else part for part in re.split(r"(\d+)", str(name))]


def _grey(picture: Image.Image) -> Array:
    """Upright, on white where transparent. Deep greys stay as they are: Pillow would clip them."""
    picture = ImageOps.exif_transpose(picture)
    if picture.mode.startswith(("I", "F")):
        return np.asarray(picture)
    if "A" in picture.mode or "transparency" in picture.info:
        white = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(white, picture.convert("RGBA"))
    return np.asarray(picture.convert("L"))
