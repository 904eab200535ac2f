"""What every recipe shares: the frames, and the parts that need no network."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tqdm import tqdm

from ...stream.errors import InputError
from ...stream.messages import WORKING_SIDE
from ..datasets.dataset import Item
from ..deadline import Deadline
from ..network.training.examples import Boxer, Example
from . import guesses
from .frames import Frames, spread, thinned
from .workshop import Workshop

MOST_FRAMES = 400  # that a part holds at once
FEWEST_FRAMES = 6  # that it takes, however short the time
BLOB_LEARNING = 0.35  # seconds for each frame: its trees grow only once all are read


@dataclass
class Recipe:
    """Each part is a method, which takes a deadline, writes its files and names its data."""

    frames: Frames
    shop: Workshop

    def make(self, part: str, deadline: Deadline) -> list[str]:
        return getattr(self, part.replace("-", "_"))(deadline)

    def masks(self, deadline: Deadline) -> list[str]:
        """For as many of the frames with only boxes as there is time for. Corrections stay."""
        frames, work = self.frames, self.shop.work
        corrected = guesses.corrected(self.shop.out, frames.guessed, frames.classes)
        wanted = [one for one in spread(frames.guessed) if one not in corrected]
        waiting = [one for one in wanted if not guesses.mask_path(work, one).exists()]
        most = deadline.share(0.3).affords(BLOB_LEARNING, FEWEST_FRAMES, MOST_FRAMES // 4)
        known = self.read(thinned(frames.known, most), deadline.share(0.1))
        if waiting:
            self._guess(waiting, known, most, deadline)
        left = sum(not guesses.mask_path(work, one).exists() for one in waiting)
        guesses.install(work, self.shop.out, wanted, frames.classes)
        made = f"{len(frames.guessed) - left} of {len(frames.guessed)} frames with only boxes"
        return [*described(known), f"{made}, whose masks are model-labelled"]

    def _guess(
        self, items: list[Item], known: list[Example], most: int, deadline: Deadline
    ) -> None:
        """The model learns from the `known` frames, or else from the boxes of `most` others."""
        from ..blobs import weak

        frames, work = self.frames, self.shop.work
        boxed = [] if known else [frames.boxed_frame(one) for one in thinned(frames.guessed, most)]
        model = weak.first_model(known, boxed, frames.boxed_things)
        with tqdm(items, "Masks from boxes", unit="frame", disable=None) as bar:
            for item in deadline.within(bar, FEWEST_FRAMES):
                image, boxes, classes = frames.boxed_frame(item)
                labels = frames.with_outlines(item, weak.mask(model, image, boxes, classes))
                guesses.write(work, item, Example(image, labels, boxes, classes), frames.classes)
                self.shop.note_time()

    def blobs(self, deadline: Deadline) -> list[str]:
        from ..blobs.training import train

        most = deadline.affords(BLOB_LEARNING, FEWEST_FRAMES, MOST_FRAMES)
        examples = self.read(thinned(self.items, most), deadline.share(0.5))
        train(examples, self.frames.things).save(self.file("blobs.npz"))
        return described(examples)

    @cached_property
    def items(self) -> list[Item]:
        """The training frames that have a mask of either kind."""
        guessed = [i for i in self.frames.guessed if guesses.mask_path(self.shop.out, i).exists()]
        if not self.frames.known and not guessed:
            raise InputError(f"{self.shop.out / guesses.FOLDER} has no masks: run --only masks")
        return self.frames.known + guessed

    def read(
        self,
        items: list[Item],
        deadline: Deadline,
        side: int = WORKING_SIDE,
        boxer: Boxer | None = None,
    ) -> list[Example]:
        """A fair sample of as many as there is time and room for, in their order."""
        places = spread(range(len(items)))[:MOST_FRAMES]
        places = tqdm(places, "Reading", unit="frame", leave=False, disable=None)
        found = {
            place: self.frames.example(items[place], side, self.shop.out, boxer)
            for place in deadline.within(places, FEWEST_FRAMES)
        }
        return [found[place] for place in sorted(found)]

    def file(self, name: str) -> Path:
        return self.shop.folder / name


def described(examples: list[Example]) -> list[str]:
    return counted(len(examples), sum(example.guessed for example in examples))


def counted(frames: int, guessed: int) -> list[str]:
    """For the manifest, of frames among which some had only boxes."""
    kinds = {
        "labelled frames": frames - guessed,
        "frames with boxes, whose masks are model-labelled": guessed,
    }
    return [f"{count} {kind}" for kind, count in kinds.items() if count]
