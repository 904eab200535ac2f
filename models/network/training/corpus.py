"""All that the networks learn from: labelled frames, drawn frames and unlabelled clips."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import msgspec
import numpy as np
import torch
from torch.nn import functional
from tqdm import tqdm

from ....stream.errors import InputError
from ....stream.messages import UNLABELLED
from ...datasets import camvid
from ...datasets.cvat import Person
from ...datasets.street import Street
from ..layers import mixed_precision
from ..teacher import Teacher
from .corrections import Proposal, corrected, objects
from .examples import WORKING_HEIGHT, Example, one_hot, read_image

DRAWN_FRAMES = 60
TEACHING_ZOOMS = (0.8, 1.0, 1.4)


class Entry(msgspec.Struct):
    """A frame's boxes."""

    proposals: list[Proposal]
    people: list[Person]


@dataclass(frozen=True)
class Corpus:
    pairs: list[tuple[Path, Path]]
    clip_frames: list[Path]
    entries: dict[str, Entry]  # by file name

    def labelled(self, teacher: Teacher | None = None) -> list[Example]:
        """The dataset's frames. A teacher fills in the void and softens the rest."""
        examples = []
        for image_path, mask_path in tqdm(self.pairs, "labelled frames"):
            image, labels = read_image(image_path), camvid.read_mask(mask_path)
            if labels.shape != image.shape[:2]:
                raise InputError(f"{mask_path} is not the size of {image_path}")
            boxes, classes = objects(self.entries[image_path.name].proposals, labels, [])
            beliefs = None
            if teacher:
                taught = _beliefs(_logits(teacher, image, labels.shape))
                mean = taught // 2 + one_hot(labels, len(taught)) // 2
                beliefs = np.where(labels == UNLABELLED, taught // 2, mean)
            examples.append(Example(image, labels, boxes, classes, beliefs))
        return examples

    def taught(self, teacher: Teacher) -> list[Example]:
        """The clips' frames, labelled by the teacher and corrected by their boxes."""
        examples = []
        for path in tqdm(self.clip_frames, "clip frames"):
            image, entry = read_image(path), self.entries[path.name]
            height, width = image.shape[:2]
            size = (WORKING_HEIGHT, round(width * WORKING_HEIGHT / height))
            logits = corrected(_logits(teacher, image, size), entry.proposals, entry.people)
            labels = logits.argmax(0).astype(np.uint8)
            labels = cv2.resize(labels, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
            boxes, classes = objects(entry.proposals, labels, entry.people)
            examples.append(Example(image, labels, boxes, classes, _beliefs(logits)))
        return examples


def drawn() -> list[Example]:
    """Streets like the demo's, but never its own."""
    frames = (Street(1000 + n, 960, 540).draw(n / 7) for n in range(DRAWN_FRAMES))
    return [Example(frame.image, frame.labels, frame.boxes, frame.classes) for frame in frames]


@torch.inference_mode()
def _logits(teacher: Teacher, image: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """The teacher's mean answer over several sizes and both mirror images."""
    device = teacher.coarse.weight.device
    pixels = torch.from_numpy(image).to(device).permute(2, 0, 1).float()
    pixels = torch.stack([pixels, pixels.flip(2)])
    answers = []
    for zoom in TEACHING_ZOOMS:
        sides = [
            8 * round(side * zoom * WORKING_HEIGHT / len(image) / 8) for side in image.shape[:2]
        ]
        with mixed_precision(device):
            scaled = functional.interpolate(pixels, sides, mode="bilinear", antialias=True)
            logits = teacher(scaled).logits[0]
        logits = functional.interpolate(logits.float(), size, mode="bilinear")
        answers += [logits[0], logits[1].flip(2)]
    return torch.stack(answers).mean(0).contiguous().cpu().numpy()


def _beliefs(logits: np.ndarray) -> np.ndarray:
    return torch.from_numpy(logits).softmax(0).mul(255).round().byte().numpy()
