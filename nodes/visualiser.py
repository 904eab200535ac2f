"""The visualiser: writes each scene to the output folder, at its source's size."""

from contextlib import ExitStack
from pathlib import Path

import msgspec

from ..models.folder import Model
from ..stream.messages import Picture, Scene
from ..stream.outputs import names
from ..stream.seam import Canvas, Seam


class Visualiser:
    class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
        out: str | None = None  # a folder that has been claimed; None writes nothing
        save: tuple[names.Output, ...] = names.DEFAULT_OUTPUTS

    def __init__(self, settings: Settings, model: Model, canvas: Canvas | None = None) -> None:
        self._masks = self._confidence = self._objects = self._overlay = None
        self._open_files = ExitStack()
        self._warm_up, self._canvas = 0, canvas
        if settings.out is not None:
            self._open(Path(settings.out), settings.save, model)

    def resume(self, seam: Seam) -> None:
        self._warm_up = seam.warm_up
        for writer in filter(None, (self._objects, self._overlay)):
            writer.keep(seam.kept)

    def step(self, picture: Picture, scene: Scene) -> int:
        """The highest track id in the frame, or 0."""
        if self._warm_up:
            self._warm_up -= 1
        else:
            self._write(picture, scene)
        return max(scene.tracks.tolist(), default=0)

    def close(self) -> None:
        self._open_files.close()

    def _write(self, picture: Picture, scene: Scene) -> None:
        if self._masks:
            self._masks.write(picture, scene.labels)
        if self._confidence:
            if scene.confidence is None:
                raise ValueError("the scene has no confidence to save")
            self._confidence.write(picture, scene.confidence)
        if self._objects:
            self._objects.write(picture, scene)
        if self._overlay:
            self._overlay.write(picture, scene)

    def _open(self, out: Path, save: tuple[names.Output, ...], model: Model) -> None:
        # Imported here, so that a headless run loads neither OpenCV nor FFmpeg in this process.
        from ..stream.outputs.masks import MaskWriter
        from ..stream.outputs.objects import ObjectWriter
        from ..stream.outputs.overlay import OverlayWriter

        class_names = [label.name for label in model.classes]
        colours = [label.colour for label in model.classes]
        if "masks" in save:
            self._masks = MaskWriter(out / names.MASKS, colours)
        if "confidence" in save:
            self._confidence = MaskWriter(out / names.CONFIDENCE)
        if "objects" in save:
            self._objects = ObjectWriter(out / names.OBJECTS, class_names)
            self._open_files.callback(self._objects.close)
        if "video" in save:
            self._overlay = OverlayWriter(out / names.OVERLAY, class_names, colours, self._canvas)
            self._open_files.callback(self._overlay.close)
