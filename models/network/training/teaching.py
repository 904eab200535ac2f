"""What a trained network tells about a frame: its objects, and its beliefs."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ....stream.messages import UNLABELLED
from ....stream.outputs.result import scale_map
from ..centres import decode
from ..layers import mixed_precision
from ..student import Student
from ..teacher import Teacher
from .examples import LEAST_FILL, Boxes, Example, fill, network_size

TEACHING_ZOOMS = (0.8, 1.0, 1.4)
LEAST_SCORE = 0.45


@torch.inference_mode()
def detected(
    network: Student | Teacher, image: np.ndarray, labels: np.ndarray, ids: dict[int, int]
) -> Boxes:
    """Its boxes that `labels` bears out. `ids` gives the labels of the things to look for."""
    with mixed_precision(network.coarse.weight.device):
        outputs = network(_pixels(network, image, 1))
    maps = torch.cat([outputs.scores[0], outputs.boxes[0]]).float().cpu().numpy()
    boxes, kinds, _ = decode(maps, len(image), image.shape[1], LEAST_SCORE)
    classes = np.array([ids.get(kind, UNLABELLED) for kind in kinds.tolist()], np.uint8)
    kept = [
        label != UNLABELLED and fill(labels, box, label) > LEAST_FILL
        for box, label in zip(boxes, classes, strict=True)
    ]
    return boxes[kept], classes[kept]


@torch.inference_mode()
def mean_logits(teacher: Teacher, image: np.ndarray, mirrored: bool) -> np.ndarray:
    """(classes, h, w) at the working size: its mean answer over several sizes."""
    size = network_size(image)
    total = torch.zeros(teacher.coarse.out_channels, *size, device=teacher.coarse.weight.device)
    for zoom in TEACHING_ZOOMS:
        for turned in [[], [3]][: 1 + mirrored]:
            with mixed_precision(total.device):
                logits = teacher(_pixels(teacher, image, zoom).flip(turned)).logits[0].flip(turned)
            total += functional.interpolate(logits.float(), size, mode="bilinear")[0]
    return total.cpu().numpy() / (len(TEACHING_ZOOMS) * (1 + mirrored))


def softened(example: Example, logits: np.ndarray, boxed: list[int]) -> Example:
    """With the mean of the truth and a teacher's beliefs, which also fill the void."""
    labels = torch.from_numpy(scale_map(example.labels, *logits.shape[:0:-1])).long()[None]
    void, odds = labels == UNLABELLED, torch.from_numpy(logits)
    if example.partial:
        odds[boxed] -= 30 * void
    beliefs = odds.softmax(0).scatter_add_(0, labels * ~void, (~void).float())
    return replace(example, beliefs=_likeliest(beliefs / 2))


def beliefs_of(logits: np.ndarray) -> np.ndarray:
    return _likeliest(torch.from_numpy(logits).softmax(0))


def _likeliest(beliefs: Tensor) -> np.ndarray:
    """Targets from (classes, h, w) probabilities. The two likeliest share the others' too."""
    values, ids = beliefs.topk(2, 0)
    values *= 255 * beliefs.sum(0) / values.sum(0)
    return torch.cat([ids.byte(), values.round().byte()]).permute(1, 2, 0).contiguous().numpy()


def _pixels(network: Student | Teacher, image: np.ndarray, zoom: float) -> Tensor:
    pixels = torch.from_numpy(image).to(network.coarse.weight.device)[None].permute(0, 3, 1, 2)
    size = network_size(image, zoom)
    return functional.interpolate(pixels.float(), size, mode="bilinear", antialias=True)
