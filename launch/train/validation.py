"""How a training ends: the whole pipeline's scores on frames that it did not learn from."""

import math
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ...models.boxes import overlaps
from ...models.datasets.dataset import Item
from ...models.recipes.frames import Frames, thinned
from ...stream.video.stills import open_image, read_image
from ..api import Labeller
from ..evaluation.command import evaluate, table
from ..plan import make_plan

# By preset, seconds on two cores: to start the pipeline, and for each frame
COSTS = {"realtime": (4, 0.05), "accurate": (10, 1.5), "paper": (4, 0.1)}
PIXEL_SECONDS = 7e-8  # to decode an image and its mask
SHARE = 0.06  # of the time, at most
FEWEST, MOST = 3, 500  # frames
SAME_OBJECT = 0.5  # the overlap from which a true box is found


def afforded(frames: Frames, preset: str, seconds: float) -> tuple[list[Item], float]:
    """The frames to score in a training of this length, and the seconds to keep for that."""
    if not frames.held_out:
        return [], 0
    start, each = COSTS[preset]
    with open_image(frames.held_out[0].image) as image:
        each += PIXEL_SECONDS * math.prod(image.size)
    items = thinned(frames.held_out, int(min(max(SHARE * seconds / each, FEWEST), MOST)))
    return items, start + each * len(items)


def validate(
    frames: Frames, items: list[Item], preset: str, model: Path, settings: dict[str, str]
) -> str:
    if not items:
        return "No scores: validation needs a second frame with labels."
    title = f"Scores on {len(items)} of {len(frames.held_out)} validation frames"
    if items[0].mask:
        plan = make_plan(preset, model, settings)
        return f"{title}:\n{table(*evaluate(plan, frames.dataset, items))}"
    with Labeller(preset=preset, model=model, settings=settings | {"reader.motion": False}) as one:
        return f"{title}, which have only boxes:\n{_box_table(frames, items, one)}"


def _box_table(frames: Frames, items: list[Item], labeller: Labeller) -> str:
    counts = {thing: np.zeros(3, int) for thing in frames.boxed_things}  # true, found, right
    for number, item in enumerate(tqdm(items, unit=" frames", leave=False, disable=None)):
        objects = labeller.push(read_image(item.image), 60.0 * number).objects
        boxes, classes = frames.dataset.boxes(item) or (np.empty((0, 4)), np.empty(0))
        for thing, own in counts.items():
            found = [one.box for one in objects if one.name == frames.classes[thing].name]
            shared = overlaps(boxes[classes == thing], np.array(found, np.float32).reshape(-1, 4))
            own += *shared.shape, matches(shared)
    width = max(12, *(len(frames.classes[thing].name) for thing in counts))
    rows = (
        f"{frames.classes[thing].name:{width}} {true:5} {_percent(right, true)} "
        f"   {_percent(right, found)}"
        for thing, (true, found, right) in counts.items()
    )
    return "\n".join([f"{'':{width}} boxes recall precision", *rows])


def matches(shared: np.ndarray) -> int:
    """How many pairs a table of overlaps gives, best first, with no box in two."""
    shared, count = shared.copy(), 0
    while shared.max(initial=0) >= SAME_OBJECT:
        row, column = np.unravel_index(shared.argmax(), shared.shape)
        shared[row] = shared[:, column] = 0
        count += 1
    return count


def _percent(part: int, whole: int) -> str:
    return f"{100 * part / whole:6.1f}" if whole else f"{'-':>6}"
