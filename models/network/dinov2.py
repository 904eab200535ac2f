"""DINOv2-small, frozen, with low-rank adapters. Only the adapters are in its state."""

from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from ...stream.errors import InputError

WIDTH, HEADS, DEPTH, PATCH = 384, 6, 12, 14
RANK = 16
TAPS = (2, 5, 8, 11)


class Frozen(nn.Module):
    """A pretrained layer's weight and bias."""

    weight: Tensor
    bias: Tensor

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.register_buffer("weight", weight, persistent=False)
        self.register_buffer("bias", bias, persistent=False)


class Norm(Frozen):
    def forward(self, tokens: Tensor) -> Tensor:
        return functional.layer_norm(tokens, (WIDTH,), self.weight, self.bias, 1e-6)


class Adapted(Frozen):
    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__(weight, bias)
        outputs, inputs = weight.shape
        self.down = nn.Parameter(torch.randn(RANK, inputs) / inputs**0.5)
        self.up = nn.Parameter(torch.zeros(outputs, RANK))

    def forward(self, tokens: Tensor) -> Tensor:
        return functional.linear(tokens, self.weight + self.up @ self.down, self.bias)


class Block(nn.Module):
    gains: Tensor

    def __init__(self, base: dict[str, Tensor], prefix: str) -> None:
        super().__init__()

        def layer(*names: str) -> list[Tensor]:
            return [
                torch.cat([base[f"{prefix}.{name}.{part}"] for name in names])
                for part in ("weight", "bias")
            ]

        self.norm1, self.norm2 = Norm(*layer("norm1")), Norm(*layer("norm2"))
        self.qkv = Adapted(*layer(*(f"attention.attention.{n}" for n in ("query", "key", "value"))))
        self.mix = Adapted(*layer("attention.output.dense"))
        self.widen, self.narrow = Adapted(*layer("mlp.fc1")), Adapted(*layer("mlp.fc2"))
        gains = torch.stack([base[f"{prefix}.layer_scale{n}.lambda1"] for n in (1, 2)])
        self.register_buffer("gains", gains, persistent=False)

    def forward(self, tokens: Tensor) -> Tensor:
        heads = self.qkv(self.norm1(tokens)).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(*heads).transpose(1, 2).flatten(2)
        tokens = tokens.addcmul(self.gains[0], self.mix(attended))
        hidden = functional.gelu(self.widen(self.norm2(tokens)))
        return tokens.addcmul(self.gains[1], self.narrow(hidden))


class Dinov2(nn.Module):
    positions: Tensor
    summary: Tensor

    def __init__(self, source: str) -> None:
        """`source` is a folder that holds `model.safetensors`, or a name on the model hub."""
        super().__init__()
        try:
            local = Path(source, "model.safetensors")
            path = local if Path(source).is_dir() else hf_hub_download(source, local.name)
            base = {name: value.float() for name, value in load_file(path).items()}
            patches = "embeddings.patch_embeddings.projection"
            self.patches = Frozen(base[f"{patches}.weight"], base[f"{patches}.bias"])
            self.blocks = nn.ModuleList(Block(base, f"encoder.layer.{n}") for n in range(DEPTH))
            positions = base["embeddings.position_embeddings"]
            grid = positions[:, 1:].view(1, 37, 37, WIDTH).permute(0, 3, 1, 2)
        except (KeyError, OSError, RuntimeError, SafetensorError, ValueError) as error:
            cause = str(error).splitlines()[0]
            raise InputError(f"cannot load DINOv2-small from {source}: {cause}") from error
        summary = base["embeddings.cls_token"] + positions[:, :1]
        self.register_buffer("positions", grid, persistent=False)
        self.register_buffer("summary", summary, persistent=False)

    def forward(self, image: Tensor) -> Tensor:
        """The tapped layers side by side: (N, len(TAPS) WIDTH, H/PATCH, W/PATCH)."""
        cells = functional.conv2d(image, self.patches.weight, self.patches.bias, PATCH)
        size = cells.shape[2:]
        cells = cells + functional.interpolate(self.positions, size, mode="bicubic")
        tokens = torch.cat([self.summary.expand(len(cells), 1, -1), cells.flatten(2).mT], 1)
        taps = []
        for index, block in enumerate(self.blocks):
            tokens = block(tokens)
            if index in TAPS:
                taps.append(functional.layer_norm(tokens[:, 1:], (WIDTH,)))
        return torch.cat(taps, -1).unflatten(1, size).permute(0, 3, 1, 2)
