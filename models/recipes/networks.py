"""What both ways of making the networks share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch

from ...stream.messages import WORKING_SIDE
from ...stream.video.stills import read_image
from ..deadline import Deadline
from ..network.layers import load_weights
from ..network.student import Student
from ..network.training.crops import Style
from ..network.training.examples import DETAILED_SIDE, Boxer, Example, resized
from ..network.training.losses import Task
from ..network.training.pool import READING, Group, Pool
from .frames import spread
from .recipe import Recipe, counted

CALIBRATION_FRAMES = 48
CALIBRATION_SECONDS = 0.25  # for each frame


@dataclass
class NetworkRecipe(Recipe):
    base: str
    device: torch.device

    def __post_init__(self) -> None:
        torch.backends.cudnn.benchmark = True

    def graphs(self, deadline: Deadline) -> list[str]:
        from ..network.training.export import export

        student = Student(*self.shape)
        load_weights(student, self.shop.model.file("student.npz"))
        most = deadline.share(0.5).affords(CALIBRATION_SECONDS, 6, CALIBRATION_FRAMES)
        paths = spread(self.images())[:most]
        images = [resized(read_image(path), WORKING_SIDE) for path in paths]
        export(student, images, self.shop.folder)
        return ["the student", f"{len(images)} frames, for the ranges of its 8-bit numbers"]

    def images(self) -> list[Path]:
        return [item.image for item in self.frames.masked + self.frames.boxed]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.frames.classes), len(self.frames.things)

    @property
    def task(self) -> Task:
        boxed = torch.zeros(len(self.frames.classes), dtype=torch.bool, device=self.device)
        boxed[self.frames.boxed_things if self.frames.boxed else []] = True
        return Task(torch.tensor(self.frames.things, dtype=torch.long, device=self.device), boxed)

    def style(self, size: tuple[int, int], zoom: tuple[float, float]) -> Style:
        pixels, things = self.frames.survey.pixels, self.frames.things
        rare = (pixels < 0.2 * pixels.mean()).nonzero()[0].tolist()
        return Style(
            size, zoom, things, rare if self.frames.familiar else things, self.frames.familiar
        )

    def sources(self, boxer: Boxer) -> list[Callable[[], Example]]:
        example = partial(self.frames.example, side=DETAILED_SIDE, model=self.shop.out, boxer=boxer)
        return [partial(example, item) for item in self.items]

    def pool(self, groups: list[Group], deadline: Deadline) -> Pool:
        return Pool(
            groups, self.frames.survey.pixels, deadline.share(READING), torch.initial_seed()
        )

    def frames_data(self) -> list[str]:
        return counted(len(self.items), len({*self.items} & {*self.frames.guessed}))
