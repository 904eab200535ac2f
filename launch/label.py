"""`scenelabel label`: a source in, an output folder out."""

import os
import re
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ..models.folder import BUNDLED, Model
from ..nodes.job import Clip
from ..stream.errors import InputError
from ..stream.outputs import names
from ..stream.outputs.folder import Run, claim
from ..stream.outputs.resume import find_seam, fingerprint, read_run, refuse_changes
from . import options
from .audience import Audience, audience_from, listens_of
from .plan import Plan
from .progress import followed
from .runfile import RunFile
from .supervisor import Pipeline


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="SOURCE", help="a file, a folder, a camera's number or device, or a URL")
    add("--frames", type=options.positive, metavar="N", help="stop after N frames")
    add("--resume", action="store_true", help="continue an interrupted run in DIR")
    options.add_output_options(parser, "NAME-labelled, in the current folder")
    options.add_clip_options(parser)
    options.add_audience_options(parser)
    options.add_model_options(parser)


def run(arguments: Namespace) -> None:
    clip = options.clip_from(arguments, arguments.source, frames=arguments.frames)
    if arguments.resume and (clip.live or arguments.overwrite):
        raise InputError("--resume is for files, and goes with neither --live nor --overwrite")
    out = None
    if arguments.out or arguments.save or arguments.resume or not arguments.view:
        out = Path(arguments.out or f"{_short_name(clip)}-labelled")
        refuse_early(out, arguments.overwrite or arguments.resume, resumable=not clip.live)
    plan, outputs = options.plan_from(arguments), options.outputs_from(arguments, clip.live)
    if arguments.resume and names.is_recorded(outputs):
        raise InputError("a recording cannot be resumed: label again, with --overwrite")
    resume = bool(arguments.resume and out and (out / names.RUN).exists())
    lingers = out is None and not clip.live  # the page is the only result, and may come too soon
    with audience_from(arguments, plan, clip.title, lingers=lingers) as audience:
        label(plan, clip, clip.title, out, outputs, arguments.overwrite, resume, audience)


def label(
    plan: Plan,
    clip: Clip,
    title: str,
    out: Path | None,
    outputs: tuple[str, ...],
    overwrite: bool = False,
    resume: bool = False,
    audience: Sequence[Audience] = (),
) -> None:
    """Write a clip's outputs and print a summary. run.json always tells how far it got."""
    with ExitStack() as stack:
        earlier = seam = recorder = run_file = None
        if out and names.is_recorded(outputs):
            from .record import RecordingOutput

            clip, recorder = replace(clip, record=True), RecordingOutput(outputs)
            audience = [*audience, recorder]
        fingerprints: dict[str, str] = {}
        if out and resume:
            stack.enter_context(claim(out, source=clip.path, keep=True))
            earlier = read_run(out)
            seam = find_seam(out, earlier, outputs)

        def take_folder() -> None:
            nonlocal run_file
            assert out
            fingerprints["model"] = fingerprint(plan.model.folder)
            if not clip.live:
                fingerprints["source"] = fingerprint(Path(clip.path))
            if earlier:
                refuse_changes(out, earlier, describe())
            else:
                stack.enter_context(claim(out, overwrite, clip.path))
            run_file = stack.enter_context(RunFile(out, describe))
            if recorder:
                stack.enter_context(recorder.open(out, describe(), pipeline))

        def describe() -> Run:
            return _describe(plan, clip, title, outputs, pipeline, fingerprints)

        plan = plan.saving(out, outputs) if out else plan
        pipeline = Pipeline(plan, clip, listens_of(audience), take_folder if out else None, seam)
        with pipeline:
            try:
                for parts in followed(pipeline):
                    for member in audience:
                        member.show(parts, pipeline)
                    if run_file:
                        run_file.renew()
            except KeyboardInterrupt:
                where = f", which are in {out}" if out else ""
                resumable = out and title == clip.path and not (clip.live or recorder)  # no demo
                hint = " Continue with --resume." if resumable else ""
                print(f"Stopped after {pipeline.labelled} frames{where}.{hint}")
                raise
    print(_summary(pipeline))
    for output in outputs if out else ():
        print(f"  {output:11}{Path(out or '', names.ENTRIES[output])}")


def refuse_early(out: Path, overwrite: bool, resumable: bool = False) -> None:
    """Spare the user the wait for start-up, after which `claim` has the last word."""
    nearest = next(path for path in (out, *out.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise InputError(f"cannot write {out}: {nearest} is not a folder")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"cannot write {out}: no permission to write in {nearest}")
    if not overwrite and (out / names.RUN).exists():
        ways = "--overwrite, --resume" if resumable else "--overwrite"
        raise InputError(f"{out} already holds results: use {ways} or another folder")


def describe_model(model: Model) -> dict[str, Any]:
    return {
        "folder": model.folder,
        "bundled": model.folder == BUNDLED,
        "parts": model.manifest.parts,
    }


def _short_name(clip: Clip) -> str:
    if clip.address and "://" in clip.title:
        return re.sub(r"[^\w.]+", "-", clip.title.split("/")[2]).strip("-.") or "stream"
    return Path(clip.title).absolute().stem


def _summary(pipeline: Pipeline) -> str:
    report = pipeline.timings.report()
    frames = f"{report['frames']} frame{'s' * (report['frames'] != 1)}"
    rate = f" ({report['fps']:.1f} frames a second after start-up)" if "fps" in report else ""
    text = f"Labelled {frames} in {report.get('total_s', 0):.1f} s{rate}."
    if kept := pipeline.labelled - report["frames"]:
        text += f" Kept {kept} from before."
    if pipeline.live:
        text += f" Dropped {pipeline.dropped}."
    if pipeline.live and "latency_ms" in report:
        text += f" 99% took {report['latency_ms']['p99']:g} ms or less."
    return text


def _describe(
    plan: Plan,
    clip: Clip,
    title: str,
    outputs: tuple[str, ...],
    pipeline: Pipeline,
    fingerprints: dict[str, str],
) -> Run:
    chosen = ("start", "end", "every", "fps", "frames", "duration", "size", "live")
    frames = {name: getattr(clip, name) for name in chosen}
    visualiser = {"model": plan.choices["visualiser"].model, "save": sorted(outputs)}
    return Run(
        version=version("scenelabel"),
        source=os.fsencode(title).decode(errors="replace"),
        settings={"preset": plan.preset} | frames | pipeline.settings | {"visualiser": visualiser},
        model=describe_model(plan.model),
        classes=plan.model.classes,
        fingerprints=fingerprints,
        frames=pipeline.labelled,
        dropped=pipeline.dropped,
        restarts=pipeline.restarts,
        last_track=pipeline.last_track,
        complete=pipeline.complete,
        timings=pipeline.timings.report(),
    )
