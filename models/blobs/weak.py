"""Weak supervision (section 5.5.2): masks from boxes, and category models from those masks."""

from collections.abc import Sequence

import numpy as np

from ...stream.errors import InputError
from ..datasets.instances import Boxed
from ..detection.training import Example
from .model import BlobModel, blank_model
from .segment import View
from .training import Sample, fit, frame_share, sample, sample_example

BoxedFrame = tuple[np.ndarray, np.ndarray, np.ndarray]  # image, (n, 4) boxes, (n,) class ids


def masks_from_boxes(
    masked: Sequence[Example], boxed: Sequence[BoxedFrame], things: Sequence[int], seed: int = 0
) -> tuple[BlobModel, list[np.ndarray]]:
    """A model of the class ids `things` from both kinds of frame, and labels for the `boxed` ones.

    Labels are (H, W) uint8: a thing's class id on its pixels, and 255 elsewhere. `masked` may be
    empty. Frames are taken one at a time, so the sequences may read them on demand.
    """
    if not masked and not boxed:
        raise InputError("the blob model needs at least one frame")
    random = np.random.default_rng(seed)
    share = frame_share(len(masked))
    known = [sample_example(example, things, share, random) for example in masked]
    model, labels = fit(Sample.join(known), things, random) if masked else blank_model(things), []
    share = frame_share(len(masked) + len(boxed))
    known = [sample_example(example, things, share, random) for example in masked]
    for _ in range(0 if not boxed else 1 if masked else 2):
        labels, guessed = [], []
        for image, boxes, classes in boxed:
            view, boxes = View(image), np.reshape(boxes, (-1, 4))
            labels.append(view.masks(model, boxes, np.asarray(classes, np.uint8)))
            guessed.append(
                sample(
                    view.patches, Boxed(image, labels[-1], boxes, classes), things, share, random
                )
            )
        model = fit(Sample.join(known + guessed), things, random)
    return model, labels
