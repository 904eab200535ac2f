"""Weak supervision (section 5.5.2): masks from boxes, and category models from those masks."""

from collections.abc import Sequence

import numpy as np

from ..datasets.instances import Boxed
from ..detection.training import Example
from .model import BlobModel, blank_model
from .segment import View
from .training import Sample, fit, frame_share, sample, sample_example, train

BoxedFrame = tuple[np.ndarray, np.ndarray, np.ndarray]  # image, (n, 4) boxes, (n,) class ids


def first_model(
    masked: Sequence[Example], boxed: Sequence[BoxedFrame], things: Sequence[int]
) -> BlobModel:
    """The model of the class ids `things` to mask frames with. It reads `boxed` only with no masks.

    It then learns its words from what colour and position alone make of the boxes.
    """
    if masked or not boxed:
        return train(masked, things)
    return relearn(blank_model(things), [], boxed)


def mask(model: BlobModel, image: np.ndarray, boxes: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """(H, W) uint8: each boxed thing's class id on its pixels, and 255 elsewhere."""
    return View(image).masks(model, boxes, classes)


def relearn(model: BlobModel, masked: Sequence[Example], boxed: Sequence[BoxedFrame]) -> BlobModel:
    """New words and category models, from the given masks and from the model's masks of `boxed`.

    The outlines stay, since learnt from their own masks they would confirm themselves.
    Frames are taken one at a time, so the sequences may read them on demand.
    """
    random, things = np.random.default_rng(0), model.things.tolist()
    samples = [sample_example(one, things, frame_share(len(masked)), random) for one in masked]
    for image, boxes, classes in boxed:
        view = View(image)
        example = Boxed(image, view.masks(model, boxes, classes), boxes, classes)
        samples.append(sample(view.patches, example, things, frame_share(len(boxed)), random))
    return fit(Sample.join(samples), things, model.outlines, random)
