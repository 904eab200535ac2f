"""What an output folder's entries are called."""

from typing import Literal

Output = Literal["video", "masks", "objects", "confidence", "recording", "messages"]
DEFAULT_OUTPUTS: tuple[Output, ...] = ("video", "masks", "objects")
LIVE_OUTPUTS: tuple[Output, ...] = ("video", "objects")  # masks would fill a folder without end

RUN, OVERLAY, OBJECTS, RECORDING = "run.json", "overlay.mp4", "objects.jsonl", "recording.mcap"
MASKS, CONFIDENCE = "masks", "confidence"
ENTRIES = {"video": OVERLAY, "masks": MASKS, "objects": OBJECTS, "confidence": CONFIDENCE}
ENTRIES |= {"recording": RECORDING, "messages": RECORDING}  # the second adds every node's to it
FILES = (RUN, OVERLAY, OBJECTS, RECORDING)  # run.json first: it must not outlast what it describes
FOLDERS = (MASKS, CONFIDENCE)
LOCK = ".scenelabel-lock"
MASK_MARK = b"Software\0scenelabel"  # a PNG text that tells our masks from the user's own


def is_recorded(outputs: tuple[str, ...]) -> bool:
    return any(ENTRIES[output] == RECORDING for output in outputs)
