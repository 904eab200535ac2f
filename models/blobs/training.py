"""Learning a vocabulary and the category models from masks."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import cv2
import numpy as np

from ...stream.errors import InputError
from ..detection.training import Example, check_example
from .kmeans import KMeans
from .model import BlobModel, category_table
from .outlines import log_odds, outline_sums
from .patches import Patches
from .trees import Trees

PATCHES = 600_000  # about the most that are sampled, whatever the number of frames
FRAME_PATCHES = 12_000  # the most of each frame's share
# Of a frame's share: for the far background, for each thing, and for the ground around each
FAR, THING = 0.3, 0.25
ALL_THINGS = 1.75  # the most of those together, however many classes a frame shows
MARGIN, LEAST_MARGIN = 0.05, 1  # how far around a box its ground reaches: in sides, and in cells
CHUNK = 1 << 16  # patches whose words are held at once


class Sample(NamedTuple):
    """Labelled patches."""

    descriptors: np.ndarray  # (n, SIZE) uint8
    columns: np.ndarray  # (n,) int64: each one's column of `BlobModel.counts`
    areas: np.ndarray  # (frames, L + 1) int64: each category's patches, sampled or not
    outlines: np.ndarray  # (frames, ...) float32: see `outline_sums`

    @classmethod
    def join(cls, samples: Iterable[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*samples, strict=True)))


def train(examples: Iterable[Example], things: Sequence[int], seed: int = 0) -> BlobModel:
    """Learn the class ids `things`. All else, unlabelled pixels included, is background.

    The same arguments give the same model. A sequence's frames are taken one at a time.
    The trees take up to 5 s of CPU, and each frame 15 ms.
    """
    frames = examples if isinstance(examples, Sequence) else list(examples)
    if not frames:
        raise InputError("the blob model needs at least one frame")
    random, share = np.random.default_rng(seed), frame_share(len(frames))
    samples = (sample_example(frame, things, share, random) for frame in frames)
    return fit(Sample.join(samples), things, random)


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
    outlines = outline_sums(example.labels, boxes, classes, things)
    return Sample(patches.describe(which), columns[which], areas[None], outlines[None])


def fit(patches: Sample, things: Sequence[int], random: np.random.Generator) -> BlobModel:
    return count(Trees.fit(patches.descriptors, patches.columns, random), patches, things)


def count(vocabulary: Trees | KMeans, patches: Sample, things: Sequence[int]) -> BlobModel:
    """The category models: how often each word occurs in each category."""
    shape = sum(vocabulary.sizes), 2 * len(things) + 1
    counts = np.zeros(shape, np.uint32)
    for start in range(0, len(patches.columns), CHUNK):
        descriptors, columns = (array[start : start + CHUNK] for array in patches[:2])
        cells = vocabulary.words(descriptors) * np.int64(shape[1]) + columns[:, None]
        counts += np.bincount(cells.ravel(), minlength=counts.size).astype(np.uint32).reshape(shape)
    areas, outlines = patches.areas.sum(0, np.uint64), log_odds(patches.outlines.sum(0))
    return BlobModel(np.array(things, np.uint8), vocabulary, counts, areas, outlines)
