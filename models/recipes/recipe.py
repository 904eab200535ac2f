"""What every recipe shares: the frames, and the parts that need no network."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tqdm import tqdm

from ...stream.errors import InputError
from ...stream.messages import UNLABELLED
from ..datasets.dataset import Item
from ..deadline import Deadline
from ..network.training.examples import WORKING_SIDE, Boxer, Example
from . import guesses
from .frames import Frames, spread, thinned
from .workshop import Workshop

MOST_FRAMES = 400  # that a part holds at once
FEWEST_FRAMES = 6  # that it takes, however short the time
# Seconds for each frame, on one core
BLOB_LEARNING, BLOB_MASKING = 0.15, 0.4


@dataclass
class Recipe:
    """Each part is a method, which takes a deadline, writes its files and names its data."""

    frames: Frames
    shop: Workshop

    def make(self, part: str, deadline: Deadline) -> list[str]:
        return getattr(self, part.replace("-", "_"))(deadline)

    def masks(self, deadline: Deadline) -> list[str]:
        """For as many of the frames with only boxes as there is time for. Corrections stay."""
        from ..blobs.weak import masks_from_boxes

        frames, work = self.frames, self.shop.work
        most = deadline.share(0.2).affords(2 * BLOB_LEARNING, FEWEST_FRAMES, MOST_FRAMES // 4)
        masked = self.read(thinned(frames.masked, most), deadline.share(0.2))
        corrected = guesses.corrected(self.shop.out, frames.boxed, frames.classes)
        wanted = [one for one in spread(frames.boxed) if one not in corrected]
        waiting = [one for one in wanted if not guesses.mask_path(work, one).exists()]
        least = FEWEST_FRAMES if waiting == wanted else 0
        each = BLOB_MASKING * (1 if masked else 2)
        with tqdm(desc="Masks from boxes", total=len(waiting), unit="frame", disable=None) as bar:
            while True:
                count = deadline.less(len(masked) * 2 * BLOB_LEARNING).affords(each, least, 100)
                chunk, waiting, least = waiting[:count], waiting[count:], 0
                if not chunk:
                    break
                boxed = [frames.annotated(item, WORKING_SIDE) for item in chunk]
                boxed = [(image, *found) for image, found in boxed if found]
                _, masks = masks_from_boxes(masked, boxed, frames.boxed_things)
                for item, (image, *found), labels in zip(chunk, boxed, masks, strict=True):
                    if frames.background is not None:
                        labels[labels == UNLABELLED] = frames.background
                    example = Example(image, labels, found[0], found[1])
                    guesses.write(work, item, example, frames.classes)
                self.shop.note_time()
                bar.update(len(chunk))
        guesses.install(work, self.shop.out, wanted, frames.classes)
        made = f"{len(frames.boxed) - len(waiting)} of {len(frames.boxed)} frames with only boxes"
        return [*described(masked), f"{made}, whose masks are model-labelled"]

    def blobs(self, deadline: Deadline) -> list[str]:
        from ..blobs.training import train

        most = deadline.affords(BLOB_LEARNING, FEWEST_FRAMES, MOST_FRAMES)
        examples = self.read(thinned(self.items, most), deadline.share(0.5))
        train(examples, self.frames.things).save(self.file("blobs.npz"))
        return described(examples)

    @cached_property
    def items(self) -> list[Item]:
        """The training frames that have a mask of either kind."""
        guessed = [i for i in self.frames.boxed if guesses.mask_path(self.shop.out, i).exists()]
        if not self.frames.masked and not guessed:
            raise InputError(f"{self.shop.out / guesses.FOLDER} has no masks: run --only masks")
        return self.frames.masked + guessed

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
    return counted(len(examples), sum(example.partial for example in examples))


def counted(frames: int, guessed: int) -> list[str]:
    """For the manifest, of frames among which some had only boxes."""
    kinds = {
        "labelled frames": frames - guessed,
        "frames with boxes, whose masks are model-labelled": guessed,
    }
    return [f"{count} {kind}" for kind, count in kinds.items() if count]
