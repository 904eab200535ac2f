"""The real-time network: deep layers for key frames, and shallow ones for every frame."""

import timm
import torch
from torch import Tensor, nn

from .layers import CentreHead, Heads, Outputs, convolution, doubled

BACKBONE = "efficientnet_lite0.ra_in1k"
CONTEXT_WIDTH, EDGE_WIDTH = 48, 32
# One scale for all three colours, so that the exported graphs take bytes as they are.
PIXEL_MEAN, PIXEL_SPREAD = 115, 58


class Context(nn.Module):
    """Image to features at 1/8 resolution that say what is where."""

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        self.backbone = timm.create_model(
            BACKBONE, pretrained, features_only=True, out_indices=(2, 3, 4), drop_path_rate=0.1
        )
        self.at32 = nn.Sequential(
            convolution(320, 128, 1), convolution(128, 128), convolution(128, 96)
        )
        self.skip16 = convolution(112, 96, 1)
        self.at16 = nn.Sequential(convolution(96, 96), convolution(96, 64))
        self.skip8 = convolution(40, 64, 1)
        self.at8 = nn.Sequential(convolution(64, 64), convolution(64, CONTEXT_WIDTH))

    def forward(self, image: Tensor) -> Tensor:
        by8, by16, by32 = self.backbone(image)
        features = self.at16(doubled(self.at32(by32), by16) + self.skip16(by16))
        return self.at8(doubled(features, by8) + self.skip8(by8))


class Detail(nn.Module):
    """Image and context, which may be a few frames old, to logits at 1/4 and detection maps."""

    def __init__(self, classes: int, things: int) -> None:
        super().__init__()
        self.edges = nn.Sequential(convolution(3, 32, 4, 4), convolution(32, EDGE_WIDTH))
        self.down = convolution(EDGE_WIDTH, CONTEXT_WIDTH, 4, 2)
        self.merge = convolution(CONTEXT_WIDTH, 48)
        self.centres = CentreHead(48, 48, things)
        self.up = convolution(48, 4 * EDGE_WIDTH, 1)
        # The four cells that each one unfolds into start alike, or they draw a chequerboard.
        weight = self.up.get_parameter("0.weight")
        weight.data = weight.data[:EDGE_WIDTH].repeat(4, 1, 1, 1)
        self.classify = nn.Sequential(convolution(EDGE_WIDTH, 32), nn.Conv2d(32, classes, 1))

    def forward(self, image: Tensor, context: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        edges = self.edges(image)
        merged = self.merge(self.down(edges) + context)
        scores, boxes = self.centres(merged)
        return self.classify(_unfolded(self.up(merged), *context.shape[2:]) + edges), scores, boxes


class Student(nn.Module):
    def __init__(self, classes: int, things: int, pretrained: bool = False) -> None:
        super().__init__()
        self.context = Context(pretrained)
        self.detail = Detail(classes, things)
        self.coarse = nn.Conv2d(CONTEXT_WIDTH, classes, 1)

    @property
    def backbone(self) -> nn.Module:
        return self.context.backbone

    def heads(self) -> Heads:
        return Heads([self.detail.classify[-1], self.coarse], self.detail.centres.scores)

    def forward(self, pixels: Tensor) -> Outputs:
        image = (pixels - PIXEL_MEAN) / PIXEL_SPREAD
        context = self.context(image)
        logits, scores, boxes = self.detail(image, _aged(context) if self.training else context)
        return Outputs([logits, self.coarse(context)], scores, boxes)


def _unfolded(cells: Tensor, height: int, width: int) -> Tensor:
    """Each cell's channels become 2x2 cells. Channels last, this only moves whole runs of bytes."""
    # The size is given, since a graph that asked `cells` for it would dequantise them to answer.
    rows = cells.permute(0, 2, 3, 1).reshape(-1, width, 2, 2 * EDGE_WIDTH).transpose(1, 2)
    return rows.reshape(-1, 2 * height, 2 * width, EDGE_WIDTH).permute(0, 3, 1, 2)


def _aged(context: Tensor) -> Tensor:
    """Displace most samples smoothly, as imperfect flow does between key frames."""
    count, _, height, width = context.shape
    device = context.device
    cells = (1.4 * torch.rand(count, 1, 1, 1, device=device) - 0.6).clamp(min=0)
    shifts = cells * torch.randn(count, 2, height // 5, width // 5, device=device)
    shifts = nn.functional.interpolate(shifts, (height, width), mode="bilinear")
    rows = torch.arange(height, device=device).view(-1, 1) + shifts[:, 0]
    columns = torch.arange(width, device=device) + shifts[:, 1]
    grid = torch.stack([(2 * columns + 1) / width, (2 * rows + 1) / height], -1) - 1
    return nn.functional.grid_sample(
        context.float(), grid, padding_mode="border", align_corners=False
    )
