"""Learning a vocabulary and the category models from masks."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import cv2
import numpy as np

from ...stream.errors import InputError
from ..detection.training import Example, check_example
from .kmeans import KMeans
from .model import BlobModel, category_table
from .outlines import Outlines
from .patches import Patches
from .trees import Trees
from .words import count_words

PATCHES = 600_000  # about the most that are sampled, whatever the number of frames
FRAME_PATCHES = 12_000  # the most of each frame's share
# Of a frame's share: for the far background, for each thing, and for the ground around each
FAR, THING = 0.3, 0.25
ALL_THINGS = 1.75  # the most of those together, however many classes a frame shows
MARGIN, LEAST_MARGIN = 0.05, 1  # how far around a box its ground reaches: in sides, and in cells


class Sample(NamedTuple):
    """Labelled patches."""

    descriptors: np.ndarray  # (n, SIZE) uint8
    columns: np.ndarray  # (n,) int64: each one's column of `BlobModel.counts`
    areas: np.ndarray  # (frames, L + 1) int64: each category's patches, sampled or not

    @classmethod
    def join(cls, samples: Iterable[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*samples, strict=True)))


def train(examples: Iterable[Example], things: Sequence[int], seed: int = 0) -> BlobModel:
    """Learn the class ids `things`. All else, unlabelled pixels included, is background.

    The same arguments give the same model. A sequence's frames are taken one at a time, and
    again for each round of the outlines. A frame takes about 0.3 s of CPU.
    """
    frames = examples if isinstance(examples, Sequence) else list(examples)
    if not frames:
        raise InputError("the blob model needs at least one frame")
    random, share = np.random.default_rng(seed), frame_share(len(frames))
    patches = Sample.join(sample_example(frame, things, share, random) for frame in frames)
    return fit(patches, things, Outlines.fit(frames, things, share, random), random)


def frame_share(frames: int) -> int:
    return min(FRAME_PATCHES, PATCHES // max(frames, 1))


def sample_example(
    example: Example, things: Sequence[int], share: int, random: np.random.Generator
) -> Sample:
    check_example(example)
    return sample(Patches(example.image), example, things, share, random)


def sample(
    patches: Patches,
    example: Example,
    things: Sequence[int],
    share: int,
    random: np.random.Generator,
) -> Sample:
    """Some of a frame's patches, with things and the ground around them far above their share."""
    centres = cv2.resize(example.labels, patches.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    columns = cv2.LUT(centres, category_table(np.array(things, np.uint8))).astype(np.int64).ravel()
    areas = np.bincount(columns, minlength=len(things) + 1)
    boxes, classes = np.reshape(example.boxes, (-1, 4)), np.asarray(example.classes)
    for ground, thing in enumerate(things, len(things) + 1):
        if len(own := patches.on_grid(boxes[classes == thing])):
            columns[patches.within(own, MARGIN, LEAST_MARGIN).ravel() & (columns == 0)] = ground
    chosen, present = [], np.flatnonzero(np.bincount(columns)).tolist()
    for column in present:
        own, most = (
            np.flatnonzero(columns == column),
            min(THING, ALL_THINGS / len(present)) if column else FAR,
        )
        chosen.append(random.choice(own, min(len(own), int(most * share) + 1), replace=False))
    which = np.sort(np.concatenate(chosen))
    return Sample(patches.describe(which), columns[which], areas[None])


def fit(
    patches: Sample, things: Sequence[int], outlines: Outlines, random: np.random.Generator
) -> BlobModel:
    return count(Trees.fit(patches.descriptors, patches.columns, random), patches, things, outlines)


def count(
    vocabulary: Trees | KMeans, patches: Sample, things: Sequence[int], outlines: Outlines
) -> BlobModel:
    """The category models: how often each word occurs in each category."""
    counts = count_words(vocabulary, patches.descriptors, patches.columns, 2 * len(things) + 1)
    areas = patches.areas.sum(0, np.uint64)
    return BlobModel(np.array(things, np.uint8), vocabulary, counts, areas, outlines)
