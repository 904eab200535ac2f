"""What both networks minimise."""

import torch
from torch import Tensor
from torch.nn import functional

from ..layers import Outputs
from ..layout import PRIOR_SIDE, STRIDE
from .batches import Batch


def total(outputs: Outputs, batch: Batch, things: Tensor) -> Tensor:
    fine, coarse = outputs.logits
    fine = functional.interpolate(
        fine.float().contiguous(), batch.targets.shape[2:], mode="bilinear"
    )
    cells = functional.avg_pool2d(batch.targets, STRIDE)
    return (
        _labelling(fine, batch.targets)
        + 0.3 * _labelling(coarse.float(), cells)
        + 0.4 * _detection(outputs.scores.float(), outputs.boxes.float(), batch, cells[:, things])
    )


def _labelling(logits: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy, plus a soft Jaccard distance that weighs all classes alike."""
    known = targets.sum(1, keepdim=True)
    logs = logits.log_softmax(1)
    entropy = -(targets * logs).sum() / known.sum().clamp(min=1)
    beliefs = logs.exp() * known
    both, apart = (beliefs + targets).sum((0, 2, 3)), (beliefs - targets).abs().sum((0, 2, 3))
    return entropy + (2 * apart / (both + apart + 100)).mean()


def _detection(scores: Tensor, shapes: Tensor, batch: Batch, thing_cells: Tensor) -> Tensor:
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
    # Thing pixels in no box are objects that the box labels missed: they are no negatives.
    counted = 1 - (1 - boxed) * (thing_cells.flatten(2) > 0.3)
    counted = torch.maximum(counted * (1 - owned * near[:, None]) ** 2, positive)
    scores = scores.flatten(2)
    focal = functional.binary_cross_entropy_with_logits(scores, wanted, reduction="none")
    focal = focal * (scores.sigmoid() - wanted).abs() ** 1.5
    return 2 * regression + 2 * (counted * focal).sum() / positive.sum().clamp(min=10)
