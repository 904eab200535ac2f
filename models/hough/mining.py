"""Training the Hough detector: each pair of trees also learns from the mistakes of the others."""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np
from tqdm import tqdm

from ..datasets.instances import Boxed
from ..deadline import NEVER, Deadline
from ..detection.detector import Detector, Places, candidates
from ..detection.places import aspects
from ..detection.scores import distinct
from ..detection.training import FITTING, Example, all_objects, mistaken, train_detector
from .channels import channels
from .forest import Forest, Tree
from .search import MOST_ASPECT, HoughSearch
from .training import class_forest, cut_windows, find_objects, grow_tree
from .trees import Windows
from .windows import cut, pixel_boxes

ROUNDS = (1, 2, 2)  # trees grown in each; the first round's only serve to find mistakes
FRAMES = 70  # searched for mistakes between rounds
MISTAKES = 900  # windows added each time
PATCHES = 40  # from each window, for each tree
LEAST_SHARE = 100  # of 255: a leaf with fewer patches from objects casts no vote


def train(
    examples: Iterable[Example], things: Sequence[int], seed: int = 0, deadline: Deadline = NEVER
) -> Detector:
    """A detector for each class id in `things` that has objects. The seed decides the result."""
    fit = partial(_fit, seed=seed, deadline=deadline.share(FITTING))
    return train_detector(examples, things, fit, deadline)


def _fit(frames: list[Boxed], places: Places, seed: int, deadline: Deadline) -> HoughSearch:
    objects, forests, shapes = find_objects(frames, list(places)), {}, {}
    for thing in tqdm(places, desc="Hough detector", unit="class", disable=None):
        random = np.random.default_rng([seed, thing])
        usual = aspects(all_objects(frames, thing), 1)
        shapes[thing] = usual.clip(2 / MOST_ASPECT, MOST_ASPECT / 2).astype(np.float32)
        allowed = deadline.share(1 / (len(places) - len(forests)))
        windows, trees = cut_windows(objects[thing], thing, random, allowed), []
        for done, count in enumerate(allowed.within(ROUNDS)):
            if done:
                search = HoughSearch(Forest({thing: forests[thing]}), shapes)
                chosen = [frames[index] for index in random.permutation(len(frames))[:FRAMES]]
                most = min(MISTAKES, len(windows.figures)) // len(chosen) + 1
                searched = allowed.share(0.5).within(chosen)
                if hard := _mistakes(search, searched, {thing: places[thing]}, most):
                    windows = Windows(np.stack([*windows.channels, *hard]), windows.figures)
            trees += [_pruned(grow_tree(windows, random, PATCHES)) for _ in range(count)]
            forests[thing] = class_forest(trees[ROUNDS[0] if done else 0 :], windows.figures)
    return HoughSearch(Forest(forests), shapes)


def _mistakes(
    search: HoughSearch, frames: Iterable[Boxed], places: Places, most: int
) -> list[np.ndarray]:
    """The channels of each frame's `most` strongest false boxes."""
    windows = []
    for frame in frames:
        for thing, boxes, raw in candidates(search, frame.image, places):
            false = mistaken(frame, thing, boxes)
            worst = boxes[false][distinct(boxes[false], raw[false], most)]
            for box in pixel_boxes(worst, *frame.labels.shape):
                windows.append(channels(cut(frame.image, box)))
    return windows


def _pruned(tree: Tree) -> Tree:
    voting = tree.shares >= LEAST_SHARE
    kept = np.repeat(voting, tree.counts)
    counts = tree.counts * voting
    return tree._replace(counts=counts, sources=tree.sources[kept], corners=tree.corners[:, kept])
