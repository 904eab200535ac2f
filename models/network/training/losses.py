"""What both networks minimise."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from ..layers import Outputs
from ..layout import PRIOR_SIDE, STRIDE
from .batches import Batch

SPACING = 3  # pixels between those that are scored: neighbours would teach little more
VOID_WEIGHT = 0.3  # as a negative for detection: it hides few objects, and many like them


class Task(NamedTuple):
    things: Tensor  # class ids
    boxed: Tensor  # (classes,) bool: those that a frame with only boxes rules out elsewhere


def total(outputs: Outputs, batch: Batch, task: Task) -> Tensor:
    fine, coarse = outputs.logits
    loss = _labelling(fine, batch.targets, SPACING, task.boxed)
    loss = loss + 0.3 * _labelling(coarse, batch.targets, STRIDE, task.boxed)
    if not len(task.things):
        return loss
    centres = batch.targets[:, STRIDE // 2 :: STRIDE, STRIDE // 2 :: STRIDE]
    truth, known, _ = _expanded(centres, task.boxed)
    void = (centres[..., 2] == 0)[:, None]
    absent = (truth < 0.3 * known)[:, task.things] + VOID_WEIGHT * void
    return loss + 0.4 * _detection(outputs.scores.float(), outputs.boxes.float(), batch, absent)


def _expanded(targets: Tensor, boxed: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """(N, classes, h, w) probabilities, how well each is known, and where only boxes speak."""
    planes = targets.permute(0, 3, 1, 2)
    count, _, height, width = planes.shape
    dense = torch.zeros(count, len(boxed) + 1, height, width, device=targets.device)
    dense.scatter_add_(1, planes[:, :2].long().clamp(max=len(boxed)), planes[:, 2:] / 255)
    truth, outside = dense[:, :-1], dense[:, -1:]
    return truth, truth.sum(1, keepdim=True) + outside * boxed.view(-1, 1, 1), outside


def _labelling(logits: Tensor, targets: Tensor, spacing: int, boxed: Tensor) -> Tensor:
    """Cross-entropy, plus a soft Jaccard distance that weighs all classes alike.

    Both are taken on a lattice of pixels. Outside the objects of a frame with only boxes, the
    likelihood is the summed probability of the classes that have none.
    """
    top, left = torch.randint(spacing, (2,), device="cpu").tolist()
    rows, columns = (
        (2 * torch.arange(first, side, spacing, device=logits.device) + 1) / side - 1
        for first, side in zip((top, left), targets.shape[1:3], strict=True)
    )
    grid = torch.stack(torch.meshgrid(columns, rows, indexing="xy"), -1)
    grid, logits = grid.expand(len(logits), -1, -1, -1), logits.float().contiguous()
    logs = functional.grid_sample(logits, grid, "bilinear", "border", False).log_softmax(1)
    truth, known, outside = _expanded(targets[:, top::spacing, left::spacing], boxed)
    likelihood = (truth * logs).sum()
    if boxed.any() and not boxed.all():
        likelihood = likelihood + (outside * logs[:, ~boxed].logsumexp(1, keepdim=True)).sum()
    entropy = -likelihood / (truth.sum() + outside.sum()).clamp(min=1)
    beliefs = logs.exp() * known
    both, apart = (beliefs + truth).sum((0, 2, 3)), (beliefs - truth).abs().sum((0, 2, 3))
    return entropy + (2 * apart / (both + apart + 100 / spacing**2)).mean()


def _detection(scores: Tensor, shapes: Tensor, batch: Batch, absent: Tensor) -> Tensor:
    """Cells near a box's centre learn the box, and score how well they found it."""
    _, things, height, width = scores.shape
    rows, columns = (torch.arange(side, device=scores.device) for side in (height, width))
    cells = (torch.stack(torch.meshgrid(columns, rows, indexing="xy")).flatten(1) + 0.5) * STRIDE
    centres = (batch.boxes[..., :2] + batch.boxes[..., 2:]) / 2
    sizes = batch.boxes[..., 2:] - batch.boxes[..., :2]
    real = (sizes > 2).all(-1)
    offsets = (cells - centres[..., None]).abs()  # (N, boxes, 2, cells)
    reach = (0.2 * sizes).clamp(0.6 * STRIDE, 2.5 * STRIDE)
    distance = (offsets / reach[..., None]).amax(2).masked_fill(~real[..., None], 1e6)
    nearest, owner = distance.min(1)
    kinds = functional.one_hot(batch.kinds, things).float()
    owned = kinds.gather(1, owner[..., None].expand(-1, -1, things)).mT

    centre, size = (
        values.gather(1, owner[..., None].expand(-1, -1, 2)).mT for values in (centres, sizes)
    )
    size = size.clamp(min=2)
    shapes = shapes.flatten(2)
    found_size = PRIOR_SIDE * shapes[:, 2:].clamp(-4, 4).exp()
    found_centre = cells + shapes[:, :2] * found_size
    shared = torch.minimum(centre + size / 2, found_centre + found_size / 2) - torch.maximum(
        centre - size / 2, found_centre - found_size / 2
    )
    shared = shared.clamp(min=0)
    shared = shared[:, 0] * shared[:, 1]
    union = size[:, 0] * size[:, 1] + found_size[:, 0] * found_size[:, 1] - shared
    overlap = shared / union
    error = ((found_centre - centre) / size).abs() + (found_size / size).log().abs()
    # A large box owns more cells than a small one, and should not outweigh it as much.
    near = (nearest < 2) * (-(nearest**2) / 2).exp()
    weight = near * size.prod(1).clamp(max=100**2) ** -0.25
    regression = (weight * (1 - overlap + 0.3 * error.sum(1))).sum() / weight.sum().clamp(min=0.1)

    positive = owned * (nearest < 1)[:, None]
    wanted = positive * overlap.detach()[:, None].sqrt()
    inside = (offsets < sizes[..., None] / 2).all(2) & real[..., None]
    boxed = (kinds.mT @ inside.float()).clamp(max=1)
    # Where no box is, a cell is a negative as far as the labels rule the class out.
    counted = torch.maximum(boxed, absent.flatten(2))
    counted = torch.maximum(counted * (1 - owned * near[:, None]) ** 2, positive)
    scores = scores.flatten(2)
    focal = functional.binary_cross_entropy_with_logits(scores, wanted, reduction="none")
    focal = focal * (scores.sigmoid() - wanted).abs() ** 1.5
    return 2 * regression + 2 * (counted * focal).sum() / positive.sum().clamp(min=10)
