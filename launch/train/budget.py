"""How a training's time is shared out, and the least that it can be."""

import math
from dataclasses import dataclass

from ...models.datasets.dataset import Item
from ...models.deadline import Deadline
from ...models.recipes.frames import Frames
from ...stream.errors import InputError
from ...stream.video.stills import open_image

# Each part's share of the spare time, and the seconds of one core that it takes however hurried
COSTS = {
    "masks": (3, 3),
    "blobs": (0.5, 3),
    "forest": (0.5, 1),
    "teacher": (5, 21),
    "student": (10, 3),
    "graphs": (0.4, 5),
    "textons": (6, 3),
    "paper-forest": (0.7, 0.5),
    "hog": (1.2, 1),
    "hough-detector": (1.5, 2),
    "crf": (1.5, 1),
}
DOUBLING = 100  # classes that make those seconds twice as many
STARTING, TORCH_LOADING = 1, 6  # seconds
FRAME_CHECKING = 1e-3  # seconds
DECODING, PAINTING = 1e-8, 2e-9  # more, for each pixel of a mask file or a frame with outlines


@dataclass(frozen=True)
class Budget:
    frames: Frames
    validating: float  # seconds

    def refuse_short(self, minutes: float, parts: list[str]) -> None:
        """Before any slow work."""
        items = self.frames.masked + self.frames.boxed + self.frames.held_out
        with open_image(items[0].image) as image:
            pixels = math.prod(image.size)
        checking = sum(FRAME_CHECKING + pixels * self._per_pixel(item) for item in items)
        loading = STARTING + TORCH_LOADING * bool(
            {"forest", "teacher", "student", "graphs"} & {*parts}
        )
        least = math.ceil((loading + checking + self._reserved(parts)) / 6) / 10
        if minutes < least:
            raise InputError(
                f"--time {minutes:g} is too short: this training needs at least {least:g} minutes"
            )

    def deadline(self, whole: Deadline, waiting: list[str]) -> Deadline:
        """For the first of the parts. What it leaves goes to the others."""
        shares = [COSTS[part][0] for part in waiting]
        return whole.less(self._reserved(waiting)).share(shares[0] / sum(shares))

    def _per_pixel(self, item: Item) -> float:
        if item.mask not in (None, item.boxes):
            return DECODING
        drawn = self.frames.dataset.drawn.get(item.image)
        return PAINTING if drawn and drawn.regions else 0

    def _reserved(self, parts: list[str]) -> float:
        growth = 1 + len(self.frames.classes) / DOUBLING
        return growth * sum(COSTS[part][1] for part in parts) + self.validating
