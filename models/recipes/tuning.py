"""The parts of the realtime and accurate presets, from a trained model's."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from ..datasets.camvid import CLASSES
from ..deadline import Deadline
from ..folder import BUNDLED, Model
from ..network.layers import load_weights, place, save_weights
from ..network.student import Student
from ..network.teacher import Teacher
from ..network.training.adapting import Network, fit_new_rows, freeze, inherit
from ..network.training.batches import batches
from ..network.training.examples import NO_BOXES, Boxes, completed
from ..network.training.fitting import Learner, Rates, fit, resume
from ..network.training.pool import Group
from ..network.training.teaching import detected
from .frames import shared_classes
from .networks import NetworkRecipe
from .recipe import described

CROP, ZOOM = (320, 256), (0.8, 1.6)
# At the detail's rate, the student's context would forget much of what cars look like.
RATES = {"student": Rates(4e-3, 2e-4, 10, "context"), "teacher": Rates(1e-3, 1e-4, 10)}
SCARCE_SHARE, SCARCE_BOXES = 0.001, 20
REHEARSED_FRAMES, REHEARSED_SHARE = 16, 0.12


@dataclass
class TuningRecipe(NetworkRecipe):
    start: Model

    def student(self, deadline: Deadline) -> list[str]:
        return self._tune("student", Student, 4, deadline)

    def teacher(self, deadline: Deadline) -> list[str]:
        return self._tune("teacher", partial(Teacher, base=self.base), 2, deadline)

    def forest(self, deadline: Deadline) -> list[str]:
        """A thing that the start knows keeps its trees, which grew on more objects."""
        from ..hough.forest import Forest
        from ..hough.training import train

        old = Forest.load(self.start.file("forest.npz")).classes
        kept = {ours: old[theirs] for ours, theirs in self._things.items() if theirs in old}
        new = [thing for thing in self.frames.things if thing not in kept]
        examples = self.read(self.items, deadline.share(0.3)) if new else []
        grown = train(examples, new, deadline=deadline).classes
        Forest(kept | grown).save(self.file("forest.npz"))
        return described(examples) + (self._inherited("forest") if kept else [])

    @cached_property
    def _classes(self) -> dict[int, int]:
        """The start's ids by ours."""
        return shared_classes(self.frames.classes, self.start.classes)

    @cached_property
    def _things(self) -> dict[int, int]:
        ours, theirs = self.frames.things, self.start.things
        return {new: old for new, old in self._classes.items() if new in ours and old in theirs}

    @cached_property
    def _scarce(self) -> set[int]:
        """The known classes that the frames hardly show, and that tuning would soon unlearn."""
        pixels, boxes = self.frames.survey.pixels, self.frames.survey.boxes
        few = (pixels <= SCARCE_SHARE * pixels.sum()) & (boxes < SCARCE_BOXES)
        return {label for label in self._classes if few[label]}

    @cached_property
    def _rehearsed(self) -> set[int]:
        """Those of them that drawn streets show."""
        return self._scarce & shared_classes(self.frames.classes, CLASSES).keys()

    def _tune(
        self, part: str, build: Callable[[int, int], Network], count: int, deadline: Deadline
    ) -> list[str]:
        things, start = self.frames.things, self.start
        old, network = build(len(start.classes), len(start.things)), build(*self.shape)
        load_weights(old, start.file(f"{part}.npz"))
        rows = {things.index(new): start.things.index(was) for new, was in self._things.items()}
        inherit(network, old, self._classes, rows)
        checkpoint = self.shop.work / f"{part}.npz"
        done = resume(network, checkpoint)
        for one in (old.eval(), network):
            place(one, self.device)

        drawn = self.drawn(
            REHEARSED_FRAMES * bool(self._rehearsed), {*self._rehearsed, *self._things}
        )
        groups = [Group(1, self.sources(partial(self._boxes, old))), Group(REHEARSED_SHARE, drawn)]
        pool = self.pool(groups, deadline)
        gpu = self.device.type == "cuda"
        crops = batches(pool, self.style(CROP, ZOOM), count * (4 if gpu else 1), self.device)
        if not done and len(self._classes) < len(self.frames.classes):
            fit_new_rows(network, crops, list(self._classes), deadline.share(0.3))
        # On a CPU, gradients for the backbone would take most of each step.
        freeze(network, backbone=not gpu)
        if isinstance(network, Student) and self._scarce & self._things.keys():
            network.context.requires_grad_(False)
        learner = Learner(network, self.task, RATES[part])
        fit(learner, crops, done, deadline, checkpoint, self.shop.note_time)
        save_weights(network, self.file(f"{part}.npz"))
        rehearsed = [f"{len(drawn)} procedurally drawn frames"] if drawn else []
        return self.frames_data() + rehearsed + self._inherited(part)

    def _boxes(
        self, old: Network, image: np.ndarray, labels: np.ndarray, things: list[int]
    ) -> Boxes:
        """A mask joins cars that touch, so the start's own boxes come first."""
        known = [thing for thing in things if thing in self._things and (labels == thing).any()]
        ids = {self.start.things.index(self._things[thing]): thing for thing in known}
        found = detected(old, image, labels, ids) if ids else NO_BOXES
        return completed(found, labels, things)

    def _inherited(self, part: str) -> list[str]:
        folder, earlier = self.start.folder, self.start.manifest.parts.get(part)
        name = "the bundled model" if folder == BUNDLED else f"the model {folder.resolve().name}"
        return [f"through {name}: {data}" for data in (earlier.data if earlier else [part])]
