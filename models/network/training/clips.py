"""Frames of unlabelled videos, sampled once into a folder."""

from pathlib import Path

import msgspec
from PIL import Image
from tqdm import tqdm

from ....stream.errors import InputError
from ....stream.outputs.files import write_whole
from ....stream.video.source import VIDEO_SUFFIXES, open_source
from ...datasets.cvat import Person, read_people
from ...deadline import Deadline
from .examples import DETAILED_SIDE

FRAME_SPACING = 0.13  # seconds
MOST_FRAMES = 20_000  # about 2 GB on disk


def videos_in(clips: Path) -> list[Path]:
    videos = sorted(path for path in clips.glob("[!.]*") if path.suffix.lower() in VIDEO_SUFFIXES)
    if not videos:
        raise InputError(f"no videos in {clips}")
    return videos


def sample(videos: list[Path], folder: Path, deadline: Deadline) -> dict[Path, list[Person]]:
    """Saved frames with their people, whom `NAME.xml` beside a video gives."""
    index = folder / "people.json"
    if not index.exists():
        folder.mkdir(exist_ok=True)
        people: dict[str, list[Person]] = {}
        for done, video in enumerate(deadline.within(tqdm(videos, "Clips", disable=None))):
            share = 1 / (len(videos) - done)
            most = share * (MOST_FRAMES - len(people))
            people |= _sample(video, folder, str(done), most, deadline.share(share))
        write_whole(index, msgspec.json.encode(people))
    people = msgspec.json.decode(index.read_bytes(), type=dict[str, list[Person]])
    return {folder / name: own for name, own in people.items()}


def _sample(
    video: Path, folder: Path, prefix: str, most: float, deadline: Deadline
) -> dict[str, list[Person]]:
    tracks = video.with_suffix(".xml")
    annotated = read_people(tracks) if tracks.exists() else {}
    people, due = {}, 0.0
    for decoded in deadline.within(open_source(video)):
        if len(people) >= most:
            break
        if decoded.time >= due:
            due, shown = decoded.time + FRAME_SPACING, decoded.pixels.shown
            size = (2 * round(side * DETAILED_SIDE / min(shown) / 2) for side in shown)
            name = f"{prefix}-{decoded.number}.jpg"
            Image.fromarray(decoded.pixels.rgb(*size)).save(folder / name, quality=92)
            people[name] = annotated.get(decoded.number, [])
    return people
