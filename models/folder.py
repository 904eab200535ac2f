"""A model is a folder: `manifest.json`, and ONNX and `.npz` files for its parts.

Or it holds the user's own ONNX network, and the `manifest.toml` that they wrote for it.
"""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Self

import msgspec

from ..stream.errors import InputError
from .labelclass import LabelClass, thing_ids
from .network.card import CARD, Card

BUNDLED = Path(__file__).parent / "weights"
MANIFEST = "manifest.json"
UNFINISHED = "unfinished"  # a folder in a model that is still being trained
OWN_STAGES = {"unary": "onnx", "detector": "regions", "segmenter": "regions"}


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
    card: Card | None = None  # for the user's own network

    @classmethod
    def open(cls, folder: Path | str = BUNDLED) -> Self:
        """`folder` may also be given by its manifest, or by the user's own network in it."""
        given = Path(folder)
        if (given.name in (MANIFEST, CARD) or given.suffix == ".onnx") and given.is_file():
            if given.suffix == ".onnx" and not os.path.lexists(given.parent / CARD):
                raise _needs_card(given)
            model = cls.open(given.parent)
            if given.suffix == ".onnx" and model.card and model.card.file != given.name:
                raise InputError(f"no {CARD} beside {given} names it as its file")
            return model
        if not os.path.lexists(given / CARD):
            return cls(given, _read_manifest(given))
        if os.path.lexists(given / MANIFEST):
            raise InputError(f"{given} holds both {MANIFEST} and {CARD}: keep one model in it")
        card = Card.read(given / CARD)
        return cls(given, Manifest(1, card.label_classes(), {}), card)

    @property
    def classes(self) -> list[LabelClass]:
        return self.manifest.classes

    @property
    def things(self) -> list[int]:
        return thing_ids(self.classes)

    @property
    def stages(self) -> dict[str, str]:
        """By node, the models that this folder needs in place of a preset's."""
        return OWN_STAGES if self.card else {}

    def network_height(self) -> int:
        """The shorter side that the user's own network takes, or 0 if it takes any."""
        if not self.card:
            return 0
        from .network.intake import Intake
        from .network.sessions import open_session

        path = self.file(self.card.file)
        size = self.card.shape or Intake(open_session(path, 1, optimise=False), self.card).size
        return min(filter(None, size), default=0)

    def file(self, name: str) -> Path:
        path = self.folder / name
        if not path.is_file():
            hint = "" if self.card else ": train it with this preset, and without --only"
            raise InputError(f"the model in {self.folder} has no {name}{hint}")
        return path


def _read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    try:
        return msgspec.json.decode(path.read_text("utf-8-sig"), type=Manifest)
    except OSError as error:
        if os.path.lexists(folder / UNFINISHED):
            advice = "wait for it, or run its command again"
            raise InputError(f"the training of {folder} is unfinished: {advice}") from error
        if isinstance(error, FileNotFoundError) and (graphs := sorted(folder.glob("*.onnx"))):
            raise _needs_card(graphs[0]) from error
        raise InputError(f"{folder} is not a model: {MANIFEST}: {error.strerror}") from error
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InputError(f"{path}: {error}") from error


def _needs_card(graph: Path) -> InputError:
    lines = f'format = 1; file = "{graph.name}"; classes = ["road", "car"]; range = 1'
    return InputError(f"{graph} needs a {CARD} beside it, with lines such as: {lines}")
