"""The parts of the realtime and accurate presets."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import torch

from ..datasets.camvid import CLASSES
from ..network.layers import load_weights, open_device, save_weights
from ..network.student import Student
from ..network.teacher import Teacher
from ..network.training.corpus import DRAWN_FRAMES, Corpus, drawn
from ..network.training.examples import Example, Pool, read_image
from ..network.training.fitting import fit
from ..network.training.gathering import gather
from ..network.training.proposals import DETR
from .recipe import THINGS, Recipe

CALIBRATION_FRAMES = 48
FOREST_DRAWN_FRAMES = 8


@dataclass
class NetworkRecipe(Recipe):
    clips: Path | None
    base: str
    minutes: float
    device_name: str

    @cached_property
    def device(self) -> torch.device:
        torch.manual_seed(0)
        torch.backends.cudnn.benchmark = True
        return open_device(self.device_name)

    @property
    def work(self) -> Path:
        return self.out / "work"

    @cached_property
    def corpus(self) -> Corpus:
        self.work.mkdir(exist_ok=True)
        return gather(self.dataset, self.clips, self.work, self.device)

    def teacher(self) -> list[str]:
        """Learn from the labelled frames; then also from its own corrected labels of the clips."""
        teacher = Teacher(len(CLASSES), len(THINGS), self.base)
        labelled, streets = self.corpus.labelled(), drawn()
        for name, rate in (("teacher-alone", 2e-3), ("teacher-with-clips", 1e-3)):
            clips = self.corpus.taught(teacher) if name == "teacher-with-clips" else []
            fit(
                teacher,
                self._pool([(0.67, labelled), (0.3, clips), (0.03, streets)]),
                self.work / f"{name}.npz",
                minutes=self.minutes / 2,
                batch_size=8 if self.device.type == "cuda" else 2,
                rate=rate,
                backbone_rate=rate / 3,
            )
        save_weights(teacher, self.out / "teacher.npz")
        return self._network_data()

    def student(self) -> list[str]:
        teacher = Teacher(len(CLASSES), len(THINGS), self.base)
        load_weights(teacher, self.model().file("teacher.npz"))
        teacher.to(self.device).eval()
        labelled, clips = self.corpus.labelled(teacher), self.corpus.taught(teacher)
        student = Student(len(CLASSES), len(THINGS), pretrained=True)
        fit(
            student,
            self._pool([(0.62, labelled), (0.35, clips), (0.03, drawn())]),
            self.work / "student.npz",
            minutes=self.minutes,
            batch_size=32 if self.device.type == "cuda" else 8,
            rate=3e-3,
            backbone_rate=3e-4,
        )
        save_weights(student, self.out / "student.npz")
        return self._network_data()

    def graphs(self) -> list[str]:
        from ..network.training.export import export

        student = Student(len(CLASSES), len(THINGS))
        load_weights(student, self.model().file("student.npz"))
        paths = [image for image, _ in self.corpus.pairs] + self.corpus.clip_frames
        paths = paths[:: max(len(paths) // CALIBRATION_FRAMES, 1)]
        export(student, [read_image(path) for path in paths], self.out)
        return self._network_data()

    def forest(self) -> list[str]:
        from ..hough.training import train

        train(self.corpus.labelled() + drawn()[:FOREST_DRAWN_FRAMES], THINGS).save(
            self.out / "forest.npz"
        )
        return [self._labelled_data(), f"{FOREST_DRAWN_FRAMES} procedurally drawn frames"]

    def _labelled_data(self) -> str:
        return f"{len(self.corpus.pairs)} labelled frames, with boxes model-labelled by {DETR}"

    def _network_data(self) -> list[str]:
        clips = f"{len(self.corpus.clip_frames)} frames of clips, model-labelled"
        return [self._labelled_data(), clips, f"{DRAWN_FRAMES} procedurally drawn frames"]

    def _pool(self, groups: list[tuple[float, list[Example]]]) -> Pool:
        return Pool([group for group in groups if group[1]], len(CLASSES), THINGS, self.device)
