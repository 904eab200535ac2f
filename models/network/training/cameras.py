"""Other cameras and other light: colour, shadow, blur, noise and compression."""

import math

import torch
from torch import Tensor
from torch.nn import functional


def uniform(batch: Tensor, low: float, high: float) -> Tensor:
    """One number for each sample, (N, 1, 1, 1)."""
    return low + (high - low) * torch.rand(len(batch), 1, 1, 1, device=batch.device)


def chance(batch: Tensor, odds: float) -> Tensor:
    return uniform(batch, 0, 1) < odds


def through_another_camera(images: Tensor) -> Tensor:
    """(N, 3, H, W) from 0 to 1, with sides that are multiples of 8. Some stay as they are."""
    changed = _compressed(_blurred(_coloured(_lit(images))))
    return torch.where(chance(images, 0.85), changed.clamp(0, 1), images)


def _field(images: Tensor, rows: int, columns: int) -> Tensor:
    noise = torch.randn(len(images), 1, rows, columns, device=images.device)
    return functional.interpolate(noise, images.shape[2:], mode="bicubic")


def _lit(images: Tensor) -> Tensor:
    shadow = (6 * (_field(images, 9, 4) + 0.3 * _field(images, 60, 24) - 0.3)).sigmoid()
    images = images * (1 - shadow * uniform(images, 0.2, 0.7) * chance(images, 0.25))
    images = images * (_field(images, 3, 3) * uniform(images, 0, 0.25)).exp()
    glare = _field(images, 2, 3).sigmoid() * uniform(images, 0, 0.6) * chance(images, 0.2)
    return images + glare * (1 - images)


def _coloured(images: Tensor) -> Tensor:
    grey = images.mean(1, keepdim=True)
    chroma = images - grey
    hue = uniform(images, -1, 1) * torch.where(chance(images, 0.1), 1.5, 0.3)
    turned = (chroma.roll(1, 1) - chroma.roll(-1, 1)) / math.sqrt(3)
    saturation = uniform(images, -0.7, 0.9).exp() * chance(images, 0.96)
    images = grey + saturation * (hue.cos() * chroma + hue.sin() * turned)
    balance = (0.06 * torch.randn(len(images), 3, 1, 1, device=images.device)).exp()
    images = (images * balance).clamp(min=0) ** uniform(images, -0.5, 0.45).exp()
    mean = images.mean((1, 2, 3), keepdim=True)
    images = mean + (images - mean) * uniform(images, -0.35, 0.35).exp()
    return (images * uniform(images, -0.45, 0.5).exp()).clamp(0, 1)


def _blurred(images: Tensor) -> Tensor:
    """From sharpened to soft, with sensor noise."""
    soft = functional.avg_pool2d(images, 3, 1, 1, count_include_pad=False)
    softer = functional.avg_pool2d(soft, (3, 5), 1, (1, 2), count_include_pad=False)
    images = torch.where(
        chance(images, 0.08), softer, images.lerp(soft, uniform(images, -1.6, 0.9))
    )
    return images + torch.randn_like(images) * 0.04 * uniform(images, 0, 1) ** 3


def _compressed(images: Tensor) -> Tensor:
    """Quantise the cosine transform of each 8x8 block, as codecs do."""
    steps = torch.arange(8, device=images.device)
    basis = ((steps + 0.5) * steps[:, None] * math.pi / 8).cos()
    basis = functional.normalize(basis, dim=1)
    transform = torch.kron(basis, basis)
    coarseness = 1 + (steps + steps[:, None]).flatten() / 3
    quantum = uniform(images, 0.01, 0.08)[..., None] * coarseness
    blocks = functional.pixel_unshuffle(images, 8).unflatten(1, (3, 64)).movedim(2, -1)
    blocks = ((blocks @ transform.T / quantum).round() * quantum) @ transform
    coded = functional.pixel_shuffle(blocks.movedim(-1, 2).flatten(1, 2), 8)
    return torch.where(chance(images, 0.3), coded, images)
