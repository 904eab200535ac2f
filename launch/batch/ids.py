"""Track ids across a seam. Both shares label the overlap, and tracks that meet there are one."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

Box = tuple[float, float, float, float]

# The most that a box's four edges may stray in all, over its width plus height. That is an
# overlap of about a half; the two shares mostly agree to within a pixel.
STRAY = 0.5


class Seen(Struct, array_like=True):
    """One frame of an overlap."""

    number: int
    time: float
    checksum: int  # of the working image
    tracks: list[int]
    boxes: list[Box]

    def is_frame_of(self, other: "Seen") -> bool:
        return (self.number, self.time, self.checksum) == (other.number, other.time, other.checksum)


class Handover(Struct):
    """What a share leaves to the next: the highest id so far, and its last frames in final ids."""

    last_track: int = 0
    tail: list[Seen] = []


class Numbering:
    """Gives a share's own ids their final values. New tracks count on in order of appearance."""

    def __init__(self, handover: Handover, head: list[Seen]) -> None:
        self._last, self._final = handover.last_track, _continued(handover.tail, head)

    def __call__(self, tracks: Iterable[int]) -> list[int]:
        return [self._final.get(track) or self._new(track) for track in tracks]

    def hand_over(self, tracks: list[int], tail: list[Seen]) -> Handover:
        """After a share with these tracks, in order of appearance, and these last frames."""
        self(tracks)
        return Handover(self._last, [replace(seen, tracks=self(seen.tracks)) for seen in tail])

    def _new(self, track: int) -> int:
        self._last = self._final[track] = self._last + 1
        return self._last


def _continued(tail: list[Seen], head: list[Seen]) -> dict[int, int]:
    """The earlier id of each track that has one: the latest meetings decide, and the nearest."""
    earlier, meetings = {seen.number: seen for seen in tail}, []
    for ours in head:
        if (theirs := earlier.get(ours.number)) and theirs.is_frame_of(ours):
            meetings += [
                (-ours.number, stray, new, old)
                for new, box in zip(ours.tracks, ours.boxes, strict=True)
                for old, other in zip(theirs.tracks, theirs.boxes, strict=True)
                if (stray := _stray(box, other)) < STRAY
            ]
    final: dict[int, int] = {}
    for _, _, new, old in sorted(meetings):
        if new not in final and old not in final.values():
            final[new] = old
    return final


def _stray(box: Box, other: Box) -> float:
    size = max(box[2] - box[0] + box[3] - box[1], 1)
    return sum(abs(edge - theirs) for edge, theirs in zip(box, other, strict=True)) / size
