"""The student's two graphs on ONNX Runtime."""

from pathlib import Path

import cv2
import numpy as np

from ...stream.errors import InputError
from ...stream.messages import Frame
from ..folder import Model
from ..motion.keyframes import KeyFrames
from ..motion.warps import warp_features
from .costs import costs_of
from .sessions import Session, open_session


class OnnxNetwork:
    def __init__(self, model: Model, threads: int, key_age: float, key_doubt: float) -> None:
        self._model = model
        self._deep = _session(model.file("context.onnx"), ["image"], threads)
        self._shallow = _session(model.file("detail.onnx"), ["image", "context"], threads)
        self._key_frames = KeyFrames(self._context, key_age, key_doubt)

    def warm_up(self) -> None:
        image = np.zeros((64, 64, 4), np.uint8)
        model, still = self._model, np.zeros((8, 8, 2), np.float32)
        costs, centres = self._detail(image, warp_features(self._context(image), still))
        if (len(costs), len(centres) - 4) != (len(model.classes), len(model.things)):
            raise InputError(f"the network in {model.folder} does not fit its manifest's classes")

    def forget(self) -> None:
        self._key_frames.forget()

    def step(self, frame: Frame) -> tuple[np.ndarray, np.ndarray]:
        """Costs and detection maps."""
        image = cv2.cvtColor(frame.image, cv2.COLOR_RGB2RGBA)
        return self._detail(
            image, self._key_frames.step(frame.time, image, frame.flow, frame.trust)
        )

    def _context(self, image: np.ndarray) -> np.ndarray:
        return np.asarray(self._deep.run(None, {"image": image[None]})[0])[0]

    def _detail(self, image: np.ndarray, context: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        outputs = self._shallow.run(None, {"image": image[None], "context": context[None]})
        logits, scores, boxes = (np.asarray(output)[0] for output in outputs)
        return costs_of(logits), np.concatenate([scores, boxes])


def _session(path: Path, inputs: list[str], threads: int) -> Session:
    session = open_session(path, threads)
    if [one.name for one in session.get_inputs()] != inputs:
        raise InputError(f"{path} is another network: it must take {' and '.join(inputs)}")
    return session
