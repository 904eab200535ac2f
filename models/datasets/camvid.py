"""CamVid's usual 11 classes, and its standard split."""

import re

from ..labelclass import LabelClass

CLASSES = [
    LabelClass("sky", (70, 130, 180)),
    LabelClass("building", (120, 90, 70)),
    LabelClass("pole", (200, 200, 200)),
    LabelClass("road", (128, 64, 128)),
    LabelClass("sidewalk", (244, 120, 232)),
    LabelClass("tree", (107, 162, 35)),
    LabelClass("sign", (240, 220, 0)),
    LabelClass("fence", (190, 153, 153)),
    LabelClass("car", (0, 60, 255), thing=True),
    LabelClass("pedestrian", (255, 20, 60), thing=True),
    LabelClass("bicyclist", (0, 230, 200), thing=True),
]


def standard_split(name: str) -> str | None:
    """The split of a frame such as 0016E5_07959, or None if CamVid has no such name."""
    if not (found := re.fullmatch(r"(0001TP|0006R0|0016E5|Seq05VD)_f?(\d{5,6})", name)):
        return None
    sequence, number = found[1], int(found[2])
    if sequence == "Seq05VD" or (sequence == "0001TP" and number >= 8550):
        return "test"
    return "val" if sequence == "0016E5" and 7959 <= number <= 8159 else "train"
