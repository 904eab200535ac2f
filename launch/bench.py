"""`scenelabel bench`: speed and memory of the whole pipeline, with no output written."""

import json
import tempfile
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..nodes.cores import CORES
from ..nodes.job import Clip
from ..stream.errors import InputError
from . import options
from .pipeline.crew import FILE_PACE
from .pipeline.supervisor import Pipeline
from .pipeline.timings import shortest_steady_run
from .plan import Plan
from .progress import followed

FEWEST_FRAMES = shortest_steady_run(FILE_PACE.in_flight)
LIVE_SECONDS = 10.0  # of a camera or a stream, unless told otherwise


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("source", nargs="?", metavar="SOURCE", help="default: a synthetic street")
    add("--frames", type=options.positive, metavar="N", help="repeat or cut the source to N frames")
    add("--json", action="store_true", help="print one JSON object")
    options.add_clip_options(parser)
    options.add_model_options(parser)


def run(arguments: Namespace) -> None:
    if arguments.frames and arguments.frames < FEWEST_FRAMES:
        raise InputError(f"a steady rate needs --frames {FEWEST_FRAMES} or more")
    plan = options.plan_from(arguments)
    with tempfile.TemporaryDirectory(prefix="scenelabel-") as scratch:
        source = arguments.source
        if source is None:
            from .demo import street_for

            source = street_for(plan, Path(scratch))
        clip = options.clip_from(arguments, source, arguments.frames)
        if not clip.address:
            clip = replace(clip, loop_to=clip.frames, frames=None)
        elif not clip.frames and not clip.duration:
            clip = replace(clip, duration=LIVE_SECONDS)
        report = measure(plan, clip)
    name = clip.title if arguments.source else "a synthetic street"
    report = {"source": name, "preset": plan.preset} | report
    print(json.dumps(report) if arguments.json else _table(report))


def measure(plan: Plan, clip: Clip) -> dict[str, Any]:
    """The run's timings. A file too short to reach a steady rate is run again, looped."""
    early_mb = None
    with Pipeline(plan, clip, ("picture.width", "picture.height")) as pipeline:
        early = max((pipeline.frames or 0) // 10, FILE_PACE.in_flight)
        size = []
        for done, parts in enumerate(followed(pipeline), 1):
            size = [parts["width"], parts["height"]]
            if done == early:
                early_mb = pipeline.timings.peak_mb()
    report = pipeline.timings.report()
    if clip.live:
        if "fps" not in report:
            raise InputError(f"{report['frames']} frames show no steady rate: run for longer")
        report["dropped"] = pipeline.dropped
    elif report["frames"] < FEWEST_FRAMES:
        return measure(plan, replace(clip, loop_to=FEWEST_FRAMES))
    early_peak = {"frame": early, "peak_mb": early_mb}
    return {"size": size, "cores": CORES} | report | {"early": early_peak}


def _table(report: dict[str, Any]) -> str:
    latency, early, (width, height) = report["latency_ms"], report["early"], report["size"]
    rows = report["nodes"] | {"all": report}
    return "\n".join([
        f"{report['frames']} frames of {report['source']}, {width}x{height}, "
        f"preset {report['preset']}, {report['cores']} cores",
        "",
        f"Start-up     {report['startup_s']:.2f} s to the first labelled frame",
        f"Steady rate  {report['fps']:.1f} frames a second",
        f"Latency      {latency['p50']:g} ms median, {latency['p99']:g} ms at the 99th percentile",
        *([f"Dropped      {report['dropped']} frames"] if "dropped" in report else []),
        f"Memory       {early['peak_mb'] or 0:.0f} MB by frame {early['frame']}, "
        f"{report['peak_mb']:.0f} MB by the last",
        f"Bottleneck   {report['bottleneck']}",
        "",
        f"{'':15} CPU ms a frame  peak MB",
        *(f"{name:15} {row['cpu_ms']:14.2f} {row['peak_mb']:8.0f}" for name, row in rows.items()),
    ])  # fmt: skip
