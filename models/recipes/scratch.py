"""The parts of the realtime and accurate presets, from pretrained backbones alone."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from ...stream.messages import UNLABELLED
from ...stream.outputs.result import scale_map
from ...stream.video.stills import read_image
from ..datasets.camvid import CLASSES
from ..datasets.cvat import Person
from ..datasets.street import Street
from ..deadline import Deadline
from ..network.layers import load_weights, place, save_weights
from ..network.student import Student
from ..network.teacher import Teacher
from ..network.training import clips, teaching
from ..network.training.adapting import Network
from ..network.training.batches import batches
from ..network.training.corrections import Known, corrected, objects
from ..network.training.examples import DETAILED_SIDE, NO_BOXES, Boxes, Example, completed
from ..network.training.fitting import Learner, Rates, fit, resume
from ..network.training.pool import Group
from ..network.training.proposals import DETR, Proposer
from .frames import shared_classes
from .networks import NetworkRecipe
from .recipe import described

CROP, ZOOM = (480, 360), (0.65, 2.3)
DRAWN_FRAMES, FOREST_DRAWN_FRAMES = 60, 8
Source = Callable[[], Example]


@dataclass
class ScratchRecipe(NetworkRecipe):
    videos: list[Path]

    def teacher(self, deadline: Deadline) -> list[str]:
        """Learn from the labelled frames; then also from its own corrected labels of the clips."""
        frames = self._clip_frames(deadline.share(0.15))
        teacher, alone = Teacher(*self.shape, self.base), self.shop.work / "taught-alone.npz"
        groups = [Group(0.67, self.sources(self._boxes)), Group(0.03, self._drawn())]
        if not alone.exists():
            early = deadline.share(0.5) if frames else deadline
            self._fit("teacher", teacher, groups, 2, Rates(2e-3, 2e-3 / 3, 100), early)
            save_weights(teacher, alone)
        load_weights(teacher, alone)
        if frames:
            groups.append(Group(0.3, self._taught(self._teacher(alone), frames)))
            rates = Rates(1e-3, 1e-3 / 3, 100)
            self._fit("teacher-with-clips", teacher, groups, 2, rates, deadline)
        save_weights(teacher, self.file("teacher.npz"))
        return self._data(len(frames))

    def student(self, deadline: Deadline) -> list[str]:
        frames = self._clip_frames(deadline.share(0.1))
        teacher = self._teacher(self.shop.model.file("teacher.npz"))

        def softened(source: Source) -> Example:
            example = source()
            logits = teaching.mean_logits(teacher, example.image, self.frames.familiar)
            return teaching.softened(example, logits, self.frames.boxed_things)

        groups = [
            Group(0.62, [partial(softened, source) for source in self.sources(self._boxes)]),
            Group(0.35, self._taught(teacher, frames)),
            Group(0.03, self._drawn()),
        ]
        student = Student(*self.shape, pretrained=True)
        self._fit("student", student, groups, 8, Rates(3e-3, 3e-4, 100), deadline)
        save_weights(student, self.file("student.npz"))
        return self._data(len(frames))

    def forest(self, deadline: Deadline) -> list[str]:
        from ..hough.training import train

        examples = self.read(self.items, deadline.share(0.6), DETAILED_SIDE, self._boxes)
        drawn = [source() for source in self._drawn()[:FOREST_DRAWN_FRAMES]]
        train(examples + drawn, self.frames.things, deadline=deadline).save(self.file("forest.npz"))
        return described(examples) + self._made_data(len(drawn))

    def images(self) -> list[Path]:
        return super().images() + sorted(self.shop.work.glob("clips/*.jpg"))

    def _fit(
        self,
        name: str,
        network: Network,
        groups: list[Group],
        count: int,
        rates: Rates,
        deadline: Deadline,
    ) -> None:
        checkpoint = self.shop.work / f"{name}.npz"
        done = resume(network, checkpoint)
        place(network.train(), self.device)
        style = self.style(CROP, ZOOM)._replace(
            ground=self._known.road if self.frames.familiar else None
        )
        count *= 4 if self.device.type == "cuda" else 1
        drawn = batches(self.pool(groups, deadline), style, count, self.device)
        learner = Learner(network, self.task, rates)
        fit(learner, drawn, done, deadline, checkpoint, self.shop.note_time)

    def _teacher(self, weights: Path) -> Teacher:
        teacher = Teacher(*self.shape, self.base)
        load_weights(teacher, weights)
        place(teacher.eval(), self.device)
        return teacher

    @cached_property
    def _known(self) -> Known:
        classes, shared = self.frames.classes, shared_classes(self.frames.classes, CLASSES)
        ids = {
            CLASSES[theirs].name: ours
            for ours, theirs in shared.items()
            if classes[ours].thing == CLASSES[theirs].thing
        }
        lorries = not {label.name.casefold() for label in classes} & {"truck", "bus"}
        return Known(*(ids.get(name) for name in Known._fields[:-1]), lorries=lorries)

    @cached_property
    def _propose(self) -> Proposer:
        return Proposer(self.shop.work / "boxes", self.device)

    def _boxes(
        self,
        image: np.ndarray,
        labels: np.ndarray,
        things: list[int],
        people: list[Person] | None = None,
    ) -> Boxes:
        """DETR's for the things that it knows, and boxes cut from the labels for the others."""
        found = NO_BOXES
        if set(things) & set(self._known.things):
            boxes, classes = objects(self._propose(image), labels, people or [], self._known)
            found = boxes[np.isin(classes, things)], classes[np.isin(classes, things)]
        return completed(found, labels, [one for one in things if one not in self._known.things])

    def _clip_frames(self, deadline: Deadline) -> dict[Path, list[Person]]:
        return clips.sample(self.videos, self.shop.work / "clips", deadline)

    def _taught(self, teacher: Teacher, frames: dict[Path, list[Person]]) -> list[Source]:
        """The clips' frames, labelled by the teacher and corrected by their boxes."""

        def taught(path: Path, people: list[Person]) -> Example:
            image = read_image(path)
            logits = teaching.mean_logits(teacher, image, self.frames.familiar)
            if self._known.things:
                logits = corrected(logits, self._propose(image), people, self._known)
            beliefs = teaching.beliefs_of(logits)
            labels = scale_map(beliefs[..., 0], *image.shape[1::-1])
            found = self._boxes(image, labels, self.frames.things, people)
            return Example(image, labels, *found, beliefs)

        return [partial(taught, *frame) for frame in frames.items()]

    def _drawn(self) -> list[Source]:
        """Streets like the demo's, but never its own. None if they might mislabel other classes."""
        ids = np.full(256, UNLABELLED, np.uint8)
        for ours, theirs in shared_classes(self.frames.classes, CLASSES).items():
            ids[theirs] = ours

        def street(number: int) -> Example:
            frame = Street(1000 + number, 960, 540).draw(number / 7)
            classes = ids[frame.classes]
            kept = np.isin(classes, self.frames.things)
            return Example(frame.image, ids[frame.labels], frame.boxes[kept], classes[kept])

        return [partial(street, number) for number in range(DRAWN_FRAMES * self.frames.familiar)]

    def _data(self, clip_frames: int) -> list[str]:
        taught = [f"{clip_frames} frames of clips, model-labelled"] if clip_frames else []
        return self.frames_data() + taught + self._made_data(len(self._drawn()))

    def _made_data(self, drawn: int) -> list[str]:
        boxes = [f"boxes model-labelled by {DETR}"] if self._known.things else []
        return boxes + ([f"{drawn} procedurally drawn frames"] if drawn else [])
