"""Random crops of the pool, recombined so that few frames make many scenes."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from .cameras import chance, through_another_camera, uniform
from .examples import Pool

HEIGHT, WIDTH = 360, 480
ZOOM = (0.65, 2.3)


class Batch(NamedTuple):
    pixels: Tensor  # (N, 3, H, W), 0 to 255
    targets: Tensor  # (N, classes, H, W) probabilities; they sum to 0 where unknown
    boxes: Tensor  # (N, M, 4); padding has no area
    kinds: Tensor  # (N, M) places in the list of things


def draw(pool: Pool, count: int) -> Batch:
    batch = _behind_own_car(_pasted(_spliced(_cropped(pool, count)), pool), pool)
    return batch._replace(pixels=255 * through_another_camera(batch.pixels / 255))


def _cropped(pool: Pool, count: int) -> Batch:
    chosen = torch.multinomial(pool.odds, count, replacement=True)
    random = torch.rand(6, count, device=chosen.device)
    zoom = ZOOM[0] * (ZOOM[1] / ZOOM[0]) ** (random[:2].mean(0) * 1.4 - 0.2).clamp(0, 1)
    stretch = (0.3 * random[2] - 0.15).exp()
    # The crop's half-size and centre, where the whole image spans -1 to 1.
    half = torch.stack([WIDTH / zoom * stretch, HEIGHT / zoom], 1) / pool.sizes[chosen]
    centre = (1 - half) * (2.4 * random[3:5].T - 1.2).clamp(-1, 1)
    half[:, 0] *= torch.where(random[5] < 0.5, -1, 1)
    affine = torch.cat([torch.diag_embed(half), centre[..., None]], 2)
    grid = functional.affine_grid(affine, [count, 1, HEIGHT, WIDTH], align_corners=False)
    pixels, targets = (
        functional.grid_sample(source[chosen].float(), grid, align_corners=False)
        for source in (pool.images, pool.targets)
    )
    corners = (2 * pool.boxes[chosen].unflatten(2, (2, 2)) - 1 - centre[:, None, None]) / (
        half[:, None, None]
    )
    corners = (corners.sort(2).values + 1) / 2
    boxes = torch.stack([corners[..., 0] * WIDTH, corners[..., 1] * HEIGHT], -1).flatten(2)
    return Batch(pixels, targets / 255, _clipped(boxes), pool.kinds[chosen])


def _clipped(
    boxes: Tensor,
    left: Tensor | float = 0,
    right: Tensor | float = WIDTH,
    bottom: Tensor | float = HEIGHT,
) -> Tensor:
    """What is left of each box; slivers become padding."""
    x1, y1, x2, y2 = boxes.unbind(-1)
    u1, u2 = x1.clamp(min=left), x2.clamp(max=right)
    v1, v2 = y1.clamp(min=0), y2.clamp(max=bottom)
    kept = (u2 - u1).clamp(min=0) * (v2 - v1).clamp(min=0) > 0.15 * (x2 - x1) * (y2 - y1)
    return torch.stack([u1, v1, u2, v2], -1) * kept[..., None]


def _mixed(batch: Batch, shift: int, mask: Tensor, own: Tensor, others: Tensor) -> Batch:
    """Each sample, with the sample `shift` places before it showing through `mask`."""
    return Batch(
        batch.pixels.lerp(batch.pixels.roll(shift, 0), mask),
        batch.targets.lerp(batch.targets.roll(shift, 0), mask),
        torch.cat([own, others], 1),
        torch.cat([batch.kinds, batch.kinds.roll(shift, 0)], 1),
    )


def _spliced(batch: Batch) -> Batch:
    """One street on the left and another on the right."""
    pixels = batch.pixels
    seam = torch.where(chance(pixels, 0.35), WIDTH * uniform(pixels, 0.25, 0.75), WIDTH)
    mask = (torch.arange(WIDTH, device=pixels.device) >= seam).float()
    own = _clipped(batch.boxes, right=seam.view(-1, 1))
    others = _clipped(batch.boxes.roll(1, 0), left=seam.view(-1, 1))
    return _mixed(batch, 1, mask, own, others)


def _pasted(batch: Batch, pool: Pool) -> Batch:
    """Another street's rare classes, in front of this one."""
    chosen = chance(batch.pixels, 0.25) & pool.rare.view(-1, 1, 1)
    chosen = chosen & (torch.rand(chosen.shape, device=chosen.device) < 0.7)
    mask = (batch.targets.roll(2, 0) * chosen).sum(1, keepdim=True)
    present = chosen.flatten(1).gather(1, pool.things[batch.kinds.roll(2, 0)])
    others = batch.boxes.roll(2, 0) * present[..., None]
    return _mixed(batch, 2, (2 * mask - 0.5).clamp(0, 1), batch.boxes, others)


def _behind_own_car(batch: Batch, pool: Pool) -> Batch:
    """A drawn bonnet, dashboard and mirror, which are never things: the bonnet counts as ground."""
    pixels, targets = batch.pixels, batch.targets
    x = torch.linspace(0, 1, WIDTH, device=pixels.device)
    y = torch.linspace(0, 1, HEIGHT, device=pixels.device).view(-1, 1)
    crest = torch.where(chance(pixels, 0.25), uniform(pixels, 0.7, 0.95), 2)
    depth = y - crest - uniform(pixels, 0, 0.5) * (x - uniform(pixels, 0.2, 0.8)) ** 2
    bonnet = (depth * HEIGHT / uniform(pixels, 1, 5)).clamp(0, 1)
    colour = torch.rand(len(pixels), 3, 1, 1, device=pixels.device)
    paint = 255 * uniform(pixels, 0, 1).lerp(colour[:, :1], 0.3).lerp(colour, uniform(pixels, 0, 1))
    creases = (depth * uniform(pixels, 5, 90) + uniform(pixels, 0, 2 * math.pi)).sin()
    reflection = functional.interpolate(pixels.flip(2)[..., ::4, ::2], (HEIGHT, WIDTH))
    paint = paint.lerp(reflection, uniform(pixels, 0, 0.5)) * (
        1 + uniform(pixels, 0, 0.3) * creases
    )
    dashboard = ((depth - uniform(pixels, -0.05, 0.3)) * 100).clamp(0, 1)
    paint = paint.lerp(uniform(pixels, 5, 60) * (1 + 0.4 * creases), dashboard)

    across = (x - uniform(pixels, 0, 1)) / uniform(pixels, 0.12, 0.35)
    down = (y - uniform(pixels, -0.05, 0.15)) / uniform(pixels, 0.08, 0.25)
    mirror = ((1 - across**4 - down**4) * uniform(pixels, 2, 12)).clamp(0, 1) * chance(pixels, 0.12)
    pixels = pixels.lerp(paint.clamp(0, 255), bonnet).lerp(uniform(pixels, 0, 50), mirror)

    ground = torch.zeros_like(targets[:1, :, :1, :1])
    ground[:, pool.ground] = 1
    targets = targets.lerp(ground, bonnet)
    targets[:, pool.things] *= 1 - mirror
    boxes = _clipped(batch.boxes, bottom=HEIGHT * (crest.view(-1, 1) + 0.02))
    return Batch(pixels, targets, boxes, batch.kinds)
