"""How much a seam changes masks and track ids: each video is labelled whole, and in short shares.

python benchmarks/seams.py VIDEO... [--share 45]
"""

# The checker cannot follow the mapping from these folders to the installed package.
# pyright: reportMissingImports=false

import argparse
import json
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image

from scenelabel.launch.batch.cuts import overlap_of
from scenelabel.launch.batch.ids import Lot, continued
from scenelabel.launch.batch.tasks import OPENING, Label, Labelled, Setup, Span
from scenelabel.launch.batch.worker import BatchWorker
from scenelabel.launch.plan import make_plan
from scenelabel.models.boxes import overlaps
from scenelabel.stream.outputs.resume import fingerprint
from scenelabel.stream.video.keys import read_index


def label(worker: BatchWorker, video: Path, spans: list[Span], out: Path) -> tuple[list, list]:
    """Each frame's mask file and objects."""
    tail, masks, objects = [], [], []
    for index, span in enumerate(spans):
        folder = out / f"{video.stem}-{span.first}-{span.stop}"
        share = str(video.absolute()), fingerprint(video), span, (0, 0, 0), str(folder)
        done = worker.perform(
            Label(*share, Lot(index, len(spans)), tail, None, None), lambda _: None
        )
        assert isinstance(done, Labelled), done
        inherited, tail = continued(tail, done.head), done.tail
        for seen in tail:
            seen.tracks = [inherited.get(track, track) for track in seen.tracks]
        for part in filter(Path.exists, (folder / OPENING, folder)):
            masks += sorted((part / "masks").iterdir())
            lines = (part / "objects.jsonl").read_text().splitlines()
            objects += [json.loads(line)["objects"] for line in lines]
    return masks, objects


def counterparts(whole: list[dict], split: list[dict]) -> dict[int, int]:
    """For each track in a frame of the whole run, the split run's id of the same object."""
    if not (whole and split):
        return {}
    shared = overlaps(*(np.array([one["box"] for one in run]) for run in (whole, split)))
    return {
        one["track"]: split[row.argmax()]["track"]
        for one, row in zip(whole, shared, strict=True)
        if row.max() >= 0.5
    }


def main() -> None:
    parser = argparse.ArgumentParser(description="Compare split runs with whole ones.")
    parser.add_argument("videos", type=Path, nargs="+")
    parser.add_argument("--share", type=int, default=45, help="frames between seams")
    arguments = parser.parse_args()
    plan, found = make_plan(), defaultdict(list)
    model = fingerprint(plan.model.folder)
    choices = list(plan.choices.values())
    worker = BatchWorker(Setup(".", plan.preset, None, model, choices, ("masks", "objects"), 1))
    for video in arguments.videos:
        index = read_index(video)
        overlap = overlap_of(index, 1)
        length = max(arguments.share, overlap + 1)
        seams = range(length + overlap, index.frames - 10, length)
        spans = [
            Span(None, max(first - overlap, 0), first, stop)
            for first, stop in zip([0, *seams], [*seams, index.frames], strict=True)
        ]
        with tempfile.TemporaryDirectory() as out:
            masks, whole = label(worker, video, [Span()], Path(out))
            others, split = label(worker, video, spans, Path(out))
            for number in range(seams.start, index.frames):
                one, other = (np.array(Image.open(run[number])) for run in (masks, others))
                same = np.mean(one == other)
                found["pixels that agree after a seam"].append(same)
                if number in seams:
                    found["pixels that agree in a share's first frame"].append(same)
        for number in range(seams.start, index.frames):
            before, after = (counterparts(whole[n], split[n]) for n in (number - 1, number))
            where = "across a seam" if number in seams else "between other frames"
            kept = [before[track] == after[track] for track in before.keys() & after.keys()]
            found[f"tracks that keep their id {where}"] += kept
        for name, run in (("whole", whole), ("split", split)):
            found[name].append(len({one["track"] for frame in run for one in frame}))
    print(f"tracks in all: {sum(found.pop('whole'))} whole, {sum(found.pop('split'))} split")
    for name, values in found.items():
        print(f"{name}: {np.mean(values):.2%} of {len(values)}")


if __name__ == "__main__":
    main()
