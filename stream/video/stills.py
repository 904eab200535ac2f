"""Images, and folders of them."""

import os
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from ..errors import InputError
from .decoded import MAX_PIXELS, Decoded, check_size
from .pixels import Rgb
from .selection import Selection

FORMATS = ["JPEG", "PNG", "BMP", "TIFF", "WEBP", "AVIF", "PPM"]
SUFFIXES = {
    *(".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".tif", ".tiff", ".webp", ".avif", ".ppm", ".pgm"),
    *(".heic", ".heif"),  # refused by name, where they would be skipped or taken for a video
}


class Stills:
    def __init__(self, source: Path, paths: list[Path], selection: Selection, fps: float) -> None:
        self._paths, self._names, self._fps = paths, _mask_names(paths), fps
        self._numbers = selection.numbers(len(paths), fps)
        if not self._numbers and not selection.first:
            raise selection.nothing_in(source)
        for number in self._numbers[:1]:
            with open_image(paths[number]):  # a wrong file fails before any work starts
                pass
        self.count: int | None = len(self._numbers)

    def __iter__(self) -> Iterator[Decoded]:
        for number in self._numbers:
            duration = min(self._numbers.step, self._numbers.stop - number) / self._fps
            pixels = Rgb(read_image(self._paths[number]))
            yield Decoded(number, number / self._fps, duration, self._names[number], pixels)


def is_image(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def images_in(folder: Path) -> list[Path]:
    """The folder's own images in natural order (2 before 10), without hidden ones."""
    paths = [
        path
        for path in folder.iterdir()
        if is_image(path) and not path.name.startswith(".") and not path.is_dir()
    ]
    if not paths:
        raise InputError(f"{folder} holds no images")
    return sorted(paths, key=natural)


def read_image(path: Path) -> np.ndarray:
    """(H, W, 3) uint8 RGB, upright. Alpha is dropped."""
    with open_image(path) as image:
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith("I"):  # 16-bit grey, which Pillow would clip to white
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        return np.array(image if image.mode == "RGB" else image.convert("RGB"))


@contextmanager
def open_image(path: Path) -> Iterator[Image.Image]:
    """A checked image. Whatever goes wrong while it is open becomes an InputError."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=FORMATS) as image:
            check_size(path, *image.size)
            if image.mode == "F" or (image.mode == "I" and image.format != "PPM"):
                raise InputError(f"{path} holds signed or 32-bit values, not 8 or 16-bit ones")
            if getattr(image, "is_animated", False) and image.format != "MPO":  # a photo's extras
                raise InputError(f"{path} holds several images: save them as a video or a folder")
            yield image
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise InputError(f"{path} is too large: the limit is {MAX_PIXELS:,} pixels") from error
    except Image.UnidentifiedImageError as error:
        raise InputError(f"{path} is not a {', '.join(FORMATS[:-1])} or PPM image") from error
    except Exception as error:  # Pillow's parsers report damage with many types
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', 0) or error}") from error


def natural(path: Path) -> tuple[list[str | int], str]:
    parts = re.split(r"(\d+)", path.stem.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name


def _mask_names(paths: list[Path]) -> list[str]:
    """Each image's stem, or its whole name where stems clash, even on a disk that ignores case."""
    stems = Counter(path.stem.casefold() for path in paths)
    names, taken = [], set()
    for number, path in enumerate(paths):
        name = path.stem if stems[path.stem.casefold()] == 1 else path.name
        name = os.fsencode(name).decode(errors="replace")  # messages carry valid text only
        while name.casefold() in taken:
            name += f"~{number}"
        taken.add(name.casefold())
        names.append(name)
    return names
