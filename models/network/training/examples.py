"""Training examples, and all of them at once on the training device."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from PIL import Image

from ....stream.errors import InputError

WORKING_HEIGHT = 360
# Every example is stretched to these sizes; sampling a crop undoes the stretch.
IMAGE_CANVAS, TARGET_CANVAS = (960, 540), (640, 360)
MOST_BOXES = 40


@dataclass(frozen=True)
class Example:
    image: np.ndarray  # (H, W, 3) uint8 RGB
    labels: np.ndarray  # (H, W) uint8, UNLABELLED where void
    boxes: np.ndarray  # (n, 4) float32, in the image's pixels
    classes: np.ndarray  # (n,) uint8
    beliefs: np.ndarray | None = None  # (classes, h, w) uint8: 255 p, finer than `labels`


def read_image(path: Path) -> np.ndarray:
    try:
        return np.array(Image.open(path).convert("RGB"))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error}") from error


def one_hot(labels: np.ndarray, classes: int) -> np.ndarray:
    """(classes, H, W) uint8 beliefs; void pixels have none."""
    return (labels == np.arange(classes, dtype=np.uint8)[:, None, None]) * np.uint8(255)


class Pool:
    """Examples as tensors. Each group is drawn from as often as its share says."""

    def __init__(
        self,
        groups: list[tuple[float, list[Example]]],
        classes: int,
        things: list[int],
        device: torch.device,
    ) -> None:
        examples = [example for _, group in groups for example in group]
        count = len(examples)
        self.things = torch.tensor(things, device=device)
        self.images = torch.empty(count, 3, *IMAGE_CANVAS[::-1], dtype=torch.uint8, device=device)
        self.targets = self.images.new_empty(count, classes, *TARGET_CANVAS[::-1])
        boxes = np.zeros((count, MOST_BOXES, 4), np.float32)
        kinds = np.zeros((count, MOST_BOXES), np.int64)
        for index, example in enumerate(examples):
            image = cv2.resize(example.image, IMAGE_CANVAS, interpolation=cv2.INTER_CUBIC)
            self.images[index] = torch.from_numpy(image).permute(2, 0, 1)
            beliefs = example.beliefs
            planes = one_hot(example.labels, classes) if beliefs is None else beliefs
            planes = np.stack([cv2.resize(plane, TARGET_CANVAS) for plane in planes])
            self.targets[index] = torch.from_numpy(planes)
            kept = example.boxes[:MOST_BOXES] / np.tile(example.image.shape[1::-1], 2)
            boxes[index, : len(kept)] = kept
            kinds[index, : len(kept)] = np.searchsorted(things, example.classes[:MOST_BOXES])
        self.boxes = torch.from_numpy(boxes).to(device)  # fractions; padding has no area
        self.kinds = torch.from_numpy(kinds).to(device)  # places in `things`
        aspects = [example.image.shape[1] / example.image.shape[0] for example in examples]
        self.sizes = WORKING_HEIGHT * torch.tensor([[a, 1] for a in aspects], device=device)

        shares = torch.stack([target.float().mean((1, 2)) / 255 for target in self.targets])
        overall = shares.mean(0)
        self.rare = overall < 0.2 / classes
        self.ground = int(self.targets[:, :, -8:].sum((0, 2, 3)).argmax())
        # Frames that are rich in rare classes come up more often.
        richness = (shares / (overall + 1e-6)).mean(1).sqrt()
        parts = richness.split([len(group) for _, group in groups])
        self.odds = torch.cat(
            [share * part / part.sum() for (share, _), part in zip(groups, parts, strict=True)]
        )
