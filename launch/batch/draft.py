"""A share's scenes, kept on disk from its labelling until its track ids are known."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import msgpack
import msgspec

from ...models.folder import Model
from ...stream.messages import Picture, Scene
from ...stream.outputs.files import writing
from ...stream.recording.schema import SCENE, Class
from ...stream.recording.translate import Restorer, store

FILE = "scenes.msgpack"


class DraftWriter:
    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE
        with writing(self._path):
            self._file = self._path.open("wb")

    def write(self, picture: Picture, scene: Scene) -> None:
        stored = msgspec.msgpack.encode(store(replace(scene, confidence=None)))
        entry = replace(picture, yuv=None), scene.labels.shape[::-1], stored
        with writing(self._path):
            self._file.write(msgspec.msgpack.encode(entry))

    def close(self) -> None:
        with writing(self._path):
            self._file.close()


def read_draft(folder: Path, model: Model) -> Iterator[tuple[Picture, Scene]]:
    """The pictures come without their pixels."""
    classes = [Class(label.name, label.colour, label.thing) for label in model.classes]
    with (folder / FILE).open("rb") as file:
        for picture, size, stored in msgpack.Unpacker(file):
            yield Picture(**picture), Restorer(classes, *size).restore(SCENE, stored)
