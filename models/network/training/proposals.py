"""Model-labelled boxes from DETR, for data that has none."""

import hashlib
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import msgspec
import numpy as np
import torch

from ....stream.errors import InputError
from ....stream.outputs.files import write_whole
from ..layers import mixed_precision, normalised, place
from .corrections import Proposal

DETR = "facebook/detr-resnet-50"
SIDE = 672  # the shorter one
LEAST_SCORE = 0.3


class Proposer:
    """Boxes each image once, and keeps the answers in a folder."""

    def __init__(self, folder: Path, device: torch.device) -> None:
        folder.mkdir(exist_ok=True)
        self._folder, self._device = folder, device

    def __call__(self, image: np.ndarray) -> list[Proposal]:
        path = self._folder / f"{hashlib.sha256(image.tobytes()).hexdigest()}.json"
        if not path.exists():
            write_whole(path, msgspec.json.encode(self._propose(image)))
        return msgspec.json.decode(path.read_bytes(), type=list[Proposal])

    @cached_property
    def _detr(self) -> Any:
        from transformers import DetrForObjectDetection

        try:
            detr = DetrForObjectDetection.from_pretrained(DETR).eval()
        except OSError as error:
            raise InputError(f"cannot load {DETR}: {str(error).splitlines()[0]}") from error
        place(detr, self._device)
        return detr

    @torch.inference_mode()
    def _propose(self, image: np.ndarray) -> list[Proposal]:
        detr, scale = self._detr, SIDE / min(image.shape[:2])
        image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
        pixels = torch.from_numpy(image).to(self._device)[None].permute(0, 3, 1, 2)
        with mixed_precision(self._device):
            states = detr.model(normalised(pixels)).last_hidden_state[0]
        # The heads stay in full precision: bfloat16 would round boxes to several pixels.
        scores, classes = detr.class_labels_classifier(states.float()).softmax(-1)[:, :-1].max(-1)
        centres, sizes = np.hsplit(detr.bbox_predictor(states.float()).sigmoid().cpu().numpy(), 2)
        boxes = np.hstack([centres - sizes / 2, centres + sizes / 2]).clip(0, 1)
        found = zip(classes.tolist(), scores.tolist(), boxes.tolist(), strict=True)
        names = detr.config.id2label
        return [Proposal(names[n], score, box) for n, score, box in found if score >= LEAST_SCORE]
