"""The one place where ONNX Runtime is loaded and its sessions are made."""

import os
import re
from pathlib import Path

from ...stream.errors import InputError

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when the library loads

import onnxruntime

Session = onnxruntime.InferenceSession


def open_session(path: Path, threads: int, optimise: bool = True) -> Session:
    """A session on the CPU. One that is only asked for its shapes need not be optimised."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if not optimise:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        return Session(path, options, ["CPUExecutionProvider"], enable_fallback=False)
    except Exception as error:  # its errors share no narrower base
        raise InputError(f"{path} is not an ONNX network that loads: {cause_of(error)}") from error


def cause_of(error: Exception) -> str:
    """The library's message, without its codes and the places in its own source."""
    noise = r"\[ONNXRuntimeError\] : \d+ : \w+ : |/\S+\.(?:cc|h):\d+ (?:[^()]*\(.*?\)(?: const)? )?"
    return " ".join(re.sub(noise, "", str(error)).split())
