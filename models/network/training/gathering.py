"""The slow first step of training: sample the clips and box every frame, once."""

from pathlib import Path

import msgspec
import torch
from PIL import Image
from tqdm import tqdm

from ....stream.errors import InputError
from ....stream.video.source import open_source
from ...datasets import camvid
from ...datasets.cvat import Person, read_people
from .corpus import Corpus, Entry
from .examples import IMAGE_CANVAS
from .proposals import propose

VIDEOS = (".avi", ".mkv", ".mov", ".mp4", ".ts", ".webm")
FRAME_SPACING = 0.13  # seconds
HEIGHT = IMAGE_CANVAS[1]


def gather(dataset: Path, clips: Path | None, work: Path, device: torch.device) -> Corpus:
    pairs = camvid.pairs(dataset, "train")
    frames, index = work / "frames", work / "boxes.json"
    if not index.exists():
        frames.mkdir(parents=True, exist_ok=True)
        people = _sample(clips, frames) if clips else {}
        images = [image for image, _ in pairs] + [frames / name for name in people]
        found = propose({image.name: image for image in images}, device)
        entries = {name: Entry(found[name], people.get(name, [])) for name in found}
        index.write_bytes(msgspec.json.encode(entries))
    entries = msgspec.json.decode(index.read_bytes(), type=dict[str, Entry])
    return Corpus(pairs, sorted(frames.glob("*.jpg")), entries)


def _sample(clips: Path, frames: Path) -> dict[str, list[Person]]:
    """Save frames of each video; `NAME.xml` beside one holds its people."""
    videos = sorted(path for path in clips.glob("[!.]*") if path.suffix.lower() in VIDEOS)
    if not videos:
        raise InputError(f"no videos in {clips}")
    people = {}
    for video in tqdm(videos, "clips"):
        tracks = video.with_suffix(".xml")
        annotated = read_people(tracks) if tracks.exists() else {}
        due = 0.0
        for decoded in open_source(video):
            if decoded.time >= due:
                due = decoded.time + FRAME_SPACING
                width, height = decoded.pixels.shown
                image = decoded.pixels.rgb(2 * round(width * HEIGHT / height / 2), HEIGHT)
                name = f"{video.stem}-{decoded.name}.jpg"
                Image.fromarray(image).save(frames / name, quality=92)
                people[name] = annotated.get(decoded.number, [])
    return people
