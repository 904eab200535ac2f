"""How far each node has got. It is in shared memory, so it costs no message and needs no answer."""

import mmap

from .shelf import SLOT_BYTES


class Tally:
    """Counters in a shelf's spare `slot`, by the node's place in the graph."""

    def __init__(self, shelf: int, slot: int, nodes: int) -> None:
        counters = memoryview(mmap.mmap(shelf, 24 * nodes, offset=slot * SLOT_BYTES)).cast("q")
        self.frames = counters[:nodes]  # finished
        self.compiling = counters[nodes : 2 * nodes]  # kernels under way
        self.working = counters[2 * nodes :]  # 1 from taking a frame until it is passed on

    def get(self, place: int) -> tuple[int, int, int]:
        return self.frames[place], self.compiling[place], self.working[place]

    def set(self, place: int, counts: tuple[int, int, int]) -> None:
        """For a node on another host, whose counts come with each heartbeat."""
        self.frames[place], self.compiling[place], self.working[place] = counts
