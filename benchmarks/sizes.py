"""Every command and Python entry point on a tiny input, a usual one and ten times that.

python benchmarks/sizes.py VIDEO CAMVID

Usual is the video, one of its frames, CamVid's val, and 30 frames to train on. Tiny is one frame
of 64x48, or three labelled frames. Each cell is a whole process, start-up included: its seconds,
and the peak memory of it and its children.
"""

# The checker cannot follow the mapping from these folders to the installed package.
# pyright: reportMissingImports=false

import argparse
import shutil
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path
from subprocess import DEVNULL

import av
import numpy as np
from batch import join
from footprint import footprint

from scenelabel.models.datasets.dataset import Item
from scenelabel.models.datasets.layouts import open_dataset
from scenelabel.stream.video.source import open_source

API = "import numpy, scenelabel.launch.api as api; "
COMMANDS = (
    "label video.mp4 --out labelled",
    "label video.mp4 --save recording --out recorded",
    "replay recorded --out replayed",
    "export labelled --format coco",
    "batch video.mp4 --out batched",
    "bench video.mp4",
    "eval data --split val",
    "train data --out model --time 1",
)
CALLS = {
    "label_image": "api.label_image(numpy.load('image.npy'))",
    "label_source": "[0 for _ in api.label_source('video.mp4')]",
}


def write_tiny(path: Path) -> None:
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 30, width=64, height=48)
        frame = av.VideoFrame.from_ndarray(np.full((48, 64, 3), 90, np.uint8), "rgb24")
        container.mux([*stream.encode(frame), *stream.encode()])


def write_split(items: list[Item], count: int, root: Path, split: str) -> None:
    for number, item in enumerate(islice(cycle(items), count)):
        for folder, file in ((split, item.image), (f"{split}annot", item.mask)):
            assert file
            (root / folder).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, root / folder / f"{number:04}{file.suffix}")


def prepare(folder: Path, times: int, video: Path, camvid: Path) -> None:
    """`times` the usual size, where 0 is tiny."""
    folder.mkdir()
    if times:
        join(video, times, folder / "video.mp4")
    else:
        write_tiny(folder / "video.mp4")
    pixels = next(iter(open_source(folder / "video.mp4"))).pixels
    sides = (2 * round(side * max(times, 1) ** 0.5 / 2) for side in pixels.shown)
    np.save(folder / "image.npy", pixels.rgb(*sides))
    dataset = open_dataset(camvid)
    write_split(dataset.split("train"), 30 * times or 3, folder / "data", "train")
    write_split(dataset.split("val"), 101 * times or 3, folder / "data", "val")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("camvid", type=Path)
    arguments = parser.parse_args()
    program = str(Path(sys.executable).with_name("scenelabel"))
    rows = {command: [program, *command.split()] for command in COMMANDS}
    rows |= {name: [sys.executable, "-c", API + call] for name, call in CALLS.items()}
    with tempfile.TemporaryDirectory() as scratch:
        folders = {times: Path(scratch, str(times)) for times in (0, 1, 10)}
        for times, folder in folders.items():
            prepare(folder, times, arguments.video, arguments.camvid)
        print("| | Tiny | Usual | Ten times |\n|---|---|---|---|")
        for name, words in rows.items():
            costs = [footprint(words, cwd=folder, stdout=DEVNULL) for folder in folders.values()]
            cells = [f"{seconds:.1f} s, {peak / 1e9:.2f} GB |" for seconds, peak in costs]
            print(f"| `{name}` |", *cells, flush=True)


if __name__ == "__main__":
    main()
