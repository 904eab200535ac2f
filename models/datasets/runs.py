"""Reading COCO's compressed run lengths. `stream.outputs.rle` writes them."""

import numpy as np

from ..jit import kernel


def run_lengths(counts: str) -> np.ndarray:
    """(n,) int64: alternate runs outside and inside a mask. Damaged text gives other numbers."""
    return _run_lengths(np.frombuffer(counts.encode(errors="replace"), np.uint8))


@kernel
def _run_lengths(text: np.ndarray) -> np.ndarray:
    """Signed base-32 digits, lowest first; from the fourth run on, less that two before."""
    runs = np.empty(len(text), np.int64)
    count = number = shift = 0
    for character in text:
        digit = np.int64(character) - 48
        number |= (digit & 31) << shift
        shift = min(shift + 5, 55)
        if not digit & 32:
            number -= (digit & 16) << (shift - 4)  # the sign
            runs[count] = number + (runs[count - 2] if count > 2 else 0)
            count, number, shift = count + 1, 0, 0
    return runs[:count]
