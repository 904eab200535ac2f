"""How the nodes share this machine's cores."""

import os
import sys

CORES = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1

# Decoding and the network are the slowest steps, and the only ones that threads can split. The
# other nodes need about one core between them.
NETWORK_THREADS = min(max(CORES - 2, 1), 4)
DECODER_THREADS = min(max(CORES // 2, 1), 4)
