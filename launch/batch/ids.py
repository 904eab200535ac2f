"""Track ids. Each share has its own, and a track that crosses a seam takes the earlier share's."""

from msgspec import Struct

Box = tuple[float, float, float, float]

# The most that a box's four edges may stray in all, over its width plus height. That is an
# overlap of about a half; the two shares mostly agree to within a pixel.
STRAY = 0.5
BLOCK = 5000  # ids


class Lot(Struct, frozen=True):
    """An endless supply of ids that no other share has, whatever became of the others."""

    share: int = 0
    shares: int = 1  # of its video
    file: int | None = None  # the video's place in a drive

    def id_of(self, track: int) -> int:
        """Shares take ids in rotation. A drive's files begin at the even blocks, and those that
        need more find odd ones by Cantor's pairing.
        """
        number = (track - 1) * self.shares + self.share + 1
        if self.file is None:
            return number
        filled, rest = divmod(number, BLOCK)
        diagonal = self.file + filled
        block = diagonal * (diagonal - 1) + 2 * self.file + 1 if filled else 2 * self.file
        return block * BLOCK + rest


class Seen(Struct, array_like=True):
    """One frame of an overlap."""

    number: int
    time: float
    checksum: int  # of the working image
    tracks: list[int]
    boxes: list[Box]

    def is_frame_of(self, other: "Seen") -> bool:
        return (self.number, self.time, self.checksum) == (other.number, other.time, other.checksum)


def continued(tail: list[Seen], head: list[Seen]) -> dict[int, int]:
    """The earlier id of each track that has one. Both shares label the overlap, and tracks that
    meet there are one: the latest meetings decide, and the nearest.
    """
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
