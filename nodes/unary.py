"""The unary classifier: what each pixel looks like, before any smoothing."""

from typing import Annotated, Literal

import msgspec
import numpy as np

from ..models.folder import Model
from ..models.network.layout import BASE
from ..models.network.sizing import enlarged
from ..stream.errors import needs_extra
from ..stream.messages import Frame, Unary
from .cores import CORES, NETWORK_THREADS


class _Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    threads: Annotated[int, msgspec.Meta(ge=0, le=256)] = 0  # 0 suits the number of cores
    device: Literal["cpu", "cuda"] = "cpu"


class NetworkUnary:
    """The real-time network. A CPU runs its deep layers on key frames only; a GPU, on all."""

    class Settings(_Settings, frozen=True):
        key_age: Annotated[float, msgspec.Meta(ge=0, le=10)] = 0.15
        key_doubt: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.15

    def __init__(self, settings: Settings, model: Model) -> None:
        if settings.device == "cuda":
            with needs_extra("torch"):
                from ..models.network.eager import TorchNetwork
                from ..models.network.student import Student
            student = Student(len(model.classes), len(model.things))
            self._network = TorchNetwork(student, model.file("student.npz"), "cuda", 1)
        else:
            from ..models.network.realtime import OnnxNetwork

            threads = settings.threads or NETWORK_THREADS
            self._network = OnnxNetwork(model, threads, settings.key_age, settings.key_doubt)

    def warm_up(self) -> None:
        self._network.warm_up()

    def forget(self) -> None:
        self._network.forget()

    def step(self, frame: Frame) -> Unary:
        return Unary(*self._network.step(enlarged(frame)))


class TeacherUnary:
    """The accurate network."""

    class Settings(_Settings, frozen=True):
        base: str = BASE  # a folder, or a name on the model hub

    def __init__(self, settings: Settings, model: Model) -> None:
        with needs_extra("torch"):
            from ..models.network.eager import TorchNetwork
            from ..models.network.teacher import Teacher
        weights = model.file("teacher.npz")
        teacher = Teacher(len(model.classes), len(model.things), settings.base)
        self._network = TorchNetwork(teacher, weights, settings.device, settings.threads or CORES)

    def step(self, frame: Frame) -> Unary:
        return Unary(*self._network.step(enlarged(frame)))


class TextonUnary:
    """TextonBoost, as in the paper: no neural network."""

    class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
        pass

    def __init__(self, settings: Settings, model: Model) -> None:
        from ..models.textons.model import TextonBoost

        self._classifier = TextonBoost.load(model.file("textons.npz"), len(model.classes))

    def warm_up(self) -> None:
        self._classifier.costs(np.zeros((32, 8, 3), np.uint8))

    def step(self, frame: Frame) -> Unary:
        return Unary(self._classifier.costs(frame.image), None)
