"""A mask file's pixels before they have a meaning, held as runs since masks are mostly flat."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageOps

from ...stream.errors import InputError
from ...stream.video.stills import open_image
from ..labelclass import Colour

GREY, PALETTE, RGB = "grey", "palette", "RGB"
BLACK = (0, 0, 0)
MOST_COLOURS = 4096


class Value(NamedTuple):
    """One pixel value, in each way that it can be read."""

    number: int | None  # the grey level or palette index
    colour: Colour | None
    clear: bool = False

    @property
    def grey(self) -> int | None:
        if self.colour is None:
            return self.number
        return self.colour[0] if len(set(self.colour)) == 1 else None


class Runs:
    """An (H, W) array of integers as its distinct `keys`, and runs of them along the rows."""

    def __init__(self, pixels: np.ndarray) -> None:
        self.shape = pixels.shape
        fresh = np.ones(pixels.shape, bool)
        np.not_equal(pixels[:, 1:], pixels[:, :-1], out=fresh[:, 1:])
        self._starts = np.flatnonzero(fresh)
        self._lengths = np.diff(self._starts, append=pixels.size)
        self.keys, self._which = np.unique(pixels.ravel()[self._starts], return_inverse=True)

    def counts(self) -> np.ndarray:
        """Each key's pixels."""
        return np.bincount(self._which, self._lengths).astype(np.int64)

    def paint(self, table: np.ndarray) -> np.ndarray:
        """The (H, W) array in which each key is replaced by its entry in `table`."""
        return np.repeat(table[self._which], self._lengths).reshape(self.shape)

    def solid(self) -> np.ndarray:
        """Which keys fill a 3x3 square somewhere, as specks and blended edges do not."""
        places = self.paint(np.arange(len(self.keys), dtype=np.uint16))
        inside = cv2.morphologyEx(places, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) == 0
        return np.bincount(self._which, np.logical_or.reduceat(inside.ravel(), self._starts)) > 0

    def boxes(self) -> np.ndarray:
        """Each key's x1, y1, x2, y2."""
        rows, columns = np.divmod(self._starts, self.shape[1])
        first, last = (
            np.full((len(self.keys), 2), max(self.shape)),
            np.zeros((len(self.keys), 2), int),
        )
        np.minimum.at(first, self._which, np.c_[columns, rows])
        np.maximum.at(last, self._which, np.c_[columns + self._lengths, rows + 1])
        return np.c_[first, last]


class Mask(NamedTuple):
    kind: str
    runs: Runs
    values: list[Value]  # one for each of the runs' keys


def read_mask(path: Path) -> Mask:
    with open_image(path) as image:
        if image.format in ("JPEG", "MPO"):
            raise InputError(f"{path} is a JPEG, which garbles labels: export the masks as PNG")
        if image.mode.startswith("RGB") and ";16" in str(getattr(image, "tile", "")):
            raise InputError(f"{path} has 16-bit colours: save masks as grey or 8-bit colours")
        ImageOps.exif_transpose(image, in_place=True)
        kind = _kind(image)
        if kind == RGB:
            return Mask(kind, *_colours(image, path))
        runs = Runs(np.asarray(image.convert("L") if image.mode == "1" else image))
        if kind == GREY:
            eight_bit = not image.mode.startswith("I")
            values = [Value(v, (v, v, v) if eight_bit else None) for v in runs.keys.tolist()]
        else:
            image.apply_transparency()
            palette = bytes(image.getpalette("RGBA") or []).ljust(1024, b"\0")
            entries = np.frombuffer(palette, np.uint8).reshape(-1, 4)[runs.keys].tolist()
            pairs = zip(runs.keys.tolist(), entries, strict=True)
            values = [Value(i, (r, g, b) if a else BLACK, not a) for i, (r, g, b, a) in pairs]
        return Mask(kind, runs, values)


def kind_of(path: Path) -> str:
    """How a mask is stored, from its header alone."""
    with open_image(path) as image:
        return _kind(image)


def _kind(image: Image.Image) -> str:
    if image.mode == "P":
        return PALETTE
    return GREY if image.mode in ("1", "L") or image.mode.startswith("I") else RGB


def _colours(image: Image.Image, path: Path) -> tuple[Runs, list[Value]]:
    runs = Runs(np.asarray(image.convert("RGBA")).view(np.uint32)[..., 0])
    if len(runs.keys) > MOST_COLOURS:
        raise InputError(f"{path} has {len(runs.keys):,} colours, so it is a picture, not a mask")
    entries = runs.keys.view(np.uint8).reshape(-1, 4)
    unused = not entries[:, 3].any() and entries.any()  # some programs leave all alpha at 0
    return runs, [
        Value(r if r == g == b else None, (r, g, b)) if a or unused else Value(None, BLACK, True)
        for r, g, b, a in entries.tolist()
    ]
