"""The optimisation loop: bounded by time, and resumed from its checkpoint."""

import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn
from tqdm import tqdm

from ...deadline import Deadline
from ..layers import load_weights, mixed_precision, save_weights
from . import losses
from .batches import Batch

FIRST_CHECKPOINT, CHECKPOINT_SECONDS = 5, 30
FEW_STEPS = 50


class Rates(NamedTuple):
    usual: float
    slow: float  # for the layers that have learnt the most already
    warm_up: int  # steps
    slowed: str = "backbone"  # what those have in their names


class Learner:
    """Takes steps on the parameters that are not frozen."""

    def __init__(
        self,
        network: nn.Module,
        task: losses.Task,
        rates: Rates,
        rehearse: Callable[[], Tensor] | None = None,
    ) -> None:
        """`rehearse` gives a further loss for each step."""
        self.network, self._task, self._warm_up = network, task, rates.warm_up
        self.steps, self._rehearse = 0, rehearse
        groups = defaultdict(list)
        for name, value in network.named_parameters():
            peak = rates.slow if rates.slowed in name else rates.usual
            groups[peak, 0.05 * (value.ndim > 1)].append(value)
        self._optimiser = torch.optim.AdamW(
            [
                {"params": values, "peak": peak, "weight_decay": decay}
                for (peak, decay), values in groups.items()
            ],
            fused=True,
        )

    def step(self, batch: Batch, done: float) -> Tensor:
        """The learning rates fall to zero as `done` goes from 0 to 1."""
        self.steps += 1
        for group in self._optimiser.param_groups:
            group["lr"] = group["peak"] * min(self.steps / self._warm_up, 1) * (1 - done)
        with mixed_precision(batch.pixels.device):
            outputs = self.network(batch.pixels)
        loss = losses.total(outputs, batch, self._task)
        if self._rehearse:
            loss = loss + self._rehearse()
        self._optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.network.parameters(), 5)
        self._optimiser.step()
        return loss.detach()


def resume(network: nn.Module, checkpoint: Path) -> float:
    """Load the checkpoint, if there is one. Returns the share of the training that it had done.

    That share seeds torch, so that a resumed run does not repeat its crops.
    """
    done = load_weights(network, checkpoint, "done")[0] if checkpoint.exists() else 0.0
    torch.manual_seed(int(100 * done))
    return done


def fit(
    learner: Learner,
    batches: Iterator[Batch],
    done: float,
    deadline: Deadline,
    checkpoint: Path,
    saved: Callable[[], None],
) -> None:
    """Take the rest of the training, and at least one step, by the deadline."""
    seconds, rest = deadline.left + 1e-9, 1 - done
    due = time.monotonic() + FIRST_CHECKPOINT
    name, layout = checkpoint.stem, "{desc}: {percentage:3.0f}%|{bar}| {elapsed}{postfix}"
    with tqdm(desc=name, total=1, initial=done, bar_format=layout, disable=None) as bar:
        while done < 1:
            loss = learner.step(next(batches), done)
            done = 1 - rest * min(deadline.left / seconds, 1)
            left = tqdm.format_interval(deadline.left)
            state = f"{left} left, step {learner.steps}, loss {loss:.3f}"
            bar.set_postfix_str(state, False)
            bar.update(done - bar.n)
            if done < 1 and time.monotonic() > due:
                save_weights(learner.network, checkpoint, done=done)
                saved()
                due = time.monotonic() + CHECKPOINT_SECONDS
                if bar.disable:  # a log gets lines
                    print(f"{name}: {done:.0%}, {state}", file=sys.stderr, flush=True)
    if learner.steps < FEW_STEPS * rest:
        print(f"{name} stopped at step {learner.steps}: it needs more --time", file=sys.stderr)
