"""Flicker, and pedestrian recall, precision and IDF1, on videos with CVAT tracks beside them.

python benchmarks/clips.py VIDEO... [--preset NAME] [--model DIR]

A person counts when whole and at least 1/8 of the frame high, and a match needs an IoU of 0.5. An
unmatched detection is not held against us if it is smaller, or lies on a person who does not count.
"""

# The checker cannot follow the mapping from these folders to the installed package.
# pyright: reportMissingImports=false

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
from flicker import flicker, origins
from scipy.optimize import linear_sum_assignment

from scenelabel.launch.api import Result, label_source
from scenelabel.models.boxes import overlaps
from scenelabel.models.datasets.cvat import Person, read_people
from scenelabel.stream.video.source import open_source


def tally(result: Result, people: list[Person], totals: Counter, meetings: Counter) -> None:
    """Count one frame, and the pairs of a true track and one of ours that meet in it."""
    height, width = result.labels.shape
    truth = np.array([person.box for person in people]).reshape(-1, 4) * ((width, height) * 2)
    counts = np.array([person.whole for person in people], bool)
    counts &= truth[:, 3] - truth[:, 1] >= height / 8
    free = counts.copy()
    totals["true"] += counts.sum()
    for found in (one for one in result.objects if one.name == "pedestrian"):
        shared = overlaps(np.array([found.box]), truth)[0]
        if (shared * free).max(initial=0) >= 0.5:
            free[(shared * free).argmax()] = False
            totals["right"] += 1
        elif found.box[3] - found.box[1] >= height / 8 and not (shared[~counts] >= 0.3).any():
            totals["wrong"] += 1
        else:
            continue
        meetings.update(
            (people[n].track, found.track) for n in np.flatnonzero(counts & (shared >= 0.5))
        )


def identified(meetings: Counter) -> int:
    """Matches under the best one-to-one pairing of tracks (Ristani et al., 2016)."""
    table = np.zeros(np.max([(0, 0), *meetings], axis=0) + 1, int)
    for pair, count in meetings.items():
        table[pair] = count
    return int(table[linear_sum_assignment(table, maximize=True)].sum())


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure steadiness and pedestrian tracks.")
    parser.add_argument("videos", type=Path, nargs="+", help="each with NAME.xml beside it")
    parser.add_argument("--preset", default="realtime")
    parser.add_argument("--model", type=Path)
    arguments = parser.parse_args()
    choices, totals = {"preset": arguments.preset, "model": arguments.model}, Counter()
    for video in arguments.videos:
        people, meetings, labels = read_people(video.with_suffix(".xml")), Counter(), []
        for result in label_source(video, **choices):
            tally(result, people[result.frame], totals, meetings)
            labels.append(result.labels)
        totals["identified"] += identified(meetings)
        places = origins(one.pixels.rgb(*one.pixels.shown) for one in open_source(video))
        stills = label_source(video, settings={"reader.motion": False}, **choices)
        alone, together = flicker((one.labels for one in stills), places), flicker(labels, places)
        print(
            f"{video.name}: flicker {together:.2f}%, {together / alone:.2f} of {alone:.2f}% alone"
        )
    found = totals["right"] + totals["wrong"]
    print(
        f"{totals['true']} boxes: recall {totals['right'] / totals['true']:.1%}, "
        f"precision {totals['right'] / found:.1%}, "
        f"IDF1 {2 * totals['identified'] / (totals['true'] + found):.1%}"
    )


if __name__ == "__main__":
    main()
