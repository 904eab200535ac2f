"""scenelabel from Python. It runs the command's own stages, and gives the same results.

`preset`, `model` and `settings` are the command's --preset, --model and --set. Bad input raises
InputError, a ValueError.
"""

import math
import operator
import os
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import cv2
import msgspec
import numpy as np

from ..models.labelclass import LabelClass
from ..nodes.cores import CORES
from ..nodes.job import Clip
from ..stream.errors import InputError
from ..stream.messages import Picture, Scene
from ..stream.outputs.result import TrackedObject, scale_map, scale_objects
from ..stream.parcels import select
from ..stream.video.decoded import Decoded
from .chain import Chain
from .errors import RunError
from .plan import Plan, make_plan

__all__ = [
    "InputError",
    "Labeller",
    "Object",
    "Result",
    "RunError",
    "label_image",
    "label_source",
    "subscribe",
]


@dataclass(frozen=True, slots=True)
class Object(TrackedObject):
    """Its `track`, its class's `name`, its `score`, its `box` in source pixels, and its mask."""

    _instances: np.ndarray = field(repr=False, compare=False)
    _instance: int = field(repr=False)

    @property
    def mask(self) -> np.ndarray:
        """(H, W) bool: the pixels that this object owns."""
        return self._instances == self._instance


@dataclass(frozen=True, slots=True, eq=False)
class Result:
    """One labelled frame, at its source's size."""

    frame: int  # the source's own frame number
    time: float  # seconds
    name: str  # what its mask's file would be called
    labels: np.ndarray = field(repr=False)  # (H, W) uint8 indices into `classes`, or 255
    objects: list[Object]
    confidence: np.ndarray | None = field(repr=False)  # (H, W) uint8, if crf.confidence is set
    classes: list[LabelClass] = field(repr=False)


class Labeller:
    """Labels frames in this process, and follows their motion and objects from one to the next.

    Use it in a `with` block, or call `close`, so that its stages can finish.
    """

    def __init__(
        self,
        *,
        preset: str | Path = "realtime",
        model: str | Path | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        plan = make_plan(preset, model, settings)
        self.classes = plan.model.classes
        if plan.choices["unary"].model in ("network", "onnx"):  # no stage runs beside it here
            plan.choices["unary"].settings.setdefault("threads", min(CORES, 4))
        with _one_opencv_thread():
            self._chain: Chain | None = Chain(plan)
        self._number, self._time = 0, -math.inf

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure is None:  # a stage's last check must not hide the first cause
            self.close()
        self._chain = None

    def close(self) -> None:
        """Finish the stages, and free their models."""
        chain, self._chain = self._chain, None
        if chain:
            chain.close()

    def push(self, image: np.ndarray, time: float) -> Result:
        """Label an (H, W, 3) uint8 RGB image, taken at `time` seconds."""
        if self._chain is None:
            raise InputError("this Labeller is closed")
        if not isinstance(image, np.ndarray):
            raise InputError(f"an image must be a NumPy array, not {type(image).__name__}")
        if not isinstance(time, int | float | np.integer | np.floating) or not math.isfinite(time):
            raise InputError(f"a time must be a number of seconds, not {time!r}")
        if time < self._time:
            raise InputError(f"time ran backwards, from {self._time} to {time}")
        decoded = Decoded.from_array(image, self._number, float(time))
        self._number, self._time = self._number + 1, time
        with _one_opencv_thread():
            [messages] = self._chain.label([decoded])
            return _result(**select(messages, ("picture", "scene")), classes=self.classes)


def label_image(
    image: np.ndarray,
    *,
    preset: str | Path = "realtime",
    model: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Result:
    """Label one (H, W, 3) uint8 RGB image. For many, keep a `Labeller`: this loads the models."""
    with Labeller(preset=preset, model=model, settings=settings) as labeller:
        return labeller.push(image, 0.0)


def label_source(
    source: str | Path | int,
    *,
    start: float | None = None,
    end: float | None = None,
    every: int = 1,
    fps: float | None = None,
    frames: int | None = None,
    duration: float | None = None,
    live: bool = False,
    size: tuple[int, int] | None = None,
    preset: str | Path = "realtime",
    model: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Generator[Result, None, None]:
    """Each frame's result, in order, for a video, images, a camera's number or a stream's URL.

    The six processes do the work, a few frames ahead of the caller. They end with the iterator.
    A live source skips the frames that come while the caller is busy.
    """
    if not isinstance(source, str | os.PathLike | int):
        raise InputError(f"a source must be a path, a URL or a number, not {type(source).__name__}")
    start, end, fps, duration = (
        None if value is None else float(value) for value in (start, end, fps, duration)
    )
    clip = Clip(
        f"/dev/video{source}" if isinstance(source, int) else os.fspath(source),
        start,
        end,
        operator.index(every),
        fps,
        frames=None if frames is None else operator.index(frames),
        duration=duration,
        paced=bool(live),
        size=size and "x".join(map(str, size)),
    )
    return _results(make_plan(preset, model, settings), clip)


def subscribe(name: str, *, wait: float | None = 60) -> Generator[Result, None, None]:
    """The results of this user's run with `--publish NAME`, from now until it ends.

    It waits `wait` seconds for that run to begin. A caller that falls behind misses frames.
    """
    from ..stream.broadcast import listen

    for parts in listen(name, wait):
        classes = msgspec.convert(parts["classes"], list[LabelClass])
        with _one_opencv_thread():
            result = _result(parts["picture"], parts["scene"], classes)
        yield result


def _results(plan: Plan, clip: Clip) -> Generator[Result, None, None]:
    from .pipeline.supervisor import Pipeline

    with Pipeline(plan, clip, ("picture", "scene")) as pipeline:
        for parts in pipeline:
            with _one_opencv_thread():
                result = _result(parts["picture"], parts["scene"], plan.model.classes)
            yield result


def _result(picture: Picture, scene: Scene, classes: list[LabelClass]) -> Result:
    size = picture.width, picture.height
    found = scale_objects(scene, *size, [label.name for label in classes])
    instances = scale_map(scene.instances, *size)
    objects = [
        Object(one.track, one.name, one.score, one.box, instances, instance)
        for instance, one in enumerate(found, 1)
    ]
    labels = scale_map(scene.labels, *size)
    confidence = None if scene.confidence is None else scale_map(scene.confidence, *size)
    return Result(picture.number, picture.time, picture.name, labels, objects, confidence, classes)


@contextmanager
def _one_opencv_thread() -> Iterator[None]:
    """As in the nodes' processes. The caller's own choice is put back."""
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        yield
    finally:
        cv2.setNumThreads(threads)
