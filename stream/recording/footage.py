"""One labelled frame as the reader stores it."""

import msgspec
import numpy as np
from isal import isal_zlib

from ..video.decoded import Decoded
from .arrays import pack_image
from .schema import Footage


def store_frame(decoded: Decoded, image: np.ndarray) -> bytes:
    """The source's own packets if they can restore the frame, or else its working image."""
    packets = decoded.packets() if decoded.packets else None
    footage = Footage(
        decoded.number,
        float(decoded.time),
        float(decoded.duration),
        decoded.name,
        decoded.pixels.size,
        decoded.pixels.shown,
        (image.shape[1], image.shape[0]),
        checksum(image),
        packets,
        None if packets else pack_image(image),
    )
    return msgspec.msgpack.encode(footage)


def checksum(image: np.ndarray) -> int:
    return isal_zlib.crc32(np.ascontiguousarray(image).data)
