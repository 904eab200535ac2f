"""Cityscapes' labels, which KITTI's semantic benchmark shares."""

from pathlib import Path

import numpy as np

from .masks import read_mask
from .tables import Entry

# By label id. Ids 0 to 6 are the car itself, borders and oddments.
LABELS = [
    *(Entry("void", number, (0, 0, 0)) for number in range(5)),
    Entry("void", 5, (111, 74, 0)),
    Entry("void", 6, (81, 0, 81)),
    Entry("road", 7, (128, 64, 128)),
    Entry("sidewalk", 8, (244, 35, 232)),
    Entry("parking", 9, (250, 170, 160)),
    Entry("rail track", 10, (230, 150, 140)),
    Entry("building", 11, (70, 70, 70)),
    Entry("wall", 12, (102, 102, 156)),
    Entry("fence", 13, (190, 153, 153)),
    Entry("guard rail", 14, (180, 165, 180)),
    Entry("bridge", 15, (150, 100, 100)),
    Entry("tunnel", 16, (150, 120, 90)),
    Entry("pole", 17, (153, 153, 153)),
    Entry("polegroup", 18),  # drawn as a pole
    Entry("traffic light", 19, (250, 170, 30)),
    Entry("traffic sign", 20, (220, 220, 0)),
    Entry("vegetation", 21, (107, 142, 35)),
    Entry("terrain", 22, (152, 251, 152)),
    Entry("sky", 23, (70, 130, 180)),
    Entry("person", 24, (220, 20, 60)),
    Entry("rider", 25, (255, 0, 0)),
    Entry("car", 26, (0, 0, 142)),
    Entry("truck", 27, (0, 0, 70)),
    Entry("bus", 28, (0, 60, 100)),
    Entry("caravan", 29, (0, 0, 90)),
    Entry("trailer", 30, (0, 0, 110)),
    Entry("train", 31, (0, 80, 100)),
    Entry("motorcycle", 32, (0, 0, 230)),
    Entry("bicycle", 33, (119, 11, 32)),
]
_UNSCORED = {*range(7), 9, 10, 14, 15, 16, 18, 29, 30}
# The 19 classes that the benchmark scores, by train id
SCORED = [
    entry._replace(id=number)
    for number, entry in enumerate(one for one in LABELS if one.id not in _UNSCORED)
]


def read_instances(path: Path) -> tuple[np.ndarray, list[int], tuple[int, int]]:
    """The (n, 4) boxes and label ids of an instance map, and its width and height."""
    runs = read_mask(path).runs
    if path.stem.casefold().endswith("instanceids"):  # label * 1000 + n, or a crowd's bare label
        labels, single = runs.keys.astype(int) // 1000, runs.keys.astype(int) >= 1000
    else:  # KITTI's label * 256 + n, where n is 0 for no object
        labels, numbers = np.divmod(runs.keys.astype(int), 256)
        single = numbers > 0
    return runs.boxes()[single], labels[single].tolist(), (runs.shape[1], runs.shape[0])
