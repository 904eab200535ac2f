"""A model is a folder: `manifest.json`, and ONNX and `.npz` files for its parts."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Self

import msgspec

from ..stream.errors import InputError

BUNDLED = Path(__file__).parent / "weights"
MANIFEST = "manifest.json"

Byte = Annotated[int, msgspec.Meta(ge=0, le=255)]


class LabelClass(msgspec.Struct, frozen=True):
    """One class. Its id is its place in the list; things are detected and tracked."""

    name: str
    colour: tuple[Byte, Byte, Byte]
    thing: bool = False


class Provenance(msgspec.Struct, frozen=True):
    """What a part was trained on, and by which command."""

    data: list[str]
    command: str


class Manifest(msgspec.Struct, frozen=True):
    format: Literal[1]
    classes: Annotated[list[LabelClass], msgspec.Meta(min_length=2, max_length=255)]
    parts: dict[str, Provenance]


@dataclass(frozen=True)
class Model:
    folder: Path
    manifest: Manifest

    @classmethod
    def open(cls, folder: Path | str = BUNDLED) -> Self:
        path = Path(folder, MANIFEST)
        try:
            text = path.read_text("utf-8-sig")
            return cls(path.parent, msgspec.json.decode(text, type=Manifest))
        except OSError as error:
            raise InputError(f"{folder} is not a model: {MANIFEST}: {error.strerror}") from error
        except (msgspec.DecodeError, UnicodeError) as error:
            raise InputError(f"{path}: {error}") from error

    @property
    def classes(self) -> list[LabelClass]:
        return self.manifest.classes

    @property
    def things(self) -> list[int]:
        return thing_ids(self.classes)

    @property
    def stages(self) -> dict[str, str]:
        """By node, the models that this folder needs in place of a preset's."""
        return {}

    def file(self, name: str) -> Path:
        path = self.folder / name
        if not path.is_file():
            raise InputError(f"the model in {self.folder} has no {name}")
        return path

    def save_manifest(self) -> None:
        text = msgspec.json.format(msgspec.json.encode(self.manifest))
        (self.folder / MANIFEST).write_bytes(text + b"\n")


def thing_ids(classes: list[LabelClass]) -> list[int]:
    return [index for index, label in enumerate(classes) if label.thing]
