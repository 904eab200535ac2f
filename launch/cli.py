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
from .errors import RunError
from .pipeline.processes import ONE_THREAD

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130

# Each command's module, which has `add_arguments(parser)` and `run(arguments)`, and its summary
COMMANDS = {
    "demo": ("demo", "label a built-in synthetic street"),
    "label": ("label", "label a video, images, a camera or a stream"),
    "batch": ("batch.command", "label many videos, on this machine or a Ray cluster"),
    "replay": ("replay.command", "play a recording, or run its nodes again"),
    "export": ("export.command", "write results as COCO or MOT"),
    "bench": ("bench", "measure speed and memory, writing nothing"),
    "eval": ("evaluation.command", "measure accuracy on a labelled dataset"),
    "train": ("train.command", "train a model on your own masks and boxes"),
    "download": ("download", "fetch the CamVid dataset"),
    "node": ("remote.node", "serve nodes here, for a run on another host"),
    "keys": ("remote.keys", "make the keys that nodes on other hosts need"),
}


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{without_secrets(message)} (see {self.prog} --help)")


class _Version(Action):
    def __call__(self, *_: Any, **__: Any) -> NoReturn:
        from importlib.metadata import version

        print("scenelabel", version("scenelabel"))
        sys.exit()


def _parser(chosen: str) -> ArgumentParser:
    parser = _Parser(
        prog="scenelabel",
        description="Label every pixel of driving video, and track cars and pedestrians.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, (module, summary) in COMMANDS.items():
        added = commands.add_parser(name, help=summary, description=summary)
        if name == chosen:
            command = importlib.import_module(f".{module}", __package__)
            command.add_arguments(added)
            added.set_defaults(run=command.run)
    return parser


def main(argv: list[str] | None = None) -> int:
    argv = (sys.argv[1:] if argv is None else argv) or ["--help"]
    if argv[0] != "train":
        os.environ.update(ONE_THREAD)
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a script's & leaves it ignored
    if isinstance(sys.stdout, io.TextIOWrapper):  # a file's name need not fit the terminal
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        arguments = _parser(argv[0]).parse_args(argv)
        arguments.run(arguments)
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
