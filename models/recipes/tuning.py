"""The parts of the realtime and accurate presets, from a trained model's."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from ..deadline import Deadline
from ..folder import BUNDLED, Model
from ..network.layers import load_weights, place, save_weights
from ..network.student import Student
from ..network.teacher import Teacher
from ..network.training.adapting import Network, fit_new_rows, freeze, inherit
from ..network.training.batches import Batch, batches
from ..network.training.dreams import Rehearsal, undisputed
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

    def _rows(self, classes: dict[int, int]) -> dict[int, int]:
        """Those of these that are things, as places in the two lists of things."""
        ours, theirs = self.frames.things, self.start.things
        return {ours.index(a): theirs.index(b) for a, b in self._things.items() if a in classes}

    @cached_property
    def _scarce(self) -> dict[int, int]:
        """The known classes that the frames hardly show, and that tuning would soon unlearn."""
        frames, (pixels, boxes, *_) = self.frames, self.frames.survey
        few = (pixels <= SCARCE_SHARE * pixels.sum()) & (boxes < SCARCE_BOXES)
        if frames.boxed and frames.background is not None:
            few[frames.background] = False
        return {new: old for new, old in self._classes.items() if few[new]}

    def _rehearsal(
        self, old: Network, crops: Iterator[Batch], deadline: Deadline
    ) -> Rehearsal | None:
        """Of the scarce classes, and of the known things: few frames show few of their kinds."""
        held = self._scarce
        if self._things.keys() - held:
            held = held | undisputed(old, self._things, crops, deadline.share(0.2))
        dropped = [one for one in self.start.things if one not in self._classes.values()]
        return Rehearsal(old, held, self._rows(held), dropped, crops, deadline) if held else None

    def _tune(
        self, part: str, build: Callable[[int, int], Network], count: int, deadline: Deadline
    ) -> list[str]:
        start = self.start
        old, network = build(len(start.classes), len(start.things)), build(*self.shape)
        load_weights(old, start.file(f"{part}.npz"))
        inherit(network, old, self._classes, self._rows(self._classes))
        checkpoint = self.shop.work / f"{part}.npz"
        done = resume(network, checkpoint)
        for one in (old.eval(), network):
            place(one, self.device)

        pool = self.pool([Group(1, self.sources(partial(self._boxes, old)))], deadline)
        gpu = self.device.type == "cuda"
        crops = batches(pool, self.style(CROP, ZOOM), count * (4 if gpu else 1), self.device)
        if not done and len(self._classes) < len(self.frames.classes):
            fit_new_rows(network, crops, list(self._classes), deadline.share(0.3))
        rehearsal = self._rehearsal(old, crops, deadline.share(0.15))
        # On a CPU, its gradients would take most of each step. And dreams cannot hold it.
        freeze(network, backbone=not gpu or bool(self._scarce))
        rehearse = partial(rehearsal.loss, network) if rehearsal else None
        learner = Learner(network, self.task, RATES[part], rehearse)
        fit(learner, crops, done, deadline, checkpoint, self.shop.note_time)
        save_weights(network, self.file(f"{part}.npz"))
        return self.frames_data() + self._inherited(part)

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
