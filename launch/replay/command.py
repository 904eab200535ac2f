"""`scenelabel replay`: a recording in, and out what `label` would write or show."""

import math
import os
import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ...nodes.graph import LAUNCHER
from ...nodes.stages import Worker
from ...nodes.usage import own_usage
from ...stream.errors import InputError
from ...stream.outputs import names
from ...stream.outputs.folder import Run, claim
from ...stream.outputs.resume import fingerprint
from ...stream.parcels import select, topic
from ...stream.recording.reader import Recording
from ...stream.words import plural
from .. import options
from ..audience import Audience, audience_from, listens_of
from ..destination import Folder, refuse_early
from ..pipeline.timings import Mark, Timings
from ..plan import Plan
from ..progress import followed
from ..runfile import RunFile, describe_model
from .deck import Deck
from .player import Player, as_node
from .rerun import MODELS, VISUALISER, plan_replay


class Replay:
    """Stands where a pipeline does. Iterating yields each frame's messages by topic."""

    def __init__(self, player: Player, deck: Deck) -> None:
        self.player, self._deck, self.stop = player, deck, deck.stop
        self.frames: int | None = player.recording.frames
        self.restarts = self.earlier_tracks = self.dropped = 0
        self.complete = False
        self.timings = Timings(time.monotonic(), 1, 1)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for entry, messages, took in self._deck:
            standing, spent = entry.standing, self.player.spent
            self.restarts, self.earlier_tracks = standing.epoch, standing.tracks
            self.dropped = standing.dropped
            seconds, peak = own_usage()
            usage = {node: (own, 0) for node, own in spent.items()}
            usage[LAUNCHER] = seconds - sum(spent.values()), peak
            self.timings.add(Mark(time.monotonic() - took, time.monotonic(), usage))
            yield messages
        self.complete = self.timings.frames == self.frames
        if self.complete:
            self.dropped = self.player.recording.dropped


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("recording", metavar="RECORDING", help="a recording.mcap, or its folder")
    options.add_output_options(parser, "NAME-replayed, in the current folder")
    options.add_replay_options(parser)
    options.add_audience_options(parser)
    options.add_model_options(parser)
    parser.set_defaults(preset=None, device=None)  # the recorded settings


def run(arguments: Namespace) -> None:
    path = Path(arguments.recording)
    path = path / names.RECORDING if os.path.isdir(path) else path  # noqa: PTH112
    out, outputs = None, ()
    with Recording(path) as recording:
        if arguments.out or arguments.save or not arguments.view:
            name = path.absolute().parent.name if path.name == names.RECORDING else path.stem
            out = Path(arguments.out or f"{name.removesuffix('-labelled')}-replayed")
            outputs = options.outputs_from(arguments)
            refuse_early(out, arguments.overwrite)
        chosen = arguments.first, arguments.preset, arguments.model, _settings(arguments, recording)
        plan = plan_replay(recording, *chosen, outputs)
        if out and arguments.view:
            _write(recording, plan, out, outputs, arguments.overwrite, math.inf, ())
        elif out:
            speed = arguments.speed or (1 if arguments.publish else math.inf)
            with audience_from(arguments, plan, "") as audience:
                _write(recording, plan, out, outputs, arguments.overwrite, speed, audience)
        incomplete = f"{path} is incomplete: it has {recording.frames} frames"
        if recording.ending is None and not arguments.view:
            raise InputError(f"{incomplete}, and then it is cut off")
        if not (recording.ending and recording.ending.complete):
            print(f"{incomplete}, of a run that did not finish.", file=sys.stderr)
        if arguments.view:
            _watch(recording, plan, arguments)


def _settings(arguments: Namespace, recording: Recording) -> dict[str, Any]:
    """Here `--device cpu` is no default: it moves what the recorded run had on a GPU."""
    moved = {
        f"{node}.device": "cpu"
        for node, table in recording.header.settings.items()
        if arguments.device == "cpu" and node in MODELS
        if isinstance(table, dict) and table.get("device") == "cuda"
    }
    return moved | options.settings_from(arguments, recording.header.settings)


def _watch(recording: Recording, plan: Plan, arguments: Namespace) -> None:
    """Until Ctrl-C, since the user may go back from the end."""
    from ...nodes.viewer.packets import LISTENS

    player = Player(recording, plan, LISTENS)
    deck = Deck(player, arguments.speed or 1, stays=True)
    replay = Replay(player, deck)
    title = recording.header.source
    with suppress(KeyboardInterrupt), audience_from(arguments, plan, title, deck) as audience:
        for messages in replay:
            _show(audience, messages, replay)


def _write(
    recording: Recording,
    plan: Plan,
    out: Path,
    outputs: tuple[str, ...],
    overwrite: bool,
    speed: float,
    audience: Sequence[Audience],
) -> None:
    plan, recorder = plan.saving(out, outputs), None
    if names.is_recorded(outputs):
        from .record import RecordingOutput

        audience = [*audience, recorder := RecordingOutput(outputs)]
    writer = plan.choices[VISUALISER]
    writer.load()
    player = Player(recording, plan, (*writer.listens, *listens_of(audience)))
    replay = Replay(player, Deck(player, speed))
    written = 0

    def describe() -> Run:
        return _describe(replay, plan, outputs, written)

    def write(messages: dict[str, Any]) -> None:
        nonlocal written
        with as_node(VISUALISER):
            visualiser.step(select(messages, writer.listens))
        written += 1

    with ExitStack() as stack:
        frames = stack.enter_context(closing(followed(replay)))
        first = next(frames)  # the settings and the models prove good before any output is touched
        stack.enter_context(claim(out, overwrite, recording.path))
        run_file = stack.enter_context(RunFile(Folder(out).write, describe))
        if recorder:
            stack.enter_context(recorder.open(out, describe(), replay))
        visualiser = stack.enter_context(closing(Worker(writer, plan.model)))
        beside = stack.enter_context(ThreadPoolExecutor(1))  # writes while the next frame is made
        writing = beside.submit(write, first)
        _show(audience, first, replay)
        for messages in frames:
            writing.result()
            writing = beside.submit(write, messages)
            _show(audience, messages, replay)
            run_file.renew()
        writing.result()
        replay.complete = bool(recording.ending and recording.ending.complete)
    rerun = f", running {', '.join(player.rerun)} again" if player.rerun else ""
    seconds = replay.timings.report()["total_s"]
    print(f"Replayed {plural(written, 'frame')} in {seconds:.1f} s{rerun}.")
    for output in outputs:
        print(f"  {output:11}{out / names.ENTRIES[output]}")
    if player.inexact:
        print(
            f"{player.inexact} frames do not decode exactly as they did in the recorded run.",
            file=sys.stderr,
        )


def _show(audience: Sequence[Audience], messages: dict[str, Any], replay: Replay) -> None:
    for member in audience:
        paths = [path for path in member.listens if topic(path) in messages]
        member.show(select(messages, paths), replay)


def _describe(replay: Replay, plan: Plan, outputs: tuple[str, ...], frames: int) -> Run:
    player, header = replay.player, replay.player.recording.header
    visualiser = {"model": plan.choices[VISUALISER].model, "save": sorted(outputs)}
    changed = {"preset": plan.preset, "rerun": player.rerun, VISUALISER: visualiser}
    return Run(
        version=version("scenelabel"),
        source=os.fsencode(player.recording.path).decode(errors="replace"),
        settings=header.settings | player.settings | changed,
        model=describe_model(plan.model) if player.rerun else header.model,
        classes=plan.model.classes,
        fingerprints={
            "model": fingerprint(plan.model.folder) if player.rerun else header.fingerprint
        },
        frames=frames,
        dropped=replay.dropped,
        restarts=replay.restarts,
        complete=replay.complete,
        timings=replay.timings.report(),
    )
