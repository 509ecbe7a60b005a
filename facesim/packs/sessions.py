"""Opening onnxruntime sessions. No other module imports onnxruntime, so its telemetry is always turned off first."""

import ctypes
import os
import sys
import tempfile
from contextlib import redirect_stdout
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, Protocol, cast
from weakref import WeakSet

from facesim.config import Device
from facesim.errors import ModelError

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

RUNTIME_VERSION: str = onnxruntime.__version__
_FATAL_ONLY = 4
_PROVIDERS: dict[Device, tuple[str, dict[str, str]]] = {
    "cpu": ("CPUExecutionProvider", {}),
    # The default would time every algorithm again for each new size of batch.
    "cuda": ("CUDAExecutionProvider", {"cudnn_conv_algo_search": "HEURISTIC"}),
}


class Session(Protocol):
    def run(self, output_names: list[str] | None, input_feed: dict[str, Any]) -> list[Any]: ...
    def get_inputs(self) -> list[Any]: ...
    def get_outputs(self) -> list[Any]: ...


_sessions_with_threads: WeakSet[Session] = WeakSet()


def _never_close_inherited_sessions() -> None:
    """Let a forked process exit. Closing a session waits for its threads, and a fork does not copy them."""
    for session in _sessions_with_threads:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(session))


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_never_close_inherited_sessions)


def open_session(
    model: bytes,
    name: str,
    *,
    varying_sizes: bool = False,
    device: Device = "cpu",
    threads: int = 1,
    is_optimised: bool = False,
) -> Session:
    """Open a session. It has one thread by default, as callers get their speed from one photo or face on each core.

    `is_optimised` says that the model comes from `optimised`.
    """
    options = _options(threads)
    # A memory plan is kept for every input size seen, which would grow with the number of photos.
    options.enable_mem_pattern = not varying_sizes
    if is_optimised:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = _opened(model, name, options, device)
    if threads > 1:
        _sessions_with_threads.add(session)
    return session


def optimised(model: bytes, name: str) -> bytes:
    """Return the graph as onnxruntime would run it here. It suits only this processor and this onnxruntime."""
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "optimised.onnx")
        options = _options(threads=1)
        options.optimized_model_filepath = str(path)
        _opened(model, name, options, "cpu")
        return path.read_bytes()


def _options(threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # A thread that has no work must leave its core to others, and not spin.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = _FATAL_ONLY
    return options


def _opened(model: bytes, name: str, options: Any, device: Device) -> Session:
    provider = _PROVIDERS[device][0]
    if provider not in onnxruntime.get_available_providers():
        raise ModelError(f"The device {device} is missing: {_how_to_get_cuda()}.")
    if device == "cuda":
        # CUDA and cuDNN that pip has installed are not on the system's search path. Loading them prints remarks,
        # which must not end up among a command's results.
        with redirect_stdout(sys.stderr):
            onnxruntime.preload_dlls()
    try:
        session = onnxruntime.InferenceSession(model, options, providers=[_PROVIDERS[device]], enable_fallback=False)
    except Exception as error:  # onnxruntime's errors derive straight from Exception.
        raise ModelError(f"onnxruntime cannot load {name}: {str(error).splitlines()[0]}") from error
    # When a provider's libraries do not load, onnxruntime only warns and goes on with the CPU.
    if provider not in session.get_providers():
        raise ModelError(f"The device {device} did not start. Check its driver, CUDA and cuDNN.")
    # onnxruntime keeps the file's bytes only to change providers later. For the embedder in float they are 38 MB.
    session._model_bytes = None  # noqa: SLF001
    return cast(Session, session)


def _how_to_get_cuda() -> str:
    reinstall = "`pip uninstall -y onnxruntime onnxruntime-gpu`, and then `pip install onnxruntime-gpu[cuda,cudnn]`"
    try:
        version("onnxruntime-gpu")
    except PackageNotFoundError:
        return f"onnxruntime-gpu is not installed. Run {reinstall}"
    # The two packages share one folder, and both facesim and insightface depend on the one for the CPU.
    return f"a later install has put onnxruntime's CPU package over onnxruntime-gpu. Run {reinstall}"
