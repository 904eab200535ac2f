"""What the teacher and the student have in common."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ...stream.errors import InputError
from ...stream.outputs.files import whole
from ..archive import read_archive, write_archive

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
        self.things = things
        self.trunk = convolution(inputs, width)
        # Two layers, so that each gets an 8-bit range of its own.
        self.scores = nn.Conv2d(width, max(things, 1), 1)  # a layer cannot be empty
        self.boxes = nn.Conv2d(width, 4, 1)
        nn.init.constant_(self.scores.get_parameter("bias"), -4)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        features = self.trunk(features)
        scores = self.scores(features)
        return scores if self.things else scores[:, :0], self.boxes(features)


class Outputs(NamedTuple):
    logits: list[Tensor]  # (N, classes, h, w): the answer, then any that only training uses
    scores: Tensor  # (N, things, H/8, W/8)
    boxes: Tensor  # (N, 4, H/8, W/8)


class Heads(NamedTuple):
    """The 1x1 convolutions that have a row for each class, or for each thing."""

    logits: list[nn.Module]
    scores: nn.Module


def doubled(coarse: Tensor, like: Tensor) -> Tensor:
    """Twice the resolution, cropped where a strided layer rounded an odd side up."""
    fine = nn.functional.interpolate(coarse, scale_factor=2.0, mode="bilinear")
    return fine[:, :, : like.shape[2], : like.shape[3]]


def save_weights(network: nn.Module, path: Path, **extra: float) -> None:
    """An `.npz` that appears whole or not at all. Only the large arrays are half precision."""
    arrays = {
        name: (value.half() if value.ndim > 1 else value).cpu().contiguous().numpy()
        for name, value in network.state_dict().items()
    }
    with whole(path) as partial:
        write_archive(partial, WEIGHTS_FORMAT, arrays | {k: np.array(v) for k, v in extra.items()})


def load_weights(network: nn.Module, path: Path, *extra: str) -> list[float]:
    """Returns the `extra` numbers that were saved with them."""
    with read_archive(path, WEIGHTS_FORMAT, "file of this network's weights") as file:
        state = network.state_dict()
        for name, value in state.items():
            array = file[name]
            if array.shape != value.shape or array.dtype.kind not in "fi":
                raise ValueError(f"{name} is {array.dtype} {array.shape}, not {(*value.shape,)}")
            if not np.isfinite(array).all():
                raise ValueError(f"{name} is not finite")
            value.copy_(torch.from_numpy(array))
        return [float(file[name]) for name in extra]
