"""What an output folder's entries are called."""

from typing import Literal

Output = Literal["video", "masks", "objects", "confidence"]
DEFAULT_OUTPUTS: tuple[Output, ...] = ("video", "masks", "objects")
LIVE_OUTPUTS: tuple[Output, ...] = ("video", "objects")  # masks would fill a folder without end

RUN, OVERLAY, OBJECTS = "run.json", "overlay.mp4", "objects.jsonl"
MASKS, CONFIDENCE = "masks", "confidence"
ENTRIES = {"video": OVERLAY, "masks": MASKS, "objects": OBJECTS, "confidence": CONFIDENCE}
FILES = (RUN, OVERLAY, OBJECTS)  # run.json first: it must never outlast what it describes
FOLDERS = (MASKS, CONFIDENCE)
LOCK = ".scenelabel-lock"
MASK_MARK = b"Software\0scenelabel"  # a PNG text that tells our masks from the user's own
