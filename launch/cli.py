"""The `scenelabel` command. It imports a command's code only to run it."""

import importlib
import io
import os
import signal
import sys
from argparse import Action, ArgumentParser
from typing import Any, NoReturn

from ..stream.errors import DiskError, InputError
from ..stream.video.address import without_secrets
from . import options, train
from .errors import RunError
from .processes import ONE_THREAD

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{without_secrets(message)} (see {self.prog} --help)")


class _Version(Action):
    def __call__(self, *_: Any, **__: Any) -> NoReturn:
        from importlib.metadata import version

        print("scenelabel", version("scenelabel"))
        sys.exit()


def _parser() -> ArgumentParser:
    parser = _Parser(
        prog="scenelabel",
        description="Label every pixel of driving video, and track cars and pedestrians.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, module: str, summary: str) -> ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary)
        added.set_defaults(module=module)
        return added

    demo = command("demo", "demo", "label a built-in synthetic street")
    options.add_output_options(demo, "scenelabel-demo")

    label = command("label", "label", "label a video, images, a camera or a stream")
    label.add_argument(
        "source", metavar="SOURCE", help="a file, a folder, a camera's number or device, or a URL"
    )
    label.add_argument("--frames", type=options.positive, metavar="N", help="stop after N frames")
    label.add_argument("--resume", action="store_true", help="continue an interrupted run in DIR")
    options.add_output_options(label, "NAME-labelled, in the current folder")
    options.add_clip_options(label)

    replay = command("replay", "replay", "play a recording, or run its nodes again")
    replay.add_argument("recording", metavar="RECORDING", help="a recording.mcap, or its folder")
    options.add_output_options(replay, "NAME-replayed, in the current folder")
    options.add_replay_options(replay)

    bench = command("bench", "bench", "measure speed and memory, writing nothing")
    bench.add_argument("source", nargs="?", metavar="SOURCE", help="default: a synthetic street")
    bench.add_argument(
        "--frames", type=options.positive, metavar="N", help="repeat or cut the source to N frames"
    )
    options.add_clip_options(bench)

    evaluate = command("eval", "evaluate", "measure accuracy on a labelled dataset")
    evaluate.add_argument("dataset", metavar="DATASET", help="holds SPLIT/ and SPLITannot/")
    evaluate.add_argument("--split", default="test", help="default: test")
    evaluate.add_argument("--fps", type=float, help="the frame rate, if the split is a video")

    for watched in (demo, label, replay):
        options.add_audience_options(watched)
    for measuring in (bench, evaluate):
        measuring.add_argument("--json", action="store_true", help="print one JSON object")
    for labelling in (demo, label, replay, bench, evaluate):
        options.add_model_options(labelling)
    replay.set_defaults(preset=None, device=None)  # the recorded settings
    train.add_arguments(command("train", "train", "train a model on labelled data"))
    return parser


def main(argv: list[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a script's & leaves it ignored
    if isinstance(sys.stdout, io.TextIOWrapper):  # a file's name need not fit the terminal
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        arguments = _parser().parse_args(argv or ["--help"])
        if arguments.module != "train":
            os.environ.update(ONE_THREAD)
        importlib.import_module(f".{arguments.module}", __package__).run(arguments)
    except InputError as error:
        return _complain(error, BAD_INPUT)
    except RunError as error:
        if os.environ.get("SCENELABEL_TRACEBACK"):
            print(*getattr(error, "__notes__", []), file=sys.stderr)
        return _complain(error, FAILED)
    except (DiskError, OSError) as error:
        return _complain(error, FAILED)
    except KeyboardInterrupt:
        return _complain("interrupted", INTERRUPTED)
    return 0


def _complain(cause: object, status: int) -> int:
    print("scenelabel:", *str(cause).strip().splitlines(), file=sys.stderr)
    return status
