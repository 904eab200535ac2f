"""Rehearsing what a network knows, with no data but that network.

A dream is a real crop whose backbone features are bent until the network sees chosen classes in
it. The learner is then held to its answers there.
"""

from collections.abc import Iterator
from itertools import compress, cycle, islice
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ....stream.messages import UNLABELLED
from ...deadline import Deadline
from ..layers import Outputs, mixed_precision
from ..layout import STRIDE
from .adapting import Network
from .batches import Batch

DREAMS, EACH_CLASS = 32, 4  # crops: the fewest, and for each class
FIGURES = 3  # ellipses in a crop
STEPS, RATE = 15, 0.15  # of Adam, in spreads of the features
SCORE_WEIGHT = 0.1
COMPARED, SURE = 32, 0.9  # batches; and the probability from which a cell counts
DISPUTED_SHARE, DISPUTED_CELLS = 0.3, 50  # the most that are no dispute, together


class Dream(NamedTuple):
    pixels: Tensor  # (1, 3, H, W)
    features: list[Tensor]  # in place of the backbone's
    beliefs: Tensor  # (1, held classes, h, w) probabilities
    scores: Tensor  # (1, held things, H/8, W/8) probabilities


@torch.no_grad()
def undisputed(
    old: Network, classes: dict[int, int], batches: Iterator[Batch], deadline: Deadline
) -> dict[int, int]:
    """The classes, given as its rows by their labels, about which it agrees with the frames.

    The others have another meaning there, as where riders count as persons, or another look.
    """
    counts = []
    for pixels, targets, *_ in deadline.within(islice(batches, COMPARED)):
        with mixed_precision(pixels.device):
            beliefs, rows = old(pixels).logits[0].float().softmax(1).max(1)
        stride = targets.shape[1] // rows.shape[1]
        labels = targets[:, stride // 2 :: stride, stride // 2 :: stride, 0]
        sure = (beliefs > SURE) & (labels != UNLABELLED)
        true = labels[sure][:, None] == labels.new_tensor(list(classes))
        said = rows[sure][:, None] == rows.new_tensor(list(classes.values()))
        counts.append(torch.stack([true ^ said, true | said]).sum(1))
    disputed, either = torch.stack(counts).sum(0)
    agreed = disputed <= DISPUTED_SHARE * either + DISPUTED_CELLS
    return dict(compress(classes.items(), agreed.tolist()))


class Rehearsal:
    def __init__(
        self,
        old: Network,
        classes: dict[int, int],
        things: dict[int, int],
        dropped: list[int],
        batches: Iterator[Batch],
        deadline: Deadline,
    ) -> None:
        """The dictionaries give the rows of `old` by the learner's, for what is to be held.

        Its `dropped` classes are dreamt too, so that the held ones do not spread to them.
        """
        self._classes, self._things, dreams = list(classes), list(things), list[Dream]()
        wanted = cycle(dreamt := [*classes.values(), *dropped])
        for pixels, *_ in deadline.within(batches):
            features = _bent(old, pixels, list(islice(wanted, FIGURES * len(pixels))))
            with torch.no_grad():
                outputs = _seeing(old, pixels, features)
            beliefs = outputs.logits[0].float().softmax(1)[:, list(classes.values())]
            scores = outputs.scores.float().sigmoid()[:, list(things.values())]
            dreams += [
                Dream(pixels[[n]], [one[[n]] for one in features], beliefs[[n]], scores[[n]])
                for n in range(len(pixels))
            ]
            if len(dreams) >= max(DREAMS, EACH_CLASS * len(dreamt)):
                break
        self._turns = cycle(dreams)

    def loss(self, network: Network) -> Tensor:
        """On the next dream: each class's binary cross-entropy, and that of the things' scores."""
        pixels, features, beliefs, scores = next(self._turns)
        outputs = _seeing(network, pixels, features)
        logs = outputs.logits[0].float().log_softmax(1)[:, self._classes]
        likelihood = beliefs * logs + (1 - beliefs) * (1 + 1e-6 - logs.exp()).log()
        found = outputs.scores.float()[:, self._things]
        missed = functional.binary_cross_entropy_with_logits(found, scores, reduction="sum")
        return SCORE_WEIGHT * missed / scores.sum().clamp(min=3) - likelihood.sum(1).mean()


def _bent(old: Network, pixels: Tensor, labels: list[int]) -> list[Tensor]:
    """Features in which it sees an ellipse of each label, `FIGURES` to a crop."""
    seen: list[Tensor] = []
    with (
        old.backbone.register_forward_hook(lambda _, __, out: seen.extend(_listed(out))),
        torch.no_grad(),
        mixed_precision(pixels.device),
    ):
        old(pixels)
    figures = _ellipses(pixels)
    rows = torch.tensor(labels, device=pixels.device).view(-1, FIGURES, 1, 1)
    changes = [torch.zeros_like(one, dtype=torch.float32, requires_grad=True) for one in seen]
    spreads, optimiser = [one.float().std() for one in seen], torch.optim.Adam(changes, RATE)

    def features() -> list[Tensor]:
        return [a + b * c for a, b, c in zip(seen, changes, spreads, strict=True)]

    for _ in range(STEPS):
        optimiser.zero_grad()
        loss = pixels.new_zeros(())
        for logits in _seeing(old, pixels, features()).logits:
            inside = functional.interpolate(figures, logits.shape[2:])
            logs = logits.float().log_softmax(1).gather(1, rows.expand_as(inside))
            loss = loss - (logs * inside).mean()
        loss.backward(inputs=changes)
        optimiser.step()
    return [one.detach() for one in features()]


def _ellipses(pixels: Tensor) -> Tensor:
    """(N, FIGURES, H/8, W/8) of 0 and 1, with radii of 1 to 6 cells."""
    device, (height, width) = pixels.device, (side // STRIDE for side in pixels.shape[2:])
    x, y, size, aspect = torch.rand(4, len(pixels), FIGURES, 1, 1, device=device)
    size, aspect = (1.8 * size).exp(), (1.2 * aspect - 0.6).exp()
    across = (torch.arange(width, device=device) - x * width) / (size * aspect)
    down = (torch.arange(height, device=device)[:, None] - y * height) / (size / aspect)
    return (across**2 + down**2 < 1).float()


class _Given(nn.Module):
    def __init__(self, features: list[Tensor]) -> None:
        super().__init__()
        self._features = features

    def forward(self, _: Tensor) -> list[Tensor] | Tensor:
        return self._features if len(self._features) > 1 else self._features[0]


def _seeing(network: Network, pixels: Tensor, features: list[Tensor]) -> Outputs:
    """Its answer if its backbone gave these features."""
    backbone = network.backbone
    name = next(name for name, one in network.named_modules() if one is backbone)
    network.set_submodule(name, _Given(features))
    try:
        with mixed_precision(pixels.device):
            return network(pixels)
    finally:
        network.set_submodule(name, backbone)


def _listed(features: list[Tensor] | Tensor) -> list[Tensor]:
    return [features] if isinstance(features, Tensor) else features
