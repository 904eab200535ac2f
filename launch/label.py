"""`scenelabel label`: a source in, an output folder out."""

import os
from argparse import Namespace
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path

from ..nodes.job import Clip
from ..stream.errors import InputError
from ..stream.outputs import names
from ..stream.outputs.folder import Run, claim, write_run
from .options import clip_from, plan_from
from .plan import Plan
from .progress import followed
from .supervisor import Pipeline

_ENTRIES = {
    "video": names.OVERLAY,
    "masks": names.MASKS,
    "objects": names.OBJECTS,
    "confidence": names.CONFIDENCE,
}


def run(arguments: Namespace) -> None:
    source = arguments.source
    out = Path(arguments.out or f"{Path(source).absolute().stem}-labelled")
    refuse_early(out, arguments.overwrite)
    clip = clip_from(arguments, source)
    label(plan_from(arguments), clip, source, out, arguments.save, arguments.overwrite)


def label(
    plan: Plan, clip: Clip, title: str, out: Path, outputs: tuple[str, ...], overwrite: bool
) -> None:
    """Write a clip's outputs and print a summary. run.json always tells how far it got."""
    with ExitStack() as stack:

        def take_folder() -> None:
            stack.enter_context(claim(out, overwrite, clip.path))
            stack.callback(record)

        def record() -> None:
            write_run(out, _describe(plan, clip, title, pipeline))

        pipeline = Pipeline(plan.saving(out, outputs), clip, before_outputs=take_folder)
        with pipeline:
            record()
            try:
                for _ in followed(pipeline):
                    pass
            except KeyboardInterrupt:
                print(f"Stopped after {pipeline.timings.frames} frames, which are in {out}.")
                raise
    report = pipeline.timings.report()
    frames = f"{report['frames']} frame{'s' * (report['frames'] != 1)}"
    rate = f" ({report['fps']:.1f} frames a second after start-up)" if "fps" in report else ""
    print(f"Labelled {frames} in {report['total_s']:.1f} s{rate}.")
    for output in outputs:
        print(f"  {output:11}{out / _ENTRIES[output]}")


def refuse_early(out: Path, overwrite: bool) -> None:
    """Spare the user the wait for start-up, after which `claim` has the last word."""
    nearest = next(path for path in (out, *out.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise InputError(f"cannot write {out}: {nearest} is not a folder")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"cannot write {out}: no permission to write in {nearest}")
    if not overwrite and (out / names.RUN).exists():
        raise InputError(f"{out} already holds results: use --overwrite, or another folder")


def _describe(plan: Plan, clip: Clip, title: str, pipeline: Pipeline) -> Run:
    frames = {"start": clip.start, "end": clip.end, "every": clip.every, "fps": clip.fps}
    nodes = {
        node: {key: value for key, value in settings.items() if key != "out"}
        for node, settings in pipeline.settings.items()
    }
    return Run(
        version=version("scenelabel"),
        source=os.fsencode(title).decode(errors="replace"),
        settings={"preset": plan.preset} | frames | nodes,
        model={"folder": plan.model.folder, "parts": plan.model.manifest.parts},
        classes=plan.model.classes,
        frames=pipeline.timings.frames,
        complete=pipeline.complete,
        timings=pipeline.timings.report(),
    )
