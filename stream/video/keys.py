"""A video's key frames and their frame numbers, found without decoding."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import dropwhile, pairwise
from pathlib import Path
from typing import NamedTuple

import av
from av.error import FFmpegError

from .container import Container, DamageError
from .decoded import FPS
from .selection import Key


class Index(NamedTuple):
    frames: int  # if each packet is one frame
    rate: float
    keys: list[Key]  # after the first; none if the file is damaged or its stamps are out of order


def read_index(path: Path) -> Index:
    """One pass over the file's packets. Only decoding can prove that a key's number is right."""
    stamps, keys, ordered = list[int](), list[int](), True
    with Container(path) as container:
        rate = float(container.stream.average_rate or FPS)
        try:
            for packet in container.packets():
                stamp = _stamp(container, packet)
                if packet.is_keyframe:
                    ordered &= not keys or stamp > keys[-1]
                    keys.append(stamp)
                if not packet.is_discard:
                    stamps.append(stamp)
        except (DamageError, FFmpegError):
            ordered = False
    if not ordered:
        return Index(len(stamps), rate, [])
    stamps.sort()
    found = [Key(bisect_left(stamps, stamp), stamp, earlier) for earlier, stamp in pairwise(keys)]
    return Index(len(stamps), rate, [key for key in found if 0 < key.number < len(stamps)])


def packets_from(container: Container, key: Key) -> Iterator[av.Packet]:
    """Those of the key frame and later ones. An open GOP stores some earlier ones after it."""
    container.seek(key.earlier)
    packets = dropwhile(lambda one: _stamp(container, one) != key.stamp, container.packets())
    return (packet for packet in packets if _stamp(container, packet) >= key.stamp)


def _stamp(container: Container, packet: av.Packet) -> int:
    return (packet.dts if container.kind == "avi" else packet.pts) or 0
