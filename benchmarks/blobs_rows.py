"""The rows of `blobs.py`: each is one way to label a frame's things."""

# The checker cannot follow the mapping from these folders to the installed package.
# pyright: reportMissingImports=false

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from scenelabel.models.blobs.gibbs import Field, Weights
from scenelabel.models.blobs.model import BlobModel
from scenelabel.models.blobs.posterior import Posterior
from scenelabel.models.blobs.sampler import START_EVIDENCE, Chain
from scenelabel.models.blobs.segment import FREE, View
from scenelabel.models.boxes import areas, window
from scenelabel.models.datasets.instances import Boxed
from scenelabel.models.grabcut import grabcut
from scenelabel.stream.messages import UNLABELLED, Detections

# With no extents, a category's size is its prior, so the words' power must match that of a start.
PLACELESS = FREE._replace(words=1 / START_EVIDENCE, position=0, gamma=0, bias=0, rarity=0)


class Trial:
    """One frame, described once for all the rows. Each method gives (H, W) uint8 class ids."""

    def __init__(self, truth: Boxed, detections: Detections) -> None:
        self.truth, self._detections = truth, detections
        self._view = View(truth.image)
        self._fields: dict[int, Field] = {}

    def field(self, model: BlobModel) -> Field:
        if id(model) not in self._fields:
            self._fields[id(model)] = self._view.field(model)
        return self._fields[id(model)]

    def naive(self, model: BlobModel, weights: Weights = FREE) -> np.ndarray:
        return self._labels(model, self._view.search(self.field(model), None, weights))

    def detected(self, model: BlobModel) -> np.ndarray:
        start = self._detections.boxes, model.categories(self._detections.classes)
        return self._labels(model, self._view.search(self.field(model), start))

    def held(self, model: BlobModel) -> np.ndarray:
        return self._view.masks(model, self._detections.boxes, self._detections.classes)

    def boxed(self, model: BlobModel) -> np.ndarray:
        return self._view.masks(model, self.truth.boxes, self.truth.classes)

    def words_alone(self, model: BlobModel) -> np.ndarray:
        categories = np.arange(len(model.things) + 1)
        return self._labels(model, Posterior(self._classified(model)[None], categories[None]))

    def placeless(self, model: BlobModel) -> np.ndarray:
        """No positions and no MRF: each category is one blob that spans the frame."""
        owners, things = self._classified(model), np.arange(1, len(model.things) + 1)
        boxes = np.tile([0, 0, *owners.shape[::-1]], (len(things), 1))
        chain = Chain(self.field(model), boxes, things, owners, np.arange(owners.size), spares=0)
        return self._labels(model, chain.run(PLACELESS, hold=True))

    def filled(self, detected: bool = False) -> np.ndarray:
        return self._painted(self._detections if detected else self.truth, lambda _: np.s_[:])

    def ellipses(self) -> np.ndarray:
        def ellipse(box: np.ndarray) -> np.ndarray:
            x, y = (((2 * np.arange(side) + 1) / side - 1) ** 2 for side in box[2:] - box[:2])
            return x + y[:, None] <= 1

        return self._painted(self.truth, ellipse)

    def cut(self, core: tuple[float, float]) -> np.ndarray:
        image = self.truth.image
        return self._painted(self.truth, lambda b: grabcut(image, b, core) > 0)

    def centres(self) -> np.ndarray:
        """The truth at the patches' centres."""
        size = self._view.patches.shape[::-1]
        return cv2.resize(self.truth.labels, size, interpolation=cv2.INTER_NEAREST_EXACT)

    def _classified(self, model: BlobModel) -> np.ndarray:
        field = self.field(model)
        return (field.evidence - START_EVIDENCE * field.rarities).argmax(2)

    def _labels(self, model: BlobModel, posterior: Posterior) -> np.ndarray:
        ids = np.r_[UNLABELLED, model.things].astype(np.uint8)
        return ids[posterior.labels(self.truth.labels.shape)]

    def _painted(
        self, found: Boxed | Detections, figure: Callable[[np.ndarray], Any]
    ) -> np.ndarray:
        """Each box's figure, with smaller boxes on top."""
        labels = np.full_like(self.truth.labels, UNLABELLED)
        for i in np.argsort(-areas(found.boxes), kind="stable"):
            labels[window(found.boxes[i])][figure(found.boxes[i].astype(int))] = found.classes[i]
        return labels
