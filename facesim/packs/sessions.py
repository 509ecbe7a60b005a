"""Opening onnxruntime sessions. No other module imports onnxruntime, so its telemetry is always turned off first."""

import os
from importlib.metadata import PackageNotFoundError, version
from typing import Any, Protocol, cast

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


def open_session(model: bytes, name: str, *, varying_sizes: bool = False, device: Device = "cpu") -> Session:
    """Open a single-threaded session. Callers get their speed from running one photo or face on each core."""
    provider = _PROVIDERS[device][0]
    if provider not in onnxruntime.get_available_providers():
        raise ModelError(f"The device {device} is missing: {_how_to_get_cuda()}.")
    if device == "cuda":
        # CUDA and cuDNN that pip has installed are not on the system's search path.
        onnxruntime.preload_dlls()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = _FATAL_ONLY
    # A memory plan is kept for every input size seen, which would grow with the number of photos.
    options.enable_mem_pattern = not varying_sizes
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
