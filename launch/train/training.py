"""A training from start to end: the checks, the parts within their time, and the scores."""

import math
import os
import shlex
import sys
import threading
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path

from tqdm import tqdm

from ...models.datasets.layouts import open_dataset
from ...models.deadline import Deadline
from ...models.detection.training import RUNS
from ...models.folder import BUNDLED, Model, Provenance
from ...models.network.layout import BASE
from ...models.recipes import guesses
from ...models.recipes.frames import Frames
from ...models.recipes.recipe import Recipe
from ...models.recipes.workshop import Job, Workshop, finished_model, locked, recover
from ...stream.errors import InputError, needs_extra
from ...stream.outputs.resume import fingerprint
from . import validation
from .budget import Budget

NEEDS = {"student": ["teacher"], "graphs": ["student"], "crf": ["textons", "paper-forest", "hog"]}
TORCHLESS = {"masks", "blobs"}  # the parts that are the same in every preset


def train(arguments: Namespace, known: list[str], began: float) -> None:
    """`known` are all the preset's parts, and `began` is the command's start."""
    tqdm.set_lock(threading.RLock())  # its own is a named semaphore, which a kill would leak
    frames, out = Frames.of(open_dataset(arguments.dataset), arguments.things), arguments.out
    _refuse_place(out, frames)
    if recover(out):
        _tell(f"The training that had stopped in {out} is now complete.")
    if not frames.guessed:
        if "masks" in (arguments.only or ()):
            raise InputError("no training frame has boxes without a mask: no mask is to be made")
        known.remove("masks")
    job = _job(arguments, frames, known)
    items, validating = validation.afforded(frames, arguments.preset, 60 * arguments.time)
    kept = Model.open(out).manifest.parts if job.keeps else {}
    scored = set(job.parts) - TORCHLESS and set(known) - TORCHLESS <= {*kept, *job.parts}
    budget = Budget(frames, validating if scored else 0)
    budget.refuse_short(arguments.time, job.parts)
    recipe_in = _recipe(arguments, frames, job.parts)
    _tell("\n".join(frames.check()))
    if corrected := guesses.corrected(out, frames.guessed, frames.classes):
        _tell(f"Corrected masks: {len(corrected)}, which are used as they are.")
    with locked(out):
        if job != _job(arguments, frames, known):
            raise InputError(f"another training has just changed {out}")
        shop = Workshop(out, job, arguments.overwrite, began)
        whole = Deadline(shop.began + 60 * arguments.time)
        listed = shop.model.manifest.parts.keys()
        if shop.resumed:
            _tell(f"Resuming the unfinished training in {out}.")
        recipe, waiting = recipe_in(shop), [part for part in job.parts if part not in listed]
        for index, part in enumerate(waiting):
            left = f" ({tqdm.format_interval(whole.left)} left)" if whole.left < math.inf else ""
            _tell(f"Making {part}{left}")
            data = recipe.make(part, budget.deadline(whole, waiting[index:]))
            if part == "masks":
                _tell(f"{data[-1]}: see {out / guesses.FOLDER}")
            shop.add(part, Provenance([*data, _mark(frames)], _command(arguments)))
        shop.publish()
    print(f"Made {', '.join(job.parts)} in {out}", flush=True)
    if scored:
        settings = {"unary.device": "cuda"} if arguments.device == "cuda" else {}
        if arguments.base and arguments.preset == "accurate":
            settings["unary.base"] = arguments.base
        print(validation.validate(frames, items, arguments.preset, out, settings))


def _refuse_place(out: Path, frames: Frames) -> None:
    if out.resolve().is_relative_to(BUNDLED.resolve()):
        raise InputError(f"{out} is the bundled model's folder: choose another --out")
    for items in frames.dataset.splits.values():
        masks = [item.mask for item in items if item.mask and item.mask != item.boxes]
        for files in ([item.image for item in items], masks):
            folder = Path(os.path.commonpath({file.parent for file in files} or [""]))
            if files and out.resolve().is_relative_to(folder.resolve()):
                raise InputError(
                    f"a model in {folder} would be read as frames: choose another --out"
                )


def _job(arguments: Namespace, frames: Frames, known: list[str]) -> Job:
    """What is to be made, given what the folder holds. It only reads."""
    out, only = arguments.out, set[str](arguments.only or ())
    model = finished_model(out)
    keeps = model is not None and bool(only or not arguments.overwrite)
    there = model.manifest.parts if model and keeps else {}
    if only:
        only |= {"masks"} - there.keys()
    if "student" in only:
        only.add("graphs")
    parts = [part for part in known if (part in only if only else part not in there)]
    if not parts:
        raise InputError(f"{out} holds a finished model: replace it with --overwrite")
    if model and keeps and model.classes != frames.classes:
        otherwise = "choose another --out" if only else "replace it with --overwrite"
        advice = f"give the --things that it was trained with, or {otherwise}"
        raise InputError(f"the model in {out} has other classes, colours or things: {advice}")
    for part in there.keys() & ({"masks"} & {*known} if only else {*known}) - {*parts}:
        if _mark(frames) not in there[part].data:
            raise InputError(
                f"{part} in {out} learnt from other frames: remake it with --only {part}, "
                "or all with --overwrite"
            )
    for part, needs in NEEDS.items():
        for needed in needs if part in parts else ():
            if needed in known and needed not in (*parts, *there):
                raise InputError(f"{part} is made from {needed}, which {out} does not hold yet")
    options = {
        "--preset": arguments.preset,
        "--from": arguments.start and fingerprint(Model.open(arguments.start).folder),
        "--from-scratch": str(arguments.from_scratch),
        "--clips": arguments.clips and fingerprint(arguments.clips),
        "--base": arguments.base,
        "--device": arguments.device or "cpu",
    }
    return Job(frames.classes, frames.digest, options, parts, keeps)


def _recipe(arguments: Namespace, frames: Frames, parts: list[str]) -> Callable[[Workshop], Recipe]:
    """Whatever it will need is checked now, before the work."""
    if set(parts) <= TORCHLESS:
        return partial(Recipe, frames)
    if arguments.preset == "paper":
        from ...models.recipes.paper import PaperRecipe
        from .samples import observe

        count = len(frames.masked + frames.boxed)
        if frames.things and count < RUNS and {"hog", "hough-detector"} & set(parts):
            raise InputError(f"a detector needs at least {RUNS} training frames, not {count}")
        return partial(PaperRecipe, frames, observe=observe)
    with needs_extra("torch"):
        import onnx  # noqa: F401  (for the export, which comes last)

        from ...models.network.dinov2 import Dinov2
        from ...models.network.layers import open_device
        from ...models.network.training.clips import videos_in
        from ...models.recipes.scratch import ScratchRecipe
        from ...models.recipes.tuning import TuningRecipe
    shared = {"base": arguments.base or BASE, "device": open_device(arguments.device or "cpu")}
    if "teacher" in parts:
        Dinov2(arguments.base or BASE)
    if arguments.from_scratch:
        videos = videos_in(arguments.clips) if arguments.clips else []
        return partial(ScratchRecipe, frames, videos=videos, **shared)
    start = Model.open(arguments.start or BUNDLED)
    for part in {"forest", "teacher", "student"} & set(parts):
        if not (start.folder / f"{part}.npz").is_file():
            raise InputError(f"the model in {start.folder} has no {part}.npz to start from")
    return partial(TuningRecipe, frames, start=start, **shared)


def _mark(frames: Frames) -> str:
    return f"dataset digest {frames.digest}"


def _command(arguments: Namespace) -> str:
    """For the manifest. Folders go by their last names, since paths are private."""
    words = ["scenelabel", "train", arguments.dataset.resolve().name, "--out", "MODEL"]
    options = {
        "--preset": None if arguments.preset == "realtime" else arguments.preset,
        "--things": None if arguments.things is None else ",".join(arguments.things),
        "--from": arguments.start and arguments.start.resolve().name,
        "--clips": arguments.clips and "/".join(arguments.clips.resolve().parts[-2:]),
        "--time": f"{arguments.time:g}" if arguments.time < math.inf else None,
        "--device": arguments.device,
    }
    words += [word for pair in options.items() if pair[1] is not None for word in pair]
    words += ["--from-scratch"] * arguments.from_scratch
    return shlex.join(words + [word for one in arguments.only or () for word in ("--only", one)])


def _tell(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
