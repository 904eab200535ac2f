"""Arrays made small for a network link, without loss."""

from itertools import pairwise

import msgspec
import numpy as np
import zstandard

MOST_ROWS = 1 << 15  # of an image: each costs a step of Python


class Packed(msgspec.Struct, array_like=True):
    image: tuple[int, int, int] | None  # rows, columns and channels, if it was filtered as one
    data: bytes


def pack(array: np.ndarray) -> Packed:
    """A contiguous array's bytes, compressed.

    An 8-bit image gives each row's change from the one above, and red's and blue's from green's.
    """
    if array.dtype != np.uint8 or array.ndim < 2 or not array.size:
        return Packed(None, zstandard.compress(array.tobytes(), 1))
    colour = array.ndim == 3 and array.shape[2] == 3
    image = array if colour else array.reshape(-1, array.shape[-1], 1)
    rows, columns, channels = image.shape
    if rows > MOST_ROWS:
        return pack(array.ravel())
    planes = image.transpose(0, 2, 1).copy()
    planes[1:] -= planes[:-1].copy()
    if colour:
        planes[:, ::2] -= planes[:, 1:2].copy()
    return Packed((rows, columns, channels), zstandard.compress(planes.data, 1))


def unpack(packed: Packed, most_bytes: int) -> np.ndarray:
    """(n,) uint8: the array's bytes. ValueError if they are damaged, or would be too many."""
    try:
        if not 0 <= zstandard.frame_content_size(packed.data) <= most_bytes:
            raise ValueError("an array is too large")
        data = np.frombuffer(bytearray(zstandard.decompress(packed.data)), np.uint8)
    except zstandard.ZstdError as error:
        raise ValueError("an array does not decompress") from error
    if packed.image is None:
        return data
    rows, columns, channels = packed.image
    if not 0 < rows <= MOST_ROWS or channels not in (1, 3):
        raise ValueError(f"an image cannot have the shape {packed.image}")
    planes = data.reshape(rows, channels, columns)
    for above, row in pairwise(planes):  # several times as fast as cumsum
        row += above
    if channels == 1:
        return data
    red, green, blue = planes.transpose(1, 0, 2)
    return np.stack([red + green, green, blue + green], axis=2).ravel()
