"""The optimisation loop: bounded by time, and resumed from its checkpoint."""

import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from torch import nn
from tqdm import tqdm

from ..layers import load_weights, mixed_precision, place, save_weights
from . import batches, losses
from .examples import Pool

WARM_UP_STEPS = 100
CHECKPOINT_SECONDS = 120


def fit(
    network: nn.Module,
    pool: Pool,
    checkpoint: Path,
    *,
    minutes: float,
    batch_size: int,
    rate: float,
    backbone_rate: float,
) -> None:
    """Train in place. The learning rates fall to zero as the time runs out."""
    device = pool.images.device
    place(network.train(), device)
    done = 0.0
    if checkpoint.exists():
        load_weights(network, checkpoint)
        done = float(np.load(checkpoint)["done"])
    groups = defaultdict(list)
    for name, value in network.named_parameters():
        groups[backbone_rate if "backbone" in name else rate, 0.05 * (value.ndim > 1)].append(value)
    optimiser = torch.optim.AdamW(
        [
            {"params": values, "peak": peak, "weight_decay": decay}
            for (peak, decay), values in groups.items()
        ],
        fused=True,
    )
    saved = time.monotonic()
    began = saved - done * minutes * 60
    layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
    with tqdm(desc=checkpoint.stem, total=1, initial=done, bar_format=layout, mininterval=5) as bar:
        step = 0
        while done < 1:
            step += 1
            for group in optimiser.param_groups:
                group["lr"] = group["peak"] * min(step / WARM_UP_STEPS, 1) * (1 - done)
            batch = batches.draw(pool, batch_size)
            with mixed_precision(device):
                outputs = network(batch.pixels.contiguous(memory_format=torch.channels_last))
            loss = losses.total(outputs, batch, pool.things)
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(network.parameters(), 5)
            optimiser.step()
            if step % 20 == 1:
                bar.set_postfix(step=step, loss=f"{loss.item():.3f}", refresh=False)
            now = time.monotonic()
            done = min((now - began) / (minutes * 60), 1)
            bar.update(done - bar.n)
            if done == 1 or now - saved > CHECKPOINT_SECONDS:
                save_weights(network, checkpoint, done=done)
                saved = now
    network.eval()
