"""A photo's size and EXIF orientation, and labels that were drawn without regard to it."""

from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from PIL import ExifTags, Image

from ...stream.errors import InputError
from ...stream.outputs.result import scale_map
from ...stream.video.stills import open_image

ASPECT_SLACK = 0.02


class Photo(NamedTuple):
    path: Path
    width: int  # upright
    height: int
    orientation: int  # EXIF's: from 5 to 8, rows are stored as columns

    @classmethod
    def open(cls, path: Path) -> Self:
        """Read the header alone."""
        with open_image(path) as image:
            # PNG's own getexif decodes the pixels, and Pillow turns a TIFF by itself.
            exif = {} if image.format == "TIFF" else Image.Image.getexif(image)
            orientation = exif.get(ExifTags.Base.Orientation, 1)
            width, height = image.size[::-1] if orientation in range(5, 9) else image.size
            return cls(path, width, height, orientation if orientation in range(9) else 1)

    def is_sideways(self, shape: tuple[int, ...], mask: Path) -> bool:
        """Whether a mask fits the photo as stored, not upright. Raises if it fits neither way."""
        if shape == (self.height, self.width):
            return False
        if shape == (self.width, self.height) and self.orientation >= 5:
            return True
        raise self._misfit(f"{mask} is", shape[1], shape[0])

    def upright_mask(self, labels: np.ndarray, mask: Path) -> np.ndarray:
        if not self.is_sideways(labels.shape, mask):
            return labels
        across, down = self._flips
        return np.ascontiguousarray(labels.T[:: -1 if down else 1, :: -1 if across else 1])

    def upright_boxes(
        self, boxes: np.ndarray, size: tuple[float, float] | None, file: Path
    ) -> np.ndarray:
        """(n, 4) boxes in the photo's pixels, from those drawn on a copy of this `size`."""
        width, height = size or (self.width, self.height)
        shares = boxes / (width, height, width, height)
        if self._is_turned(width, height, file):
            shares = shares[:, [1, 0, 3, 2]]
            for axis in np.flatnonzero(self._flips):
                shares[:, [axis, axis + 2]] = 1 - shares[:, [axis + 2, axis]]
        return shares.clip(0, 1) * (self.width, self.height, self.width, self.height)

    def upright_drawing(self, labels: np.ndarray, file: Path) -> np.ndarray:
        """(H, W) labels of the photo, from those drawn on a copy of any size."""
        size = self.width, self.height
        turned = self._is_turned(labels.shape[1], labels.shape[0], file)
        return self.upright_mask(scale_map(labels, *(size[::-1] if turned else size)), file)

    def _is_turned(self, width: float, height: float, file: Path) -> bool:
        """Whether a copy of this size is of the photo as stored. Raises if it fits neither way."""
        if self._has_aspect(width, height):
            return False
        if self.orientation >= 5 and self._has_aspect(height, width):
            return True
        raise self._misfit(f"{file} says", width, height)

    @property
    def _flips(self) -> tuple[bool, bool]:
        """Across and down, after rows and columns have changed places."""
        return self.orientation in (6, 7), self.orientation in (7, 8)

    def _has_aspect(self, width: float, height: float) -> bool:
        return abs(width * self.height / (height * self.width) - 1) <= ASPECT_SLACK

    def _misfit(self, claim: str, width: float, height: float) -> "MisfitError":
        mine = f"{self.path.name} is {self.width}x{self.height}"
        return MisfitError(f"{claim} {width:g}x{height:g} but {mine}")


class MisfitError(InputError):
    """Labels are not the size of their image."""
