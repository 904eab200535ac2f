"""`scenelabel train`."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..models.network.layout import BASE
from ..stream.errors import InputError, needs_extra

# In order: each is made from those before it.
PARTS = ("teacher", "student", "graphs", "forest")


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("dataset", type=Path, metavar="DATASET", help="holds train/ and trainannot/")
    add("--out", type=Path, required=True, metavar="MODEL", help="the model's folder")
    add("--clips", type=Path, metavar="DIR", help="unlabelled videos to distil on")
    add("--time", type=float, default=240, metavar="MINUTES", help="for each network (240)")
    add("--only", choices=PARTS, action="append", help="make only this part; may be repeated")
    add("--base", default=BASE, metavar="DIR", help=f"a folder with the weights of {BASE}")
    add("--device", choices=("cpu", "cuda"), default="cpu")


def run(arguments: Namespace) -> None:
    if not 0 < arguments.time < float("inf"):
        raise InputError(f"--time must be above 0, not {arguments.time:g}")
    with needs_extra("torch"):
        from ..models.recipe import Recipe
    recipe = Recipe(
        arguments.dataset,
        arguments.clips,
        arguments.out,
        arguments.base,
        arguments.time,
        arguments.device,
    )
    for part in PARTS:
        if part in (arguments.only or PARTS):
            made = recipe.make(part, _command(arguments, part))
            print(f"{part}: {'made' if made else 'already'} in {arguments.out}")


def _command(arguments: Namespace, part: str) -> str:
    """For the manifest. Folders go by their last names, since paths are private."""
    words = ["scenelabel", "train", arguments.dataset.resolve().name, "--out", "MODEL"]
    if arguments.clips:
        words += ["--clips", "/".join(arguments.clips.resolve().parts[-2:])]
    words += ["--only", part, "--time", f"{arguments.time:g}", "--device", arguments.device]
    return shlex.join(words)
