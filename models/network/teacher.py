"""The accurate network, which also teaches the real-time one."""

import torch
from torch import Tensor, nn

from .dinov2 import PATCH, TAPS, WIDTH, Dinov2
from .layers import CentreHead, Heads, Outputs, convolution, doubled, normalised


class Teacher(nn.Module):
    """DINOv2 with one token for each 8x8 pixels, and a decoder that sees the image's edges."""

    def __init__(self, classes: int, things: int, base: str) -> None:
        super().__init__()
        self.backbone = Dinov2(base)
        self.at8 = nn.Sequential(
            nn.Dropout2d(0.1), convolution(len(TAPS) * WIDTH, 192, 1), convolution(192, 160)
        )
        self.centres = nn.Sequential(convolution(160, 96), CentreHead(96, 96, things))
        self.coarse = nn.Conv2d(160, classes, 1)
        self.edges2 = nn.Sequential(convolution(3, 24, 4, 2), convolution(24, 24))
        self.edges4 = nn.Sequential(convolution(24, 48, 4, 2), convolution(48, 48))
        self.at4 = nn.Sequential(convolution(160 + 48, 96), convolution(96, 64))
        self.at2 = nn.Sequential(convolution(64 + 24, 48), nn.Conv2d(48, classes, 1))

    def heads(self) -> Heads:
        return Heads([self.at2[-1], self.coarse], self.centres.get_submodule("1.scores"))

    def forward(self, pixels: Tensor) -> Outputs:
        image = normalised(pixels)
        size = [side // 8 * PATCH for side in image.shape[2:]]
        by8 = self.at8(self.backbone(nn.functional.interpolate(image, size, mode="bicubic")))
        edges2 = self.edges2(image)
        edges4 = self.edges4(edges2)
        by4 = self.at4(torch.cat([doubled(by8, edges4), edges4], 1))
        logits = self.at2(torch.cat([doubled(by4, edges2), edges2], 1))
        return Outputs([logits, self.coarse(by8)], *self.centres(by8))
