"""Crops as tensors."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from .crops import Crop, Style, scene
from .pool import Pool

MOST_BOXES = 120  # in a crop


class Batch(NamedTuple):
    pixels: Tensor  # (N, 3, H, W) float, 0 to 255
    targets: Tensor  # (N, H, W, 4) uint8, as `examples.targets_of` lays them out
    boxes: Tensor  # (N, M, 4); padding has no area
    kinds: Tensor  # (N, M) places in the list of things


def batches(pool: Pool, style: Style, count: int, device: torch.device) -> Iterator[Batch]:
    """Without end. Threads crop the next batch while this one is in use."""
    with ThreadPoolExecutor(torch.get_num_threads() if device.type == "cuda" else 1) as threads:

        def order() -> Iterator[Crop]:
            examples = pool.choose(3 * count)
            triples = [examples[first::count] for first in range(count)]
            return threads.map(scene, triples, repeat(style), pool.random.spawn(count))

        coming = order()
        while True:
            crops, coming = list(coming), order()
            yield stacked(crops, style.things, device)


def stacked(crops: list[Crop], things: list[int], device: torch.device) -> Batch:
    most = min(max(1, *(len(crop.boxes) for crop in crops)), MOST_BOXES)
    boxes = np.zeros((len(crops), most, 4), np.float32)
    kinds = np.zeros((len(crops), most), np.int64)
    for index, crop in enumerate(crops):
        boxes[index, : len(crop.boxes)] = crop.boxes[:most]
        kinds[index, : len(crop.boxes)] = np.searchsorted(things, crop.classes[:most])
    planes = np.stack([c.pixels for c in crops]), np.stack([c.targets for c in crops])
    pixels, *rest = (torch.from_numpy(array).to(device) for array in (*planes, boxes, kinds))
    return Batch(pixels.permute(0, 3, 1, 2).float(), *rest)
