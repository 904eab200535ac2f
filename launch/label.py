"""`scenelabel label`: a source in, an output folder out."""

import re
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from ..nodes.job import STREET, Clip
from ..stream.errors import InputError
from ..stream.outputs import names
from ..stream.outputs.folder import Run
from ..stream.outputs.resume import fingerprint, refuse_changes
from ..stream.words import plural
from . import options, runfile
from .audience import Audience, audience_from, listens_of
from .destination import Folder, folder_for
from .pipeline.supervisor import Pipeline
from .plan import Plan
from .progress import followed

_COUNTS = ("dropped", "restarts", "last_track", "complete")  # that run.json copies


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
    plan, outputs = options.plan_from(arguments), options.outputs_from(arguments, clip.live)
    out, overwrite, resume = None, arguments.overwrite, arguments.resume
    if arguments.out or arguments.save or resume or not arguments.view:
        out = Path(arguments.out or f"{_short_name(clip)}-labelled")
        folder_for(plan, out).refuse_early(overwrite or resume, resumable=not clip.live)
    lingers = out is None and not clip.live  # the page is the only result, and may come too soon
    with audience_from(arguments, plan, clip.title, lingers=lingers) as audience:
        label(plan, clip, clip.title, out, outputs, overwrite, resume, audience)


def label(
    plan: Plan,
    clip: Clip,
    title: str,
    out: Path | None,
    outputs: tuple[str, ...],
    overwrite: bool = False,
    resume: bool = False,
    audience: Sequence[Audience] = (),
) -> Folder | None:
    """Write a clip's outputs and print a summary. run.json always tells how far it got."""
    with ExitStack() as stack:
        earlier = seam = recorder = run_file = None
        if out and names.is_recorded(outputs):
            if plan.place_of("visualiser"):
                raise InputError("the launcher writes a recording, so the visualiser must be here")
            from .replay.record import RecordingOutput

            clip, recorder = replace(clip, record=True), RecordingOutput(outputs)
            audience = [*audience, recorder]
        fingerprints: dict[str, str] = {}
        folder = out and stack.enter_context(folder_for(plan, out))
        if folder and resume:
            earlier, seam = folder.reopen(outputs, clip.title)

        def take_folder() -> None:
            nonlocal run_file
            assert folder
            source, known = pipeline.far_source or (clip.title, None)
            fingerprints["model"] = fingerprint(plan.model.folder)
            if not clip.live:
                fingerprints["source"] = known or fingerprint(Path(source))
            if earlier:
                refuse_changes(folder.path, earlier, describe())
            folder.claim(overwrite, source, reopened=earlier is not None)
            run_file = stack.enter_context(runfile.RunFile(folder.write, describe))
            if recorder:
                stack.enter_context(
                    recorder.open(folder.path, describe(), pipeline, pipeline.labelled)
                )

        def describe() -> Run:
            counts = {name: getattr(pipeline, name) for name in _COUNTS}
            counts |= {"frames": pipeline.labelled, "timings": pipeline.timings.report()}
            settings = pipeline.settings
            return runfile.describe(plan, clip, title, outputs, settings, fingerprints, **counts)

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
                where = f", which are in {folder}" if folder else ""
                resumable = out and title != STREET and not clip.live
                hint = " Continue with --resume." if resumable else ""
                print(f"Stopped after {pipeline.labelled} frames{where}.{hint}")
                raise
    print(_summary(pipeline))
    for output in outputs if folder else ():
        print(f"  {output:11}{Path(str(folder), names.ENTRIES[output])}")
    return folder


def _short_name(clip: Clip) -> str:
    if clip.address and "://" in clip.title:
        return re.sub(r"[^\w.]+", "-", clip.title.split("/")[2]).strip("-.") or "stream"
    return Path(clip.title).absolute().stem


def _summary(pipeline: Pipeline) -> str:
    report = pipeline.timings.report()
    frames = plural(report["frames"], "frame")
    rate = f" ({report['fps']:.1f} frames a second after start-up)" if "fps" in report else ""
    text = f"Labelled {frames} in {report.get('total_s', 0):.1f} s{rate}."
    if kept := pipeline.labelled - report["frames"]:
        text += f" Kept {kept} from before."
    if pipeline.live:
        text += f" Dropped {pipeline.dropped}."
    if pipeline.live and "latency_ms" in report:
        text += f" 99% took {report['latency_ms']['p99']:g} ms or less."
    return text
