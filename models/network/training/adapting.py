"""Giving a trained network other classes."""

from collections.abc import Iterator
from itertools import islice

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...deadline import Deadline
from ..layers import mixed_precision
from ..student import Student
from ..teacher import Teacher
from .batches import Batch

Network = Student | Teacher
CELLS = 60_000  # that the new rows are fitted on
BATCHES = 16  # that they come from, or one for each class if that is more
PENALTY = 1e-5


@torch.no_grad()
def inherit(new: Network, old: Network, classes: dict[int, int], things: dict[int, int]) -> None:
    """Copy all that `old` has learnt. The dictionaries give its rows by those of `new`.

    A new thing starts as a faint mean of the old ones, which fires on objects of any kind.
    """
    ours, theirs = new.heads(), old.heads()
    heads = {id(value) for head in (*ours.logits, ours.scores) for value in head.parameters()}
    learnt = old.state_dict()
    for name, value in new.state_dict(keep_vars=True).items():
        if id(value) not in heads:
            value.copy_(learnt[name])
    pairs = [(*both, classes) for both in zip(ours.logits, theirs.logits, strict=True)]
    for head, source, rows in [*pairs, (ours.scores, theirs.scores, things)]:
        for name, lowered in (("weight", 0), ("bias", 1)):
            value, known = head.get_parameter(name), source.get_parameter(name)
            value[:] = known.mean(0) - lowered
            value[list(rows)] = known[list(rows.values())]


def fit_new_rows(
    network: Network, batches: Iterator[Batch], known: list[int], deadline: Deadline
) -> None:
    """Softmax regression on the frozen features, for the classes that are not `known`."""
    heads = network.eval().heads().logits
    seen: list[list[tuple[Tensor, Tensor, Tensor]]] = [[] for _ in heads]
    inputs: list[Tensor] = []
    hooks = [head.register_forward_pre_hook(lambda _, x: inputs.append(x[0])) for head in heads]
    count = max(BATCHES, network.coarse.out_channels)
    for batch in deadline.share(0.5).within(islice(batches, count), count // 3):
        with torch.no_grad(), mixed_precision(batch.pixels.device):
            network(batch.pixels)
        for head, own in zip(heads, seen, strict=True):
            width = head.get_parameter("weight").shape[1]
            features = next(x for x in inputs if x.shape[1] == width)
            own.append(_sampled(features, batch.targets, CELLS // count))
        inputs.clear()
    for head, hook, own in zip(heads, hooks, seen, strict=True):
        hook.remove()
        features, labels, weights = map(torch.cat, zip(*own, strict=True))
        _regress(head, features, labels, weights, known, deadline.share(0.6))


def _sampled(features: Tensor, targets: Tensor, most: int) -> tuple[Tensor, Tensor, Tensor]:
    """Cells' features, labels and weights. Rare classes are drawn more often, and weigh less."""
    stride = targets.shape[1] // features.shape[2]
    cells = targets[:, stride // 2 :: stride, stride // 2 :: stride].flatten(0, 2).long()
    labels = cells[:, 0]
    chances = (most / len(labels.unique()) / labels.bincount()[labels]).clamp(max=1)
    kept = (torch.rand_like(chances) < chances) & (labels < 255) & (cells[:, 2] > 0)
    return features.movedim(1, -1).flatten(0, 2)[kept].float(), labels[kept], chances[kept] ** -0.8


def _regress(
    head: nn.Module,
    features: Tensor,
    labels: Tensor,
    weights: Tensor,
    known: list[int],
    deadline: Deadline,
) -> None:
    if len(labels) < 2:
        return
    weight, bias = head.get_parameter("weight").data, head.get_parameter("bias").data
    start = functional.linear(features, weight.flatten(1), bias)
    # Whitened features, on which L-BFGS needs few steps.
    mean = features.mean(0)
    variances, axes = torch.linalg.eigh(features.T.cov())
    whitening = axes / (variances + 1e-3 * variances.mean() + 1e-9).sqrt()
    white = functional.pad((features - mean) @ whitening, (0, 1), value=1)
    free = torch.ones_like(bias)
    free[known] = 0
    change = white.new_zeros(white.shape[1], len(bias), requires_grad=True)
    optimiser = torch.optim.LBFGS([change], max_iter=15, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        errors = functional.cross_entropy(start + white @ (change * free), labels, reduction="none")
        value = errors @ weights / weights.sum() + PENALTY * change.square().sum()
        value.backward()
        return value

    for _ in deadline.within(range(4), 2):
        optimiser.step(loss)
    slopes = whitening @ change.data[:-1]
    weight += slopes.T[..., None, None]
    bias += change.data[-1] - mean @ slopes


def freeze(network: Network, backbone: bool) -> None:
    """Set it to train, but with its normalisation fixed: few frames would skew that."""
    for layer in network.train().modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.eval()
    if backbone:
        network.backbone.eval().requires_grad_(False)
