"""What the teacher and the student have in common."""

from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numpy as np
import torch
from torch import Tensor, nn

from ...stream.errors import InputError

WEIGHTS_FORMAT = 1
IMAGENET = ((0.485, 0.229), (0.456, 0.224), (0.406, 0.225))  # mean and spread of R, G and B


def normalised(pixels: Tensor) -> Tensor:
    """(N, 3, H, W) RGB from 0 to 255, as the pretrained networks expect it."""
    planes = zip(pixels.unbind(1), IMAGENET, strict=True)
    return torch.stack([(plane / 255 - mean) / spread for plane, (mean, spread) in planes], 1)


def open_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("the device cuda was asked for, but torch finds no GPU")
    return torch.device(name)


def place(network: nn.Module, device: torch.device) -> None:
    network.to(device, memory_format=torch.channels_last)  # pyright: ignore[reportCallIssue]


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it; emulated, it is far slower than float32."""
    native = device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=native)


def convolution(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    """Convolution, normalisation and ReLU. Output cells are centred on the cells they cover."""
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, (size - stride) // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class CentreHead(nn.Module):
    """Detection maps, laid out as `centres.decode` reads them."""

    def __init__(self, inputs: int, width: int, things: int) -> None:
        super().__init__()
        self.trunk = convolution(inputs, width)
        # Two layers, so that each gets an 8-bit range of its own.
        self.scores = nn.Conv2d(width, things, 1)
        self.boxes = nn.Conv2d(width, 4, 1)
        nn.init.constant_(self.scores.get_parameter("bias"), -4)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        features = self.trunk(features)
        return self.scores(features), self.boxes(features)


class Outputs(NamedTuple):
    logits: list[Tensor]  # (N, classes, h, w): the answer, then any that only training uses
    scores: Tensor  # (N, things, H/8, W/8)
    boxes: Tensor  # (N, 4, H/8, W/8)


def doubled(coarse: Tensor, like: Tensor) -> Tensor:
    """Twice the resolution, cropped where a strided layer rounded an odd side up."""
    fine = nn.functional.interpolate(coarse, scale_factor=2.0, mode="bilinear")
    return fine[:, :, : like.shape[2], : like.shape[3]]


def save_weights(network: nn.Module, path: Path, **extra: float) -> None:
    """An `.npz` that appears whole or not at all. Only the large arrays are half precision."""
    arrays: dict[str, Any] = {
        name: (value.half() if value.ndim > 1 else value).cpu().contiguous().numpy()
        for name, value in network.state_dict().items()
    }
    partial = path.with_suffix(".partial.npz")
    np.savez_compressed(partial, format=WEIGHTS_FORMAT, **extra, **arrays)
    partial.replace(path)


def load_weights(network: nn.Module, path: Path) -> None:
    try:
        with np.load(path) as arrays:
            if arrays["format"] != WEIGHTS_FORMAT:
                raise ValueError(f"format {arrays['format']} is not {WEIGHTS_FORMAT}")
            state = {name: torch.from_numpy(arrays[name]) for name in network.state_dict()}
        network.load_state_dict(state)
    except (BadZipFile, EOFError, KeyError, RuntimeError, ValueError) as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(f"{path} does not hold this network's weights: {cause}") from error
