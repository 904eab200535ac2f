"""`scenelabel demo`: label a drawn street, with no download, display or camera."""

import json
import sys
import tempfile
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

import av

from ..models.datasets.street import Street
from ..nodes.job import STREET, Clip
from ..stream.outputs.names import OVERLAY, RUN
from . import options
from .audience import audience_from
from .destination import folder_for
from .label import label
from .plan import Plan

FRAMES, FPS = 120, 30


def add_arguments(parser: ArgumentParser) -> None:
    options.add_output_options(parser, "scenelabel-demo")
    options.add_audience_options(parser)
    options.add_model_options(parser)


def run(arguments: Namespace) -> None:
    plan, outputs = options.plan_from(arguments), options.outputs_from(arguments)
    out, overwrite = None, arguments.overwrite
    if arguments.out or arguments.save or not arguments.view:
        out = Path(arguments.out or "scenelabel-demo")
        overwrite = overwrite or (not plan.place_of("visualiser") and _holds_demo(out))
        folder_for(plan, out).refuse_early(overwrite)
    with (
        tempfile.TemporaryDirectory(prefix="scenelabel-") as scratch,
        audience_from(arguments, plan, STREET) as audience,
    ):
        print("Drawing a street.", file=sys.stderr)
        clip = Clip(street_for(plan, Path(scratch)))
        if out is None:  # there is nothing to do but watch, so it plays until Ctrl-C
            clip = replace(clip, paced=True, loop_to=sys.maxsize)
        folder = label(plan, clip, STREET, out, outputs, overwrite, audience=audience)
    print("\nThis street is synthetic: it shows that the install works, not how accurate it is.")
    if folder and "video" in outputs:
        print(f"Watch {folder.in_full}/{OVERLAY}")
    print("Next, label a drive of your own:\n  scenelabel label DRIVE.mp4 --out results")


def street_for(plan: Plan, folder: Path) -> str:
    """The street as a source. A reader on another host draws its own."""
    return STREET if plan.place_of("reader") else str(write_street(folder))


def write_street(folder: Path, frames: int = FRAMES, width: int = 1280, height: int = 720) -> Path:
    """A drive down the drawn street, as an H.264 file in `folder`."""
    path, street = folder / "street.mp4", Street(width=width, height=height)
    with av.open(f"file:{path}", "w") as container:
        stream = container.add_stream("libx264", FPS, {"preset": "superfast", "crf": "20"})
        stream.width, stream.height = width, height
        for number in range(frames):
            image = street.draw(number / FPS).image
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        container.mux(stream.encode())
    return path


def _holds_demo(out: Path) -> bool:
    """An earlier demo's results are the only ones that may go without being asked."""
    try:
        return json.loads((out / RUN).read_bytes())["source"] == STREET
    except (OSError, ValueError, LookupError, TypeError):
        return False
