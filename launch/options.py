"""The options that several commands share, and what they stand for."""

import math
import os
import tomllib
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, get_args

from ..nodes.graph import GRAPH
from ..stream.outputs.names import DEFAULT_OUTPUTS, LIVE_OUTPUTS, Output

if TYPE_CHECKING:
    from ..nodes.job import Clip
    from .plan import Plan

OUTPUTS = get_args(Output)
_CLIP_OPTIONS = ("start", "end", "every", "fps", "duration", "size")


def add_model_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("models").add_argument
    add("--preset", default="realtime", metavar="NAME", help="realtime, accurate, paper or TOML")
    add("--model", metavar="DIR", help="a trained model or your own ONNX network's folder")
    add(
        "--set",
        action="append",
        default=[],
        type=_setting,
        metavar="NODE.KEY=VALUE",
        help="change one setting; may be repeated",
    )
    add("--ignore", metavar="MASK.png", help="leave this mask's region unlabelled")
    add("--device", choices=("cpu", "cuda"), default="cpu", help="where the models run")


def add_clip_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("frames").add_argument
    add("--start", type=float, metavar="SECONDS", help="skip what comes before this time")
    add("--end", type=float, metavar="SECONDS", help="stop at this time")
    add("--every", type=positive, default=1, metavar="N", help="label every Nth frame")
    add("--duration", type=float, metavar="SECONDS", help="stop after this long")
    add("--fps", type=float, help="the frame rate of a folder of images, or to ask of a camera")
    add("--size", metavar="WxH", help="the size to ask of a camera, such as 1280x720")
    add("--live", action="store_true", help="play a file at its own pace, skipping as for a camera")


def add_output_options(parser: ArgumentParser, default: str | None) -> None:
    add = parser.add_argument_group("outputs").add_argument
    where = f"where to write (default: {default})" if default else "where to write"
    add("--out", required=not default, metavar="DIR", help=where)
    add(
        "--save",
        type=_outputs,
        metavar="LIST",
        help=f"any of {','.join(OUTPUTS)} (default: the first three; live, no masks)",
    )
    add("--overwrite", action="store_true", help="replace earlier results in DIR")


def add_audience_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("watching").add_argument
    add("--view", action="store_true", help="show the run in a browser; needs no --out")
    add(
        "--view-address", metavar="HOST:PORT", help="where to serve it (default: this machine only)"
    )
    add(
        "--view-token",
        default=os.environ.get("SCENELABEL_VIEW_TOKEN") or None,
        metavar="SECRET",
        help="needed beyond this machine (default: $SCENELABEL_VIEW_TOKEN, which ps does not show)",
    )
    add("--publish", metavar="NAME", help="let your other programs subscribe to the results")


def add_replay_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("replay").add_argument
    add(
        "--speed",
        type=_speed,
        metavar="X",
        help="1 is the recorded pace, max is flat out (default: 1 to view or publish, else max)",
    )
    add(
        "--from",
        dest="first",
        choices=GRAPH,
        metavar="NODE",
        help="run this node and those after it again (default: the first whose settings change)",
    )


def outputs_from(arguments: Namespace, live: bool = False) -> tuple[str, ...]:
    return arguments.save or (LIVE_OUTPUTS if live else DEFAULT_OUTPUTS)


def plan_from(arguments: Namespace) -> "Plan":
    from .plan import make_plan

    return make_plan(arguments.preset, arguments.model, settings_from(arguments))


def settings_from(arguments: Namespace, recorded: Mapping[str, Any] = {}) -> dict[str, Any]:
    """`recorded` has the nodes' tables of a recording, which a replay with no preset follows."""
    from .plan import read_preset

    settings: dict[str, Any] = {}
    if arguments.ignore is not None:
        settings["crf.ignore"] = arguments.ignore
    given = dict(arguments.set)
    if arguments.device == "cuda":
        settings["unary.device"] = "cuda"
        table = (read_preset(arguments.preset) if arguments.preset else recorded).get("segmenter")
        usual = table.get("model", "hough") if isinstance(table, dict) else "hough"
        if given.get("segmenter.model", usual) == "hough":  # the others have no GPU kernels
            settings["segmenter.device"] = "cuda"
    return settings | given


def clip_from(arguments: Namespace, path: str, frames: int | None = None) -> "Clip":
    from ..nodes.job import Clip

    chosen = {name: getattr(arguments, name) for name in _CLIP_OPTIONS}
    return Clip(path, frames=frames, paced=arguments.live, **chosen)


def positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _speed(text: str) -> float:
    with suppress(ValueError):
        if (speed := math.inf if text == "max" else float(text)) >= 0.01:
            return speed
    raise ArgumentTypeError(f"{text!r} is neither max nor a number from 0.01")


def _setting(text: str) -> tuple[str, Any]:
    """A value stays text, for its stage to convert, unless it is a TOML list."""
    name, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"{text!r} is not NODE.KEY=VALUE")
    if value.startswith("[") and value.endswith("]"):
        try:
            return name, tomllib.loads(f"value = {value}")["value"]
        except tomllib.TOMLDecodeError as error:
            raise ArgumentTypeError(f"{value} is not a TOML list") from error
    return name, value


def _outputs(text: str) -> tuple[str, ...]:
    names = tuple(dict.fromkeys(name.strip() for name in text.split(",")))
    for name in names:
        if name not in OUTPUTS:
            raise ArgumentTypeError(f"no output {name!r}: choose from {', '.join(OUTPUTS)}")
    return names
