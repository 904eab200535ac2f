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
    frames.mkdir(parents=True, exist_ok=True)
    saved = index.read_bytes() if index.exists() else b"{}"
    entries = msgspec.json.decode(saved, type=dict[str, Entry])
    sampled = [path for path in sorted(frames.iterdir()) if path.name in entries]
    people = _sample(clips, frames) if clips and not sampled else {}
    sampled += [frames / name for name in people]
    images = [image for image, _ in pairs] + sampled
    if unboxed := {image.name: image for image in images if image.name not in entries}:
        for name, proposals in propose(unboxed, device).items():
            entries[name] = Entry(proposals, people.get(name, []))
        partial = index.with_suffix(".partial")
        partial.write_bytes(msgspec.json.encode(entries))
        partial.replace(index)
    return Corpus(pairs, sampled, entries)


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
