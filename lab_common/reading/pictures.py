"""A folder of pictures as grey arrays. Pillow comes with matplotlib."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, ImageSequence, ImageStat

from lab_common.arrays import Array
from lab_common.errors import InputError
from lab_common.reading.formats import check_size, reading

SUFFIXES = re.compile(r"\.(bmp|gif|jpe?g|p[bgp]m|png|tiff?|webp)", re.IGNORECASE)
FORMATS = ("BMP", "GIF", "JPEG", "PNG", "PPM", "TIFF", "WEBP")


def read_pictures(folder: Path) -> tuple[list[Array], list[Path], float | None]:
    """Every picture in name order, the path of each within the folder, and the value of white."""
    if not (paths := sorted(_walk(folder, ()), key=_as_people_count)):
        raise InputError(f"{folder} holds no pictures (PNG, JPEG, TIFF, BMP, GIF, WebP or PNM)")
    pictures, names, values = [], [], 0
    for path in paths:
        # Given a path, Pillow maps an uncompressed TIFF into memory and then turns it wrongly.
        with reading(path, "a picture"), path.open("rb") as file, Image.open(file) as picture:
            for page in ImageSequence.Iterator(picture) if picture.format == "TIFF" else [picture]:
                check_size(values := values + page.width * page.height, folder)
                pictures.append(_grey(page))
                names.append(path.relative_to(folder))

    depths = {picture.dtype.name for picture in pictures}
    if len(depths) > 1:
        if depths != {"uint8", "uint16"}:
            raise InputError(f"{folder} mixes pictures of different bit depths: save them alike")
        pictures = [p.astype(np.uint16) * 257 if p.itemsize == 1 else p for p in pictures]
    white = {"uint8": 255.0, "uint16": 65535.0}.get(pictures[0].dtype.name)
    are_masks = white and max(picture.max() for picture in pictures) == 1
    return pictures, names, 1.0 if are_masks else white


def _walk(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    """Links are followed, unless they lead back to a folder on the way here."""
    for path in folder.iterdir() if folder.resolve() not in above else ():
        if path.is_dir() and not path.name.startswith("."):
            yield from _walk(path, (*above, folder.resolve()))
        elif not path.name.startswith(".") and (SUFFIXES.fullmatch(path.suffix) or _opens(path)):
            yield path


def _opens(path: Path) -> bool:
    with suppress(OSError, ValueError):
        if path.is_file():
            Image.open(path, formats=FORMATS).close()
            return True
    return False


def _as_people_count(path: Path) -> list[str]:
    """A sort key that puts 2.png before 10.png."""
    return [part.zfill(30) if part.isdigit() else part for part in re.split(r"(\d+)", str(path))]


def _grey(picture: Image.Image) -> Array:
    """Upright, and where transparent on white, unless the ink is itself nearly white."""
    sixteen_bits = picture.mode == "I" and picture.format != "TIFF"  # Pillow widens these.
    picture = ImageOps.exif_transpose(picture)
    if picture.mode.startswith(("I", "F")):
        return np.asarray(picture, np.uint16 if sixteen_bits else None)
    if "A" in picture.mode or "transparency" in picture.info:
        ink, opacity = picture.convert("RGBA").convert("LA").split()
        light = opacity.getbbox() and ImageStat.Stat(ink, opacity).mean[0] > 191
        picture = Image.composite(ink, Image.new("L", ink.size, 0 if light else 255), opacity)
    return np.asarray(picture.convert("L"))
