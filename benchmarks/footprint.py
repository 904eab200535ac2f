"""What a command costs."""

import subprocess
import sys
import time
from contextlib import suppress
from typing import Any

import psutil


def footprint(words: list[str], **options: Any) -> tuple[float, int]:
    """Its seconds, and the most bytes that it and its children were seen to hold."""
    began, peak = time.monotonic(), 0
    with psutil.Popen(words, **options) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
                process.wait(0.25)
    if process.returncode:
        sys.exit(process.returncode)
    return time.monotonic() - began, peak
