"""The parts of the paper preset. None needs torch."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from tqdm import tqdm

from ...stream.errors import InputError
from ...stream.video.stills import read_image
from ..datasets import camvid
from ..datasets.instances import Boxed
from ..folder import Model
from .recipe import THINGS, Recipe

if TYPE_CHECKING:
    from ..crf.fitting import Sample

FITTED_FRAMES = 40  # the most of `val` that the CRF is fitted on


@dataclass
class PaperRecipe(Recipe):
    # Runs the preset's stages before the CRF on labelled frames
    observe: Callable[[Model, list[tuple[Path, Path]]], Iterable["Sample"]]

    def textons(self) -> list[str]:
        from ..textons.training import train

        train(self._examples, len(camvid.CLASSES)).save(self.out / "textons.npz")
        return [f"{len(self._examples)} labelled frames"]

    def paper_forest(self) -> list[str]:
        from ..detection.training import standard_frame
        from ..hough.training import train

        train(map(standard_frame, self._examples), THINGS).save(self.out / "paper-forest.npz")
        return self._boxed_data()

    def hog(self) -> list[str]:
        from ..hog.training import train

        train(self._examples, THINGS).save(self.out / "hog.npz")
        return self._boxed_data()

    def hough_detector(self) -> list[str]:
        from ..hough.mining import train

        train(self._examples, THINGS).save(self.out / "hough-detector.npz")
        return self._boxed_data()

    def crf(self) -> list[str]:
        from ..crf.fitted import FILE, save_fitted
        from ..crf.fitting import fit_rows

        pairs = camvid.pairs(self.dataset, "val")
        pairs = pairs[:: -(-len(pairs) // FITTED_FRAMES)]
        samples = list(self.observe(self.model(), pairs))
        save_fitted(self.out / FILE, fit_rows(samples, camvid.CLASSES))
        return [f"{len(samples)} labelled frames of val"]

    @cached_property
    def _examples(self) -> list[Boxed]:
        pairs = tqdm(camvid.pairs(self.dataset, "train"), "Reading", unit="frame", disable=None)
        return [Boxed.of(*read_pair(*pair), THINGS) for pair in pairs]

    def _boxed_data(self) -> list[str]:
        return [f"{len(self._examples)} labelled frames, with boxes cut from their masks"]


def read_pair(image_path: Path, mask_path: Path) -> tuple[np.ndarray, np.ndarray]:
    """(H, W, 3) uint8 RGB and its (H, W) uint8 labels."""
    image, labels = read_image(image_path), camvid.read_mask(mask_path)
    if image.shape[:2] != labels.shape:
        raise InputError(f"{mask_path} is not the size of its image")
    return image, labels
