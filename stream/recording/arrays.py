"""Arrays as they are stored. A shape is checked before anything is allocated for it."""

import math
from itertools import pairwise

import numpy as np
import zstandard

from .errors import MalformedError, require
from .schema import Array

MOST_BYTES = 256 << 20

_compress = zstandard.ZstdCompressor(1).compress


def pack(array: np.ndarray, dtype: str) -> Array:
    return Array(array.shape, _compress(np.ascontiguousarray(array, dtype).data))


def unpack(stored: Array, dtype: str, *shape: int | range) -> np.ndarray:
    """The array, if each of its sides is the number, or in the range, that `shape` gives."""
    allowed = [side if isinstance(side, range) else [side] for side in shape]
    size = math.prod(stored.shape) * np.dtype(dtype).itemsize
    require(
        len(stored.shape) == len(shape)
        and all(side in sides for side, sides in zip(stored.shape, allowed, strict=True))
        and size <= MOST_BYTES,
        f"an array cannot have the shape {stored.shape}",
    )
    try:
        require(zstandard.frame_content_size(stored.data) == size, "an array has the wrong size")
        data = bytearray(zstandard.decompress(stored.data))  # kernels take writable arrays
    except zstandard.ZstdError as error:
        raise MalformedError("an array does not decompress") from error
    return np.frombuffer(data, dtype).reshape(stored.shape)


def pack_image(image: np.ndarray) -> Array:
    changes = image.copy()
    changes[1:] -= image[:-1]
    return pack(changes, "u1")


def unpack_image(stored: Array, width: int, height: int) -> np.ndarray:
    image = unpack(stored, "u1", height, width, 3)
    for above, row in pairwise(image):  # several times as fast as cumsum
        row += above
    return image
