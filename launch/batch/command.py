"""`scenelabel batch`: many videos in, a folder of results for each."""

import hashlib
import os
import signal
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from ...models.folder import BUNDLED
from ...nodes.job import Clip
from ...stream.errors import InputError
from ...stream.outputs.files import write_whole
from ...stream.outputs.names import is_recorded
from ...stream.outputs.resume import fingerprint
from .. import options
from ..destination import refuse_early
from ..plan import Plan
from ..runfile import describe
from .folders import assign_folders
from .pool import Pool
from .report import Report
from .results import Results
from .schedule import Schedule, load
from .sources import digest_of, find_videos, size_of
from .tasks import Setup
from .video import Video

OVERWRITING = ".scenelabel-overwriting"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("sources", nargs="+", metavar="SOURCES", help="videos, and folders to search for them")
    add("--every", type=options.positive, default=1, metavar="N", help="label every Nth frame")
    add("--drive", action="store_true", help="the files follow each other: carry tracks across")
    add("--workers", type=options.positive, metavar="N", help="default: one for each core")
    add("--ray", metavar="ADDRESS", help="use the Ray cluster at this HOST:PORT")
    options.add_output_options(parser, None)
    options.add_model_options(parser)


def run(arguments: Namespace) -> None:
    out, outputs = Path(arguments.out), options.outputs_from(arguments)
    refuse_early(out, overwrite=True)
    plan = options.plan_from(arguments).saving(out, outputs)
    if arguments.drive and is_recorded(outputs):
        raise InputError("a recording is of one file alone: leave out --drive")
    if plan.choices["detector"].model == "coco":
        raise InputError('the boxes of the detector "coco" are for one source: use label')
    sources, problems = find_videos(arguments.sources, out)
    if not sources:
        raise InputError("; ".join(problems))
    began = time.monotonic()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    setup, sizes = _setup(arguments, plan, outputs), {one: size_of(one) for one in sources}
    with closing(_pool(arguments, setup, sizes.values())) as pool:
        settings = load(pool).settings
        folders = dict(zip(sources, assign_folders(sources, out), strict=True))
        if not arguments.drive:  # a long video that cannot be split should not be the last
            folders = dict(sorted(folders.items(), key=lambda pair: -sizes[pair[0]]))
        report = Report(sizes, problems, out, time.monotonic() - began)
        videos = _videos(arguments, plan, setup, settings, folders)
        try:
            Schedule(pool, videos, arguments.drive, report).run()
        except BaseException as error:
            report.close(
                interrupted=not isinstance(error, InputError)
            )  # which gives its own advice
            raise
    if arguments.overwrite:
        (out / OVERWRITING).unlink(missing_ok=True)
    report.close()
    report.raise_failures()


def _setup(arguments: Namespace, plan: Plan, outputs: tuple[str, ...]) -> Setup:
    folder = plan.model.folder
    model = None if folder == BUNDLED else str(folder.absolute())
    choices, digest = list(plan.choices.values()), fingerprint(folder)
    every, drive = arguments.every, arguments.drive
    return Setup(str(Path.cwd()), plan.preset, model, digest, choices, outputs, every, drive)


def _pool(arguments: Namespace, setup: Setup, sizes: Iterable[int]) -> Pool:
    if arguments.ray is not None:
        from .cluster import RayPool

        return RayPool(setup, arguments.ray, arguments.workers)
    from .local import LocalPool, worker_count

    return LocalPool(setup, arguments.workers or worker_count(setup), sizes)


def _videos(
    arguments: Namespace,
    plan: Plan,
    setup: Setup,
    settings: dict[str, Any],
    folders: dict[Path, Path],
) -> Iterator[Video]:
    shared = {"model": setup.fingerprint}
    if ignore := settings["crf"].get("ignore"):
        shared["mask to ignore"] = digest_of(Path(ignore))
    overwrite = _token(Path(arguments.out, OVERWRITING)) if arguments.overwrite else None
    before, drive = None, hashlib.sha256()
    for place, (source, folder) in enumerate(folders.items()):
        fingerprints = shared | {"source": digest_of(source)}
        if arguments.drive:  # its ids follow from its place, and from every earlier file
            fingerprints["drive"] = drive.hexdigest()[:16]
        clip = Clip(str(source.absolute()), every=setup.every)
        run = describe(plan, clip, str(source), setup.outputs, settings, fingerprints)
        results = Results(folder, source, run, overwrite)
        yield Video(source, results, place if arguments.drive else None, before)
        if arguments.drive:
            before = source
            drive.update(fingerprints["source"].encode())


def _token(path: Path) -> str:
    """That of an interrupted --overwrite, or else a new one."""
    if not path.exists():
        write_whole(path, os.urandom(8).hex().encode())
    return path.read_bytes().hex()
