"""objects.jsonl: one line a frame."""

from itertools import islice
from pathlib import Path

import msgspec

from ..messages import Picture, Scene
from . import rle
from .files import writing
from .result import scale_objects


class ObjectWriter:
    def __init__(self, path: Path, class_names: list[str]) -> None:
        self._path, self._class_names = path, class_names
        with writing(path):
            self._file = path.open("ab", buffering=0)

    def keep(self, frames: int | None) -> None:
        """Go on after this many of the file's whole lines, or after all."""
        with writing(self._path), self._path.open("rb") as file:
            size = sum(len(line) for line in islice(file, frames) if line.endswith(b"\n"))
            self._file.truncate(size)
            self._file.seek(size)

    def write(self, picture: Picture, scene: Scene) -> None:
        width, height = picture.width, picture.height
        found = scale_objects(scene, width, height, self._class_names)
        masks = rle.encode(scene.instances, len(found), width, height)
        objects = [
            {
                "track": one.track,
                "class": one.name,
                "score": one.score,
                "box": one.box,
                "mask": {"size": [height, width], "counts": counts},
            }
            for one, counts in zip(found, masks, strict=True)
        ]
        line = {"frame": picture.number, "time": round(picture.time, 6), "objects": objects}
        self._append(msgspec.json.encode(line) + b"\n")

    def close(self) -> None:
        with writing(self._path):
            self._file.close()

    def _append(self, line: bytes) -> None:
        """One system call, unless the disk fills: then the part that was written is taken back."""
        with writing(self._path):
            start = self._file.tell()
            try:
                while line:
                    line = line[self._file.write(line) :]
            except OSError:
                self._file.truncate(start)
                raise
