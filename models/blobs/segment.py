"""Segmenting one image with a model."""

from functools import cached_property

import cv2
import numpy as np

from ...stream.messages import UNLABELLED, Detections
from ..hough.windows import pixel_boxes
from .boundaries import boundary_map, edge_weights
from .gibbs import Field, Weights
from .model import BlobModel
from .patches import Patches
from .posterior import Posterior
from .sampler import SWEEPS, Chain, from_boxes, from_patches

HELD = Weights(words=3.0, colour=1.2, position=1.0, gamma=0.8, bias=2.0, outline=1.6)
FREE = Weights(words=1.5, colour=0.3, position=1.0, gamma=2.0, bias=1.2, rarity=0.4)
SURE = 0.75  # nats that a pixel gains when a held blob always takes it, and loses when never
MARGIN, LEAST_MARGIN = 0.25, 3  # where boxes' background colours are taken: in sides, and in cells
FEWEST_PATCHES = 8  # for a free blob to count as an object
EVEN_EVIDENCE = 1.0  # a free blob with this mean evidence scores one half


class View:
    """An image, described once for any number of models and starts."""

    def __init__(self, image: np.ndarray) -> None:
        self.patches = Patches(image)
        self._colours = self.patches.colours.astype(np.float32)
        self._edges = edge_weights(boundary_map(self.patches))

    @cached_property
    def descriptors(self) -> np.ndarray:
        return self.patches.describe(np.arange(np.prod(self.patches.shape)))

    def field(self, model: BlobModel, boxes: np.ndarray | None = None) -> Field:
        """The model's evidence at every patch, or only inside (n, 4) boxes of the image."""
        shape = (*self.patches.shape, len(model.things) + 1)
        if boxes is None:
            evidence = model.evidence(model.vocabulary.words(self.descriptors), boxed=False)
        else:
            which = np.flatnonzero(self.patches.within(self.patches.on_grid(boxes)))
            words = model.vocabulary.words(self.patches.describe(which))
            evidence = np.zeros((shape[0] * shape[1], shape[2]), np.float32)
            evidence[which] = model.evidence(words, boxed=True)
        return Field(evidence.reshape(shape), model.rarities, self._colours, self._edges)

    def hold(
        self, model: BlobModel, boxes: np.ndarray, categories: np.ndarray
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        """Section 5.5.2: each blob keeps its box and category. Category 0 has no words.

        Gives the boxes' (n, 4) int32 windows of pixels, and uint8 255 p(blob) over each.
        """
        field, size = self.field(model, boxes), self.patches.size
        windows, boxes = pixel_boxes(boxes, *size), self.patches.on_grid(boxes)
        ground = np.flatnonzero(self.patches.within(boxes, MARGIN, LEAST_MARGIN))
        chain = Chain(field, boxes, categories, from_boxes(field, boxes), ground, spares=0)
        chain.blobs.outlines[1:] = model.outlines.log_odds(self.patches, boxes, categories)
        posterior, figures = chain.run(HELD, hold=True), []
        for blob, window in enumerate(windows, 1):
            # The outline is finer than the grid in a small box, and the draws are too sure.
            drawn = posterior.figure(blob, window, size) * np.float32(2 / 255) - 1
            odds = cv2.resize(chain.blobs.outlines[blob], drawn.shape[::-1]) + SURE * drawn
            figures.append(cv2.convertScaleAbs(255 / (1 + cv2.exp(-odds))))
        return windows, figures

    def search(
        self,
        field: Field,
        start: tuple[np.ndarray, np.ndarray] | None = None,
        weights: Weights = FREE,
    ) -> Posterior:
        """Section 3.4 in full, from patches or from a `start` of boxes and categories."""
        if start is None:
            boxes, categories, owners = from_patches(field)
        else:
            boxes, categories = self.patches.on_grid(start[0]), start[1]
            owners = from_boxes(field, boxes)
        chain = Chain(field, boxes, categories, owners, np.arange(owners.size), spares=SWEEPS)
        return chain.run(weights, hold=field.evidence.shape[2] == 1)  # no thing, so no new blob

    def masks(self, model: BlobModel, boxes: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """(H, W) uint8: each boxed thing's class id on its pixels, and UNLABELLED elsewhere."""
        boxes, classes = np.reshape(boxes, (-1, 4)), np.asarray(classes, np.uint8)
        categories = model.categories(classes)
        seen = self.patches.on_grid(boxes)
        kept = (categories > 0) & (seen[:, 2:] > seen[:, :2]).all(1)
        labels = np.full(self.patches.size, UNLABELLED, np.uint8)
        if kept.any():
            best, found = np.full_like(labels, 127), self.hold(model, boxes[kept], categories[kept])
            for (x1, y1, x2, y2), figure, thing in zip(*found, classes[kept], strict=True):
                inside = np.s_[y1:y2, x1:x2]
                labels[inside][figure > best[inside]] = thing
                np.maximum(best[inside], figure, out=best[inside])
        return labels


def instances(
    posterior: Posterior, field: Field, model: BlobModel, size: tuple[int, ...]
) -> tuple[np.ndarray, Detections]:
    """The numbers of the last draw's blobs, and those blobs as detections in an image of `size`.

    A score is the logistic function of the blob's mean evidence for its category.
    """
    owners, categories = posterior.owners[-1], posterior.categories[-1]
    numbers = 1 + np.flatnonzero(np.bincount(owners.ravel())[1:] >= FEWEST_PATCHES)
    boxes, odds = np.empty((len(numbers), 4)), np.empty(len(numbers))
    for row, blob in enumerate(numbers.tolist()):
        y, x = np.divmod(np.flatnonzero(owners == blob), owners.shape[1])
        boxes[row] = x.min(), y[0], x.max() + 1, y[-1] + 1
        odds[row] = field.evidence[y, x, categories[blob]].mean()
    boxes = boxes / np.tile(owners.shape[::-1], 2) * np.tile(size[1::-1], 2)
    order = np.argsort(-odds, kind="stable")
    scores = 1 / (1 + np.exp(EVEN_EVIDENCE - odds[order]))
    classes = model.things[categories[numbers[order]] - 1]
    found = Detections(boxes[order].astype(np.float32), classes, scores.astype(np.float32))
    return numbers[order], found
