"""onnxruntime sessions. Nothing else in facesim imports it, so its telemetry is always off first."""

import os
from typing import Any, Protocol

from facesim.errors import ModelError

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

_FATAL_ONLY = 4


class Session(Protocol):
    def run(self, output_names: list[str] | None, input_feed: dict[str, Any]) -> list[Any]: ...
    def get_inputs(self) -> list[Any]: ...
    def get_outputs(self) -> list[Any]: ...


def open_session(model: bytes, name: str, *, varying_sizes: bool = False) -> Session:
    """A single-threaded session. Callers get their speed from running one photo on each core."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = _FATAL_ONLY
    # A memory plan is kept for every input size seen, which would grow with the number of photos.
    options.enable_mem_pattern = not varying_sizes
    try:
        session: Session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors derive straight from Exception.
        raise ModelError(f"onnxruntime cannot load {name}: {str(error).splitlines()[0]}") from error
    return session
