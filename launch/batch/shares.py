"""Labelling one share of a video into a folder of its own.

The overlay shows track ids. A share's opening lasts for as long as a track of its warm-up does,
so only there can ids be an earlier share's. If those are not known yet, the opening leaves a draft
for `number` to finish. It is encoded apart either way, so that the bytes are the same.
"""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import msgspec
import numpy as np

from ...models.folder import Model
from ...models.labelclass import LabelClass
from ...models.motion.tracks import PATIENCE
from ...nodes.visualiser import Visualiser
from ...stream.messages import Picture, Scene
from ...stream.outputs.files import writing
from ...stream.outputs.folder import Run
from ...stream.outputs.names import is_recorded
from ...stream.parcels import select
from ...stream.recording.footage import checksum
from ...stream.seam import Canvas
from ..chain import Chain
from ..replay.record import RecordingOutput
from .cuts import LONGEST_OVERLAP
from .draft import DraftWriter, read_draft
from .footage import Footage, frames_of
from .ids import Seen, continued
from .tasks import OPENING, Done, Label, Labelled, Number, Setup

NUMBERED = ("video", "objects")  # the outputs that hold ids

Beat = Callable[[int], None]


def label(task: Label, setup: Setup, model: Model, chain: Chain, beat: Beat) -> Labelled:
    began, recorded, out = time.process_time(), is_recorded(setup.outputs), Path(task.out)
    footage = Footage(task, setup.every, recorded)
    head, tail = list[Seen](), deque[Seen](maxlen=LONGEST_OVERLAP)
    met, last_met, last_track, opening = set[int](), -math.inf, 0, None
    chain.forget()
    with ExitStack() as stack:
        visualiser = _visualiser(out, setup.outputs, model, task.canvas, stack)
        record = _recorder(task, setup, footage, stack) if recorded else None
        for index, messages in enumerate(chain.label(footage)):
            (seconds, kept), now = footage.times[index], messages["frame"].time
            picture = replace(messages["picture"], time=seconds)
            ids = [task.lot.id_of(track) for track in messages["scene"].tracks.tolist()]
            scene = replace(messages["scene"], tracks=np.array(ids, np.int64))
            pixels, boxes = checksum(messages["frame"].image), scene.objects.boxes.tolist()
            (tail if kept else head).append(Seen(picture.number, seconds, pixels, ids, boxes))
            beat(int(kept))
            if not kept:
                met.update(ids)
            elif met and now - last_met <= PATIENCE:
                opening = opening or _opening(task, head, setup, model, stack)
                last_track = max(last_track, opening(picture, scene))
            else:
                met.clear()
                last_track = max(last_track, visualiser.step(picture, scene))
            if met.intersection(ids):
                last_met = now
            if record:
                record(messages)
    frames, spent = len(footage.times) - len(head), time.process_time() - began
    drafted = opening is not None and task.earlier is None
    return Labelled(frames, head, list(tail), last_track, drafted, footage.damage, spent)


def number(task: Number, setup: Setup, model: Model, beat: Beat) -> Done:
    """Only the overlay needs the frames to be decoded again."""
    began, last_track = time.process_time(), 0
    outputs = [name for name in setup.outputs if name in NUMBERED]
    kept = msgspec.structs.replace(task.span, begin=task.span.first)
    frames = frames_of(task.source, kept, setup.every)
    with ExitStack() as stack:
        visualiser = _visualiser(Path(task.out), outputs, model, task.canvas, stack)
        for picture, scene in read_draft(Path(task.draft), model):
            if "video" in outputs:
                picture = replace(picture, yuv=next(frames).pixels.i420())
            last_track = max(last_track, visualiser.step(picture, _renamed(scene, task.inherited)))
            beat(0)
    return Done(time.process_time() - began, last_track)


def _opening(
    task: Label, head: list[Seen], setup: Setup, model: Model, stack: ExitStack
) -> Callable[[Picture, Scene], int]:
    """What writes a frame of the opening, and gives the highest id that it wrote."""
    out = Path(task.out, OPENING)
    if task.earlier is not None:
        inherited = continued(task.earlier, head)
        visualiser = _visualiser(out, setup.outputs, model, task.canvas, stack)
        return lambda picture, scene: visualiser.step(picture, _renamed(scene, inherited))
    outputs = [name for name in setup.outputs if name not in NUMBERED]
    visualiser = _visualiser(out, outputs, model, task.canvas, stack)
    draft = stack.enter_context(closing(DraftWriter(Path(task.out))))

    def defer(picture: Picture, scene: Scene) -> int:
        visualiser.step(picture, scene)
        draft.write(picture, scene)
        return 0

    return defer


def _visualiser(
    out: Path, outputs: Iterable[Any], model: Model, canvas: Canvas, stack: ExitStack
) -> Visualiser:
    with writing(out):
        out.mkdir()
    settings = Visualiser.Settings(str(out), tuple(outputs))
    return stack.enter_context(closing(Visualiser(settings, model, canvas)))


def _renamed(scene: Scene, inherited: dict[int, int]) -> Scene:
    ids = [inherited.get(track, track) for track in scene.tracks.tolist()]
    return replace(scene, tracks=np.array(ids, np.int64))


@dataclass
class _Unbroken:
    """All that a recording asks of its run."""

    footage: Footage
    restarts = dropped = earlier_tracks = 0

    @property
    def complete(self) -> bool:
        return self.footage.damage is None


def _recorder(
    task: Label, setup: Setup, footage: Footage, stack: ExitStack
) -> Callable[[dict[str, Any]], None]:
    run = msgspec.convert(task.run, Run)
    run.classes = msgspec.convert(run.classes, list[LabelClass])
    output, state = RecordingOutput(setup.outputs), cast("Any", _Unbroken(footage))
    stack.enter_context(output.open(Path(task.out), run, state))
    return lambda messages: output.show(select(messages, output.listens), state)
