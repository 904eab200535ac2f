"""The parts of the paper preset. None needs torch."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ...stream.messages import UNLABELLED, WORKING_SIDE
from ...stream.outputs.result import scale_map
from ..deadline import Deadline
from ..folder import Model
from ..network.training.examples import Example
from .frames import spread, thinned
from .recipe import FEWEST_FRAMES, MOST_FRAMES, Recipe, described

if TYPE_CHECKING:
    from ..crf.fitting import Sample

FITTED_FRAMES = 34  # the most that the CRF is fitted on
ROUGH_FRAMES, ROUGH_ROUNDS = 40, 30  # for the classifier that fills in frames with only boxes
# Seconds for each frame, on one core
FITTING, DETECTING = 2.0, 0.1


@dataclass
class PaperRecipe(Recipe):
    # Runs the preset's stages before the CRF on images with their labels
    observe: Callable[[Model, Iterable[tuple[np.ndarray, np.ndarray]]], Iterable["Sample"]]

    def textons(self, deadline: Deadline) -> list[str]:
        from ..textons.training import train

        examples, classes = self._examples(deadline), self.frames.classes
        model = train(examples, len(classes), mirrored=self.frames.familiar, deadline=deadline)
        model.save(self.file("textons.npz"))
        return described(examples)

    def paper_forest(self, deadline: Deadline) -> list[str]:
        from ..detection.training import standard_frame
        from ..hough.training import train

        examples = self._examples(deadline)
        forest = train(map(standard_frame, examples), self.frames.things, deadline=deadline)
        forest.save(self.file("paper-forest.npz"))
        return described(examples)

    def hog(self, deadline: Deadline) -> list[str]:
        from ..hog.training import train

        examples = self._for_detectors(deadline)
        train(examples, self.frames.things, deadline=deadline).save(self.file("hog.npz"))
        return described(examples)

    def hough_detector(self, deadline: Deadline) -> list[str]:
        from ..hough.mining import train

        examples = self._for_detectors(deadline)
        train(examples, self.frames.things, deadline=deadline).save(self.file("hough-detector.npz"))
        return described(examples)

    def crf(self, deadline: Deadline) -> list[str]:
        """On frames that the other parts have not seen, if any has a mask."""
        from ..crf.fitted import FILE, save_fitted
        from ..crf.fitting import fit_rows

        most = deadline.affords(FITTING, 2, FITTED_FRAMES)
        unseen = thinned([item for item in self.frames.held_out if item.mask], most)
        examples = [self.frames.example(item, WORKING_SIDE, self.shop.out) for item in unseen]
        examples = examples or thinned(self._examples(deadline), most)
        pairs = deadline.share(0.5).within([(one.image, one.labels) for one in examples], 2)
        samples = list(self.observe(self.shop.model, pairs))
        save_fitted(self.file(FILE), fit_rows(samples, self.frames.classes, deadline))
        return [f"{len(samples)} validation frames"] if unseen else described(examples)

    def _examples(self, deadline: Deadline) -> list[Example]:
        """The first part to ask reads them for all."""
        if not self._held:
            self._held += self._filled(self.read(self.items, deadline.share(0.2)), deadline)
        return self._held

    @cached_property
    def _held(self) -> list[Example]:
        return []

    def _for_detectors(self, deadline: Deadline) -> list[Example]:
        examples, each = self._examples(deadline), DETECTING * max(len(self.frames.things) / 3, 1)
        return thinned(examples, deadline.affords(each, 2 * FEWEST_FRAMES, MOST_FRAMES))

    def _filled(self, examples: list[Example], deadline: Deadline) -> list[Example]:
        """Around a frame's boxed objects, void would teach nothing against false ones.

        It gets the likeliest class that has no boxes, by a rough classifier of the true masks.
        """
        from ..textons.training import train

        frames = self.frames
        if frames.background is not None or not any(example.partial for example in examples):
            return examples
        others = np.setdiff1d(np.arange(len(frames.classes)), frames.boxed_things).astype(np.uint8)
        masked = self.read(spread(frames.masked)[:ROUGH_FRAMES], deadline.share(0.05))
        early, count = deadline.share(0.1), len(frames.classes)
        rough = (
            train(masked, count, rounds=[ROUGH_ROUNDS], views=1, deadline=early) if masked else None
        )

        def filled(example: Example) -> Example:
            best = rough.scores(example.image)[others].argmax(0) if rough else [[0]]
            guess = scale_map(others[best], *example.labels.shape[::-1])
            labels = np.where(example.labels == UNLABELLED, guess, example.labels)
            return replace(example, labels=labels)

        return [filled(example) if example.partial else example for example in examples]
