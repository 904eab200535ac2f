"""One PNG a frame: class ids under a palette, or grey confidence."""

import struct
from pathlib import Path

import cv2
import numpy as np
from isal import isal_zlib

from ..errors import InputError
from ..messages import Picture
from .files import write_whole, writing
from .folder import is_ours
from .names import MASK_MARK
from .result import scale_map

SIGNATURE = b"\x89PNG\r\n\x1a\n"
GREY, INDEXED = 0, 3  # PNG's colour types
LESS_ROW_ABOVE = 2  # PNG's filter that turns a mask into nearly all zeros


class MaskWriter:
    def __init__(self, folder: Path, colours: list[tuple[int, int, int]] | None = None) -> None:
        self._folder = folder
        self._palette = np.array(colours, np.uint8).tobytes().ljust(768, b"\0") if colours else b""
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)

    def write(self, picture: Picture, values: np.ndarray) -> None:
        path = self._folder / f"{picture.name}.png"
        refuse_foreign(path)
        write_whole(path, _png(scale_map(values, picture.width, picture.height), self._palette))


def refuse_foreign(path: Path) -> None:
    with writing(path):
        if path.exists() and not is_ours(path):
            raise InputError(f"{path} is not a result of scenelabel, so it is not overwritten")


def _png(values: np.ndarray, palette: bytes) -> bytes:
    """Pillow takes several times as long, and OpenCV writes no palette."""
    height, width = values.shape
    rows = cv2.copyMakeBorder(values[:1], 0, height - 1, 1, 0, cv2.BORDER_CONSTANT)
    np.subtract(values[1:], values[:-1], out=rows[1:, 1:])
    rows[:, 0] = LESS_ROW_ABOVE
    header = struct.pack(">IIBB3x", width, height, 8, INDEXED if palette else GREY)
    chunks = [
        _chunk(b"IHDR", header),
        _chunk(b"tEXt", MASK_MARK),
        _chunk(b"PLTE", palette) if palette else b"",
        _chunk(b"IDAT", isal_zlib.compress(rows.data, 1)),
        _chunk(b"IEND", b""),
    ]
    return SIGNATURE + b"".join(chunks)


def _chunk(kind: bytes, data: bytes) -> bytes:
    body = kind + data
    return struct.pack(">I", len(data)) + body + struct.pack(">I", isal_zlib.crc32(body))
