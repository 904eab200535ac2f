"""A whole network in torch: the teacher anywhere, or the student on a GPU."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from ...stream.messages import NAT, Frame
from .layers import load_weights, mixed_precision, open_device, place

Maps = tuple[Tensor, Tensor]


class TorchNetwork:
    def __init__(self, network: nn.Module, weights: Path, device: str, threads: int) -> None:
        torch.set_num_threads(threads)
        self._device = open_device(device)
        load_weights(network, weights)
        place(network, self._device)
        self._network = network.eval()
        self._recorded: tuple[torch.Size, Callable[[Tensor], Maps]] | None = None

    def warm_up(self) -> None:
        self.step(Frame(0, np.zeros((64, 64, 3), np.uint8), None, None))

    def forget(self) -> None:
        """It remembers no frame."""

    @torch.inference_mode()
    def step(self, frame: Frame) -> tuple[np.ndarray, np.ndarray]:
        """Costs and detection maps."""
        pixels = torch.tensor(frame.image)
        run = self._replayer(pixels.shape) if self._device.type == "cuda" else self._run
        costs, centres = run(pixels)
        return costs.cpu().numpy(), centres.cpu().numpy()

    def _run(self, pixels: Tensor) -> Maps:
        with mixed_precision(self._device):
            outputs = self._network(pixels[None].permute(0, 3, 1, 2).float())
        logits = outputs.logits[0][0].float()
        costs = ((logits.amax(0) - logits) * NAT).round().clamp(max=255).byte()
        centres = torch.cat([outputs.scores[0], outputs.boxes[0]]).float()
        return costs.contiguous(), centres.contiguous()

    def _replayer(self, shape: torch.Size) -> Callable[[Tensor], Maps]:
        """A recorded CUDA graph: launching hundreds of kernels takes longer than running them."""
        if self._recorded is None or self._recorded[0] != shape:
            pixels = torch.zeros(shape, dtype=torch.uint8, device=self._device)
            self._run(pixels)  # libraries set themselves up, which cannot be recorded
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph, capture_error_mode="thread_local"):
                outputs = self._run(pixels)

            def replay(image: Tensor) -> Maps:
                pixels.copy_(image)
                graph.replay()
                return outputs

            self._recorded = shape, replay
        return self._recorded[1]
