"""Weak supervision (section 5.5.2): masks from boxes, and category models from those masks."""

from collections.abc import Sequence

import numpy as np

from ...stream.errors import InputError
from ..datasets.instances import Boxed
from ..detection.training import Example
from .model import BlobModel, blank_model
from .outlines import Outlines
from .segment import View
from .training import Sample, fit, frame_share, sample, sample_example

BoxedFrame = tuple[np.ndarray, np.ndarray, np.ndarray]  # image, (n, 4) boxes, (n,) class ids


def masks_from_boxes(
    masked: Sequence[Example], boxed: Sequence[BoxedFrame], things: Sequence[int], seed: int = 0
) -> tuple[BlobModel, list[np.ndarray]]:
    """A model of the class ids `things` from both kinds of frame, and labels for the `boxed` ones.

    Labels are (H, W) uint8: a thing's class id on its pixels, and 255 elsewhere. `masked` may be
    empty. Frames are taken one at a time, so the sequences may read them on demand. A boxed frame
    takes 50 ms of CPU, or twice that with no masks, beside the cost of training twice.
    """
    if not masked and not boxed:
        raise InputError("the blob model needs at least one frame")
    random = np.random.default_rng(seed)
    model, share = blank_model(things), frame_share(len(masked))
    known = [sample_example(frame, things, share, random) for frame in masked]
    if masked:  # only here, since outlines learnt from their own masks would confirm themselves
        outlines = Outlines.fit(masked, things, share, random)
        model = fit(Sample.join(known), things, outlines, random)
    labels, share = [], frame_share(len(boxed))
    rounds = 1 if masked else 2  # the first of two has no words to go by. More gain nothing.
    for _ in range(rounds if boxed else 0):
        labels, samples = [], known.copy()
        for image, boxes, classes in boxed:
            view, found = View(image), (np.reshape(boxes, (-1, 4)), np.asarray(classes, np.uint8))
            labels.append(view.masks(model, *found))
            example = Boxed(image, labels[-1], *found)
            samples.append(sample(view.patches, example, things, share, random))
        model = fit(Sample.join(samples), things, model.outlines, random)
    return model, labels
