"""The few frames of an evaluation that have the most wrong pixels, and pictures of them."""

import io
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from ...models.datasets.dataset import Item
from ...models.labelclass import LabelClass
from ...stream.messages import UNLABELLED
from ...stream.outputs.result import scale_map
from ...stream.video.pixels import resize
from ...stream.video.stills import read_image

KEPT = 6
LONGEST_SIDE = 640
WRONG = (255, 60, 0)


class Case(NamedTuple):
    """One frame. Its maps are reduced to the size of its pictures; its figures are not."""

    item: Item
    wrong: float  # percent of the scored pixels
    mistakes: list[tuple[int, int, float]]  # the commonest: true id, our id, and percent
    truth: np.ndarray
    labels: np.ndarray

    def pictures(self, classes: list[LabelClass]) -> dict[str, tuple[str, bytes]]:
        """By caption, a format and its file's content."""
        height, width = self.truth.shape
        image = resize(read_image(self.item.image), (width, height))
        errors = np.dstack([cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) // 2 + 40] * 3)
        errors[self.truth != self.labels] = WRONG
        errors[self.truth == UNLABELLED] = 0
        return {
            "Image": _saved(Image.fromarray(image), "jpeg", quality=80),
            "Truth": _saved(_painted(self.truth, classes), "png"),
            "Ours": _saved(_painted(self.labels, classes), "png"),
            "Errors": _saved(Image.fromarray(errors), "jpeg", quality=80, subsampling=0),
        }


class Worst:
    def __init__(self) -> None:
        self.cases: list[Case] = []  # the worst first

    def add(self, item: Item, truth: np.ndarray, labels: np.ndarray) -> None:
        """Consider one frame's (H, W) uint8 maps."""
        scored = truth != UNLABELLED
        missed, pixels = scored & (truth != labels), np.count_nonzero(scored)
        if not pixels:
            return
        wrong = float(100 * np.count_nonzero(missed) / pixels)
        if len(self.cases) == KEPT and wrong <= self.cases[-1].wrong:
            return
        shares = np.bincount(truth[missed].astype(np.intp) * 256 + labels[missed]) * 100 / pixels
        commonest = [pair for pair in np.argsort(-shares)[:3].tolist() if shares[pair]]
        mistakes = [(pair // 256, pair % 256, float(shares[pair])) for pair in commonest]
        zoom = min(LONGEST_SIDE / max(truth.shape), 1)
        size = [round(side * zoom) for side in truth.shape[::-1]]
        case = Case(item, wrong, mistakes, scale_map(truth, *size), scale_map(labels, *size))
        self.cases = sorted([*self.cases, case], key=lambda one: -one.wrong)[:KEPT]


def _painted(ids: np.ndarray, classes: list[LabelClass]) -> Image.Image:
    image = Image.fromarray(ids)
    image.putpalette(bytes(part for label in classes for part in label.colour).ljust(768, b"\0"))
    return image


def _saved(image: Image.Image, kind: str, **options: int) -> tuple[str, bytes]:
    file = io.BytesIO()
    image.save(file, kind, **options)
    return kind, file.getvalue()
