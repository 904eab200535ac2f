"""Pixel accuracy of label maps against the truth."""

from dataclasses import dataclass, field

import numpy as np

from ...stream.errors import InputError


@dataclass(frozen=True)
class Scores:
    """Percentages. A class that the truth never shows is left out, of the means too."""

    miou: float
    accuracy: float
    mean_recall: float
    iou: dict[str, float]
    recall: dict[str, float]
    # (classes, classes + 1) pixels by true and predicted class; the last column is for no class
    confusion: np.ndarray = field(repr=False, compare=False)


class Confusion:
    """Counts pixels by true and predicted class.

    A true id beyond the named classes is void and not scored. A predicted one is a miss.
    """

    def __init__(self, names: list[str]) -> None:
        self.names = names
        self.counts = np.zeros((256, 256), np.int64)

    def add(self, truth: np.ndarray, predicted: np.ndarray) -> None:
        """Count one pair of (H, W) uint8 label maps."""
        if truth.shape != predicted.shape:
            raise InputError(f"the truth is {truth.shape} but the labels are {predicted.shape}")
        pairs = truth.astype(np.intp) * 256 + predicted
        self.counts += np.bincount(pairs.ravel(), minlength=256 * 256).reshape(256, 256)

    def scores(self) -> Scores:
        counts = self.counts[: len(self.names)]
        present = np.flatnonzero(counts.sum(axis=1))
        if not len(present):
            raise InputError("the truth has no labelled pixel")
        hits = counts[present, present]
        actual, claimed = counts.sum(axis=1)[present], counts.sum(axis=0)[present]
        iou, recall = 100 * hits / (actual + claimed - hits), 100 * hits / actual
        names = [self.names[index] for index in present]
        return Scores(
            miou=float(iou.mean()),
            accuracy=float(100 * hits.sum() / actual.sum()),
            mean_recall=float(recall.mean()),
            iou=dict(zip(names, iou.tolist(), strict=True)),
            recall=dict(zip(names, recall.tolist(), strict=True)),
            confusion=np.c_[counts[:, : len(counts)], counts[:, len(counts) :].sum(axis=1)],
        )
