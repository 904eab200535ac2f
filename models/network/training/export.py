"""The student as two 8-bit ONNX graphs, which take RGBA bytes and features with channels last."""

import copy
import logging
import tempfile
import warnings
from pathlib import Path

import cv2
import numpy as np
import onnx
import torch
from onnxruntime import quantization
from torch import Tensor, nn

from ..student import PIXEL_MEAN, PIXEL_SPREAD, Student
from .examples import network_size

# Fixed, since frames with no object would set a range in which none could be found
SCORE_RANGE = {"scale": np.array(1 / 16, np.float32), "zero_point": np.array(160, np.uint8)}


class _Deep(nn.Module):
    def __init__(self, student: Student) -> None:
        super().__init__()
        self.context = student.context

    def forward(self, image: Tensor) -> Tensor:
        return self.context(image.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)


class _Shallow(nn.Module):
    def __init__(self, student: Student) -> None:
        super().__init__()
        self.detail = student.detail

    def forward(self, image: Tensor, context: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return self.detail(image.permute(0, 3, 1, 2), context.permute(0, 3, 1, 2))


class _Feeds(quantization.CalibrationDataReader):
    def __init__(self, feeds: list[dict[str, Tensor]]) -> None:
        self._feeds = iter(feeds)

    def get_next(self) -> dict[str, np.ndarray]:
        return {name: value.numpy() for name, value in next(self._feeds, {}).items()}


@torch.no_grad()
def export(student: Student, images: list[np.ndarray], folder: Path) -> None:
    """`images` set the range of each layer's activations."""
    student = copy.deepcopy(student).cpu().eval()
    for layer in student.modules():
        if isinstance(layer, nn.Conv2d) and layer.in_channels == 3:
            # An unused alpha channel: the fast 8-bit convolution takes channels in fours.
            layer.weight = nn.Parameter(nn.functional.pad(layer.weight, (0, 0, 0, 0, 0, 1)))
    deep, shallow = _Deep(student).eval(), _Shallow(student).eval()
    inputs = [_normalised(image) for image in images]
    _graph(deep, [{"image": image} for image in inputs], ["context"], folder / "context.onnx")
    feeds = [{"image": image, "context": deep(image).contiguous()} for image in inputs]
    _graph(shallow, feeds, ["logits", "scores", "boxes"], folder / "detail.onnx")


def _normalised(image: np.ndarray) -> Tensor:
    image = cv2.resize(image, network_size(image)[::-1], interpolation=cv2.INTER_AREA)
    pixels = cv2.cvtColor(image, cv2.COLOR_RGB2RGBA)
    return (torch.from_numpy(pixels)[None].float() - PIXEL_MEAN) / PIXEL_SPREAD


def _graph(
    network: nn.Module, feeds: list[dict[str, Tensor]], outputs: list[str], path: Path
) -> None:
    # The quantiser advises a preparation step, which the export has already done.
    logging.getLogger().addFilter(lambda record: "pre-processing" not in record.getMessage())
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        exact = Path(scratch, path.name)
        torch.onnx.export(
            network,
            tuple(feeds[0].values()),
            exact,
            input_names=list(feeds[0]),
            output_names=outputs,
            dynamic_axes={name: {1: f"{name}_rows", 2: f"{name}_columns"} for name in feeds[0]},
            dynamo=False,
        )
        planes = _reader(onnx.load(exact), "image").output[0]
        pixels = {
            "scale": np.array(1 / PIXEL_SPREAD, np.float32),
            "zero_point": np.array(PIXEL_MEAN, np.uint8),
        }
        ranges = {"scores": [SCORE_RANGE]} if "scores" in outputs else {}
        quantization.quantize_static(
            exact,
            path,
            _Feeds(feeds),
            per_channel=True,
            # 7-bit weights: with 8, processors that lack VNNI overflow and give other answers.
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
            extra_options={"TensorQuantOverrides": {planes: [pixels]} | ranges},
        )
    onnx.save(_taking_bytes(onnx.load(path), planes), path)


def _reader(model: onnx.ModelProto, tensor: str) -> onnx.NodeProto:
    return next(node for node in model.graph.node if tensor in node.input)


def _taking_bytes(model: onnx.ModelProto, planes: str) -> onnx.ModelProto:
    """The quantised image is the pixels themselves, so drop the step that makes it."""
    quantise = _reader(model, planes)
    _reader(model, quantise.output[0]).input[0] = planes
    model.graph.node.remove(quantise)
    model.graph.input[0].type.tensor_type.elem_type = onnx.TensorProto.UINT8
    model.graph.ClearField("value_info")
    return model
