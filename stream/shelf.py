"""Shared memory for the arrays of the frames in flight.

Through a socket, a working image costs each listener half a millisecond of kernel time. Here its
sender writes it once, and only its place goes over ZeroMQ.
"""

import mmap
import os
import tempfile

import numpy as np

SLOT_BYTES = 32 << 20  # address space only: a page costs memory once it is written
_ALIGNMENT = 64


def create(slots: int) -> int:
    """The descriptor of a new shelf. It has no name, so it goes when its last process does."""
    if hasattr(os, "memfd_create"):
        descriptor = os.memfd_create("scenelabel")
    else:
        descriptor, path = tempfile.mkstemp()
        os.unlink(path)  # noqa: PTH108
    os.ftruncate(descriptor, slots * SLOT_BYTES)
    return descriptor


class Shelf:
    """One process's view. It reads anywhere, and writes frame after frame round its own `slots`.

    So it needs as many slots as there can be frames in flight.
    """

    def __init__(self, descriptor: int, slots: range) -> None:
        self._memory = memoryview(mmap.mmap(descriptor, 0))
        self._slots = slots
        self._frame = -1
        self._free = self._end = 0
        self._placed: dict[int, tuple[np.ndarray, tuple[int, int]]] = {}

    def put(self, frame: int, array: np.ndarray) -> tuple[int, int] | None:
        """Where a contiguous array now starts and ends, or None if its frame's slot is too full."""
        if frame != self._frame:
            self._frame, self._placed = frame, {}
            self._free = self._slots[frame % len(self._slots)] * SLOT_BYTES
            self._end = self._free + SLOT_BYTES
        if id(array) not in self._placed:
            start, end = self._free, self._free + array.nbytes
            if end > self._end:
                return None
            if end > start:
                self._memory[start:end] = array.data.cast("B")
            self._free = end + -end % _ALIGNMENT
            self._placed[id(array)] = array, (start, end)  # held, so that its id stays its own
        return self._placed[id(array)][1]

    def take(self, start: int, end: int) -> bytearray:
        """A copy, which a stage may keep after the slot has been used again."""
        return bytearray(self._memory[start:end])
