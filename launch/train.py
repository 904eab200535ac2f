"""`scenelabel train`."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from ..models.network.layout import BASE
from ..stream.errors import InputError, needs_extra

if TYPE_CHECKING:
    from ..models.recipes.recipe import Recipe

# By preset, in order: a part may be made from those before it.
PARTS = {
    "realtime": ("teacher", "student", "graphs", "forest"),
    "paper": ("textons", "paper-forest", "hog", "hough-detector", "crf"),
}
NETWORK_DEFAULTS = {"clips": None, "time": 240, "base": BASE, "device": "cpu"}


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("dataset", type=Path, metavar="DATASET", help="holds train/ and trainannot/")
    add("--out", type=Path, required=True, metavar="MODEL", help="the model's folder")
    add(
        "--preset",
        choices=PARTS,
        default="realtime",
        help="realtime (the default) also makes accurate; paper also reads val/ and valannot/",
    )
    add("--only", action="append", metavar="PART", help="make only this part; may be repeated")
    add = parser.add_argument_group("networks").add_argument
    add("--clips", type=Path, metavar="DIR", help="unlabelled videos to distil on")
    add("--time", type=float, metavar="MINUTES", help="for each network (%(default)s)")
    add("--base", metavar="DIR", help=f"a folder with the weights of {BASE}")
    add("--device", choices=("cpu", "cuda"))
    parser.set_defaults(**NETWORK_DEFAULTS)


def run(arguments: Namespace) -> None:
    known = PARTS[arguments.preset]
    for part in arguments.only or ():
        if part not in known:
            raise InputError(
                f"{arguments.preset} has no part {part}: choose from {', '.join(known)}"
            )
    parts = [part for part in known if part in (arguments.only or known)]
    recipe = _paper(arguments, parts) if arguments.preset == "paper" else _networks(arguments)
    for part in parts:
        made = recipe.make(part, _command(arguments, part))
        print(f"{part}: {'made' if made else 'already'} in {arguments.out}", flush=True)


def _networks(arguments: Namespace) -> "Recipe":
    if not 0 < arguments.time < float("inf"):
        raise InputError(f"--time must be above 0, not {arguments.time:g}")
    with needs_extra("torch"):
        from ..models.recipes.networks import NetworkRecipe
    options = arguments.clips, arguments.base, arguments.time, arguments.device
    return NetworkRecipe(arguments.dataset, arguments.out, *options)


def _paper(arguments: Namespace, parts: list[str]) -> "Recipe":
    from ..models.datasets.camvid import pairs
    from ..models.recipes.paper import PaperRecipe
    from .samples import observe

    for option, default in NETWORK_DEFAULTS.items():
        if getattr(arguments, option) != default:
            raise InputError(f"--{option} is for networks, and the paper preset has none")
    if "crf" in parts:
        pairs(arguments.dataset, "val")  # so that its absence shows now, not after the training
    return PaperRecipe(arguments.dataset, arguments.out, observe)


def _command(arguments: Namespace, part: str) -> str:
    """For the manifest. Folders go by their last names, since paths are private."""
    words = ["scenelabel", "train", arguments.dataset.resolve().name, "--out", "MODEL"]
    if arguments.preset == "paper":
        return shlex.join([*words, "--preset", "paper", "--only", part])
    if arguments.clips:
        words += ["--clips", "/".join(arguments.clips.resolve().parts[-2:])]
    words += ["--only", part, "--time", f"{arguments.time:g}", "--device", arguments.device]
    return shlex.join(words)
