"""The shares' outputs become the video's. After a kill, it can all be done again."""

import os
import shutil
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from ...models.folder import Model
from ...stream.outputs import names
from ...stream.outputs.files import writing
from ...stream.outputs.masks import refuse_foreign
from ...stream.outputs.overlay import OverlayWriter
from .tasks import OPENING, Done, Join


def join(task: Join, model: Model, beat: Callable[[int], None]) -> Done:
    began, out = time.process_time(), Path(task.out)
    folders = [one for part in task.parts for one in (Path(part, OPENING), Path(part))]
    for name in (*names.FOLDERS, names.OBJECTS, names.OVERLAY, names.RECORDING):
        parts = [path for folder in folders if (path := folder / name).exists()]
        with writing(out / name):
            if name in names.FOLDERS:
                _move_images(parts, out / name, beat)
            elif len(parts) == 1:
                parts[0].replace(out / name)
            elif parts:
                whole = parts[0].with_name(f"{os.urandom(4).hex()}-{name}")
                if name == names.OVERLAY:
                    _join_overlays(parts, whole, model, beat)
                else:
                    _join_lines(parts, whole)
                whole.replace(out / name)
    return Done(time.process_time() - began)


def _move_images(parts: list[Path], folder: Path, beat: Callable[[int], None]) -> None:
    for part in parts:
        if not folder.exists():
            part.rename(folder)
            continue
        for image in part.iterdir():
            refuse_foreign(folder / image.name)
            image.replace(folder / image.name)
        beat(0)


def _join_lines(parts: list[Path], whole: Path) -> None:
    with whole.open("wb") as file:
        for part in parts:
            with part.open("rb") as lines:
                shutil.copyfileobj(lines, file)


def _join_overlays(
    parts: list[Path], whole: Path, model: Model, beat: Callable[[int], None]
) -> None:
    """Each part begins with a key frame and has the same parameters, so packets are only copied."""
    colours = [label.colour for label in model.classes]
    with closing(OverlayWriter(whole, [label.name for label in model.classes], colours)) as overlay:
        for part in parts:
            overlay.copy(part)
            beat(0)
