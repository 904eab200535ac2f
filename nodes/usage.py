"""What this process has cost so far."""

import resource
import sys
import time


def own_usage() -> tuple[float, int]:
    """CPU seconds of all threads, and peak resident bytes."""
    unit = 1 if sys.platform == "darwin" else 1024
    return time.process_time(), unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
