"""Model-labelled boxes from DETR, for data that has none."""

from pathlib import Path

import cv2
import numpy as np
import torch
from tqdm import tqdm

from ..layers import mixed_precision, normalised, place
from .corrections import Proposal
from .examples import read_image

DETR = "facebook/detr-resnet-50"
HEIGHT = 672
LEAST_SCORE = 0.3


@torch.inference_mode()
def propose(images: dict[str, Path], device: torch.device) -> dict[str, list[Proposal]]:
    from transformers import DetrForObjectDetection

    detr = DetrForObjectDetection.from_pretrained(DETR).eval()
    place(detr, device)
    names = detr.config.id2label or {}
    found = {}
    for name, path in tqdm(images.items(), "boxes"):
        image = read_image(path)
        scale = HEIGHT / len(image)
        image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
        pixels = torch.from_numpy(image).to(device)[None].permute(0, 3, 1, 2)
        with mixed_precision(device):
            states = detr.model(normalised(pixels)).last_hidden_state[0]
        # The heads stay in full precision: bfloat16 would round boxes to several pixels.
        scores, classes = detr.class_labels_classifier(states.float()).softmax(-1)[:, :-1].max(-1)
        centres, sizes = np.hsplit(detr.bbox_predictor(states.float()).sigmoid().cpu().numpy(), 2)
        boxes = np.hstack([centres - sizes / 2, centres + sizes / 2]).clip(0, 1)
        found[name] = [
            Proposal(names[index], score, box)
            for index, score, box in zip(
                classes.tolist(), scores.tolist(), boxes.tolist(), strict=True
            )
            if score >= LEAST_SCORE
        ]
    return found
