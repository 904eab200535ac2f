"""Every stage but the visualiser, in this process."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from ..nodes.stages import Worker
from ..stream.parcels import select
from ..stream.video.decoded import Decoded
from .plan import Plan

BURST = 4  # frames that pass through one stage before the next, which keeps the CPU's caches warm


class Chain:
    def __init__(self, plan: Plan) -> None:
        choices = [choice for node, choice in plan.choices.items() if node != "visualiser"]
        self._stages = [(choice, Worker(choice, plan.model)) for choice in choices]
        self.settings = {choice.node: worker.settings for choice, worker in self._stages}  # in full
        for _, worker in self._stages:
            worker.warm_up()

    def label(self, frames: Iterable[Decoded]) -> Iterator[dict[str, Any]]:
        """Each frame's messages, by topic."""
        frames = iter(frames)
        while burst := [{"decoded": decoded} for decoded in islice(frames, BURST)]:
            for choice, worker in self._stages:
                for messages in burst:
                    messages |= worker.step(select(messages, choice.listens))
            yield from burst

    def forget(self) -> None:
        """The next frame is labelled as by a new chain, though no model is loaded again."""
        for _, worker in self._stages:
            worker.forget()

    def close(self) -> None:
        for _, worker in self._stages:
            worker.close()
