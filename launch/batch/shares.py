"""Labelling one share of a video into a folder of its own.

The overlay shows track ids, and those depend on every earlier share. A share whose turn has come
is written in one pass. One that is labelled sooner leaves a draft, and `number` finishes it.
"""

import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import msgspec
import numpy as np

from ...models.folder import Model
from ...models.labelclass import LabelClass
from ...nodes.visualiser import Visualiser
from ...stream.messages import Scene
from ...stream.outputs.files import writing
from ...stream.outputs.folder import Run
from ...stream.outputs.names import is_recorded
from ...stream.parcels import select
from ...stream.recording.footage import checksum
from ..chain import Chain
from ..replay.record import RecordingOutput
from .cuts import LONGEST_OVERLAP
from .draft import DraftWriter, read_draft
from .footage import Footage, frames_of
from .ids import Numbering, Seen
from .tasks import Done, Label, Labelled, Number, Setup

NUMBERED = ("video", "objects")  # the outputs that hold ids

Beat = Callable[[int], None]


def label(task: Label, setup: Setup, model: Model, chain: Chain, beat: Beat) -> Labelled:
    began, recorded = time.process_time(), is_recorded(setup.outputs)
    footage = Footage(task, setup.every, recorded)
    head, tail, tracks = list[Seen](), deque[Seen](maxlen=LONGEST_OVERLAP), dict[int, None]()
    numbering = None
    chain.forget()
    with ExitStack() as stack:
        outputs = [name for name in setup.outputs if task.handover or name not in NUMBERED]
        visualiser = stack.enter_context(closing(_visualiser(task, outputs, model)))
        draft = None if task.handover else stack.enter_context(closing(DraftWriter(Path(task.out))))
        record = _recorder(task, setup, footage, stack) if recorded else None
        for index, messages in enumerate(chain.label(footage)):
            (seconds, kept), scene = footage.times[index], messages["scene"]
            picture, ids = replace(messages["picture"], time=seconds), scene.tracks.tolist()
            pixels, boxes = checksum(messages["frame"].image), scene.objects.boxes.tolist()
            (tail if kept else head).append(Seen(picture.number, seconds, pixels, ids, boxes))
            beat(int(kept))
            if not kept:
                continue
            tracks |= dict.fromkeys(ids)
            if task.handover:
                numbering = numbering or Numbering(task.handover, head)
                scene = _numbered(scene, numbering)
            visualiser.step(picture, scene)
            if draft:
                draft.write(picture, scene)
            if record:
                record(messages)
    frames, spent = len(footage.times) - len(head), time.process_time() - began
    return Labelled(frames, head, list(tail), list(tracks), footage.damage, spent)


def number(task: Number, setup: Setup, model: Model, beat: Beat) -> Done:
    """Only the overlay needs the frames to be decoded again."""
    began, numbering = time.process_time(), Numbering(task.handover, task.head)
    outputs = [name for name in setup.outputs if name in NUMBERED]
    kept = msgspec.structs.replace(task.span, begin=task.span.first)
    frames = frames_of(task.source, kept, setup.every)
    with closing(_visualiser(task, outputs, model)) as visualiser:
        for picture, scene in read_draft(Path(task.draft), model) if outputs else ():
            if "video" in outputs:
                picture = replace(picture, yuv=next(frames).pixels.i420())
            visualiser.step(picture, _numbered(scene, numbering))
            beat(0)
    return Done(time.process_time() - began)


def _visualiser(task: Label | Number, outputs: list[Any], model: Model) -> Visualiser:
    with writing(Path(task.out)):
        Path(task.out).mkdir()
    return Visualiser(Visualiser.Settings(task.out, tuple(outputs)), model, task.canvas)


def _numbered(scene: Scene, numbering: Numbering) -> Scene:
    return replace(scene, tracks=np.array(numbering(scene.tracks.tolist()), np.int64))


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
