"""`scenelabel train`: its options, and the parts that they ask for."""

import math
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ...models.network.layout import BASE
from ...stream.errors import InputError

# By preset, in order: a part may be made from those before it.
PARTS = {
    "realtime": ("masks", "blobs", "forest", "teacher", "student", "graphs"),
    "accurate": ("masks", "blobs", "forest", "teacher"),
    "paper": ("masks", "blobs", "textons", "paper-forest", "hog", "hough-detector", "crf"),
}
TUNING_MINUTES, SCRATCH_MINUTES = 10, 480


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("dataset", type=Path, metavar="DATASET", help="a folder of images with masks or boxes")
    add("--out", type=Path, required=True, metavar="MODEL", help="the model's folder")
    add("--preset", choices=PARTS, default="realtime", help="what to train (default: realtime)")
    add("--things", type=_names, metavar="A,B", help="the classes to detect and track")
    add(
        "--time",
        type=float,
        metavar="MINUTES",
        help=f"for the whole command (default: {TUNING_MINUTES}; "
        f"from scratch, {SCRATCH_MINUTES}; for paper, no limit)",
    )
    add("--only", action="append", metavar="PART", help="make or remake this part; may be repeated")
    add("--overwrite", action="store_true", help="replace a model, or another unfinished training")
    add = parser.add_argument_group("networks").add_argument
    add("--from", dest="start", type=Path, metavar="MODEL", help="tune this, not the bundled model")
    add("--from-scratch", action="store_true", help="train a new teacher, and distil a student")
    add("--clips", type=Path, metavar="DIR", help="from scratch: unlabelled videos to distil on")
    add("--base", metavar="DIR", help=f"a folder with the weights of {BASE}")
    add("--device", choices=("cpu", "cuda"), help="default: cpu")


def run(arguments: Namespace) -> None:
    began = time.monotonic()
    _refuse_conflicts(arguments)
    if arguments.time is None:
        networks = SCRATCH_MINUTES if arguments.from_scratch else TUNING_MINUTES
        arguments.time = math.inf if arguments.preset == "paper" else networks
    parts = list(PARTS[arguments.preset])
    if arguments.preset == "realtime" and not arguments.from_scratch:
        parts.remove("teacher")
    for part in arguments.only or ():
        if part not in parts:
            hint = ", or add --from-scratch" if part in PARTS[arguments.preset] else ""
            raise InputError(
                f"{arguments.preset} has no part {part}: choose from {', '.join(parts)}{hint}"
            )
    from .training import train

    train(arguments, parts, began)


def _refuse_conflicts(arguments: Namespace) -> None:
    if arguments.time is not None and not 0 < arguments.time < math.inf:
        raise InputError(f"--time must be above 0, not {arguments.time:g}")
    for option in ("start", "clips", "base", "device") if arguments.preset == "paper" else ():
        if getattr(arguments, option):
            name = option.replace("start", "from")
            raise InputError(f"--{name} is for networks, and the paper preset has none")
    if arguments.start and arguments.from_scratch:
        raise InputError("choose either --from or --from-scratch")
    if arguments.base and arguments.preset == "realtime" and not arguments.from_scratch:
        raise InputError("--base needs --preset accurate or --from-scratch")
    if arguments.clips and not arguments.from_scratch:
        raise InputError("--clips needs --from-scratch")


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]
