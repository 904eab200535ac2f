"""Starting midway: after a fault in a live run, to resume a file, or for a share of one."""

from dataclasses import dataclass

WARM_UP = 24  # frames: enough for the stages' memory and tracks to settle

Canvas = tuple[int, int, float]  # the width, height and duration of an overlay's first frame


@dataclass(frozen=True, slots=True)
class Seam:
    """Where a new set of processes takes over from an earlier one."""

    last_track: int  # no id above this one has been given out
    kept: int | None = None  # how many frames of the outputs stay; None is all that they hold
    warm_up: int = 0  # how many of those are labelled again, only to fill the stages' memory
    number: int = 0  # live: the next frame's number
    began: float | None = None  # live: the monotonic clock when the source's time was 0


def track_bound(last_seen: int, unseen_frames: int) -> int:
    """The highest id there can be after these frames, as each holds at most 255 objects."""
    return last_seen + 255 * unseen_frames
