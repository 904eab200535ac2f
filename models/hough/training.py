"""Training one Hough forest for each thing class."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from ...stream.errors import InputError
from ..deadline import NEVER, Deadline
from ..detection.training import Example, check_example
from .channels import BORDER, CHANNELS, channels
from .forest import ELLIPSE, MAX_TREES, ClassForest, Forest, Tree
from .instances import instance_map
from .trees import Windows, grow
from .windows import CORNERS, CUT, MARGIN, SIDE, cut, pixel_boxes

WINDOWS = 1200  # the most around one class's objects; each takes 0.1 MB while its trees grow
WINDOW_SECONDS = 0.004  # about what one costs, with its part in four trees
VIEWS = 8  # the most windows for each object, on average
BACKGROUND = 0.2  # windows of background, for each one around an object
PATCHES = 64  # from each window, for each tree
JITTER = 0.03  # how far a detector's box edges stray, in box sides
MIN_SIDE = 4  # pixels
FULL_DETAIL = 64  # the side from which an object has all the detail that a window can show
MIN_FILL = 0.15  # a box with less of its class in it is taken for a mistake


class _Object(NamedTuple):
    example: Example
    box: np.ndarray  # (4,) int32
    figure: np.ndarray  # bool, of the box's size
    worth: float  # how often to show it


def train(
    examples: Iterable[Example],
    things: Sequence[int],
    seed: int = 0,
    trees: int = 12,
    deadline: Deadline = NEVER,
) -> Forest:
    """Fit `trees` trees for each class id in `things`. The same arguments give the same forest.

    A class with no usable object gets no votes, and so its masks are the ellipse in the box.
    Short of time, a class gets fewer windows and fewer trees.
    """
    if not 1 <= trees <= MAX_TREES:
        raise InputError(f"a forest has 1 to {MAX_TREES} trees, not {trees}")
    objects, classes = find_objects(examples, things), {}
    with tqdm(total=len(objects) * trees, desc="Hough forest", unit="tree", disable=None) as bar:
        for thing, own in objects.items():
            random = np.random.default_rng([seed, thing])
            allowed = deadline.share(1 / (len(objects) - len(classes)))
            windows, grown = cut_windows(own, thing, random, allowed), []
            for _ in allowed.within(range(trees)):
                grown.append(grow_tree(windows, random))
                bar.update()
            classes[thing] = class_forest(grown, windows.figures)
    return Forest(classes)


def find_objects(examples: Iterable[Example], things: Sequence[int]) -> dict[int, list[_Object]]:
    objects: dict[int, list[_Object]] = {int(thing): [] for thing in things}
    for example in examples:
        for thing, found in _objects(example):
            objects.get(thing, []).append(found)
    return objects


def _objects(example: Example) -> Iterable[tuple[int, _Object]]:
    check_example(example)
    labels = example.labels
    boxes = pixel_boxes(example.boxes, *labels.shape)
    owners = instance_map(labels, boxes, example.classes)
    for index, box in enumerate(boxes):
        thing, inside = int(example.classes[index]), np.s_[box[1] : box[3], box[0] : box[2]]
        figure = owners[inside] == index
        if min(figure.shape) >= MIN_SIDE and figure.mean() >= MIN_FILL:
            # A tiny object is a blur, and the edge between two overlapping ones is only a guess.
            uncontested = figure.sum() / (labels[inside] == thing).sum()
            worth = min(figure.size**0.5, FULL_DETAIL) ** 1.5 * uncontested**4
            yield thing, _Object(example, box, figure, worth)


def grow_tree(windows: Windows, random: np.random.Generator, patches: int = PATCHES) -> Tree:
    sources = np.repeat(np.arange(len(windows.channels)), patches)
    corners = random.integers(CORNERS, size=(len(sources), 2))
    return grow(windows, np.c_[random.permutation(sources), corners], random)


def class_forest(trees: list[Tree], figures: np.ndarray) -> ClassForest:
    boxed = figures[:, MARGIN:-MARGIN, MARGIN:-MARGIN]
    mean = np.rint(255 * boxed.mean(0)).astype(np.uint8) if len(boxed) else ELLIPSE
    return ClassForest(trees, np.packbits(figures, axis=2, bitorder="little"), mean)


def cut_windows(
    objects: list[_Object], thing: int, random: np.random.Generator, deadline: Deadline = NEVER
) -> Windows:
    """Jittered and mirrored views of the objects, then same-sized views that hold none of them."""
    most = deadline.affords(WINDOW_SECONDS, WINDOWS // 20, WINDOWS)
    count, ends = min(most, VIEWS * len(objects)), np.cumsum([o.worth for o in objects])
    marks = (np.arange(count) + 0.5) / count * ends[-1:]  # even steps through the summed worth
    chosen = [objects[index] for index in np.searchsorted(ends, marks)]
    tries = int(BACKGROUND * count)
    found = np.empty((count + tries, CHANNELS, CUT, CUT), np.uint8)
    figures = np.empty((count, SIDE, SIDE), bool)
    for index, (example, box, figure, _) in enumerate(chosen):
        sides = np.tile(box[2:] - box[:2], 2)
        view = pixel_boxes(box + sides * random.normal(0, JITTER, 4), *example.labels.shape)[0]
        way = -1 if index % 2 else 1
        found[index] = channels(cut(example.image, view)[:, :, ::way].copy())
        figures[index] = _cut_figure(figure, box, view, example.labels.shape)[:, ::way]
    for index in random.permutation(len(chosen))[:tries]:
        example, box, _, _ = chosen[index]
        sides = box[2:] - box[:2]
        corner = random.integers(example.labels.shape[::-1] - sides + 1)
        view = np.r_[corner, corner + sides].astype(np.int32)
        (x1, y1), (x2, y2) = np.maximum(corner - sides // 4, 0), view[2:] + sides // 4
        if not (example.labels[y1:y2, x1:x2] == thing).any():
            found[count] = channels(cut(example.image, view))
            count += 1
    return Windows(found[:count], figures)


def _cut_figure(
    figure: np.ndarray, box: np.ndarray, view: np.ndarray, shape: tuple[int, ...]
) -> np.ndarray:
    """(SIDE, SIDE) bool: a box's figure in the window around `view`, scaled as the image is."""
    start = np.maximum(box[:2] - 1, 0)  # a rim of ground, except along the image's edge
    (left, top), (right, bottom) = box[:2] - start, box[2:] < shape[::-1]
    rimmed = np.pad(figure * np.uint8(255), [(top, int(bottom)), (left, int(right))])
    window = cut(np.dstack([rimmed] * 3), view - np.tile(start, 2))
    return window[0, BORDER:-BORDER, BORDER:-BORDER] > 127
