"""The options that several commands share, and what they stand for."""

import tomllib
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import TYPE_CHECKING, Any, get_args

from ..stream.outputs.names import DEFAULT_OUTPUTS, Output

if TYPE_CHECKING:
    from ..nodes.job import Clip
    from .plan import Plan

OUTPUTS = get_args(Output)


def add_model_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("models").add_argument
    add("--preset", default="realtime", metavar="NAME", help="realtime, accurate or a TOML file")
    add("--model", metavar="DIR", help="a trained model folder, in place of the bundled one")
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
    add("--fps", type=float, help="the frame rate of a folder of images")


def add_output_options(parser: ArgumentParser, default: str) -> None:
    add = parser.add_argument_group("outputs").add_argument
    add("--out", metavar="DIR", help=f"where to write (default: {default})")
    add(
        "--save",
        type=_outputs,
        default=DEFAULT_OUTPUTS,
        metavar="LIST",
        help=f"any of {','.join(OUTPUTS)} (default: the first three)",
    )
    add("--overwrite", action="store_true", help="replace earlier results in DIR")


def plan_from(arguments: Namespace) -> "Plan":
    from .plan import make_plan

    settings: dict[str, Any] = {}
    if arguments.ignore is not None:
        settings["crf.ignore"] = arguments.ignore
    if arguments.device != "cpu":
        settings["unary.device"] = settings["segmenter.device"] = arguments.device
    return make_plan(arguments.preset, arguments.model, settings | dict(arguments.set))


def clip_from(arguments: Namespace, path: str, loop_to: int | None = None) -> "Clip":
    from ..nodes.job import Clip

    return Clip(path, arguments.start, arguments.end, arguments.every, arguments.fps, loop_to)


def positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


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
