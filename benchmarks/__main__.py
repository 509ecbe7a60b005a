import compileall
import os
import sys
import tempfile
import time
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from benchmarks.publishing import publish
from tests.support import assets

# These run by default, in under half an hour on two cores.
HEADLINES = ["peers", "single_calls", "live", "rates", "members", "strangers", "visits", "groups"]
NAMES = [
    *HEADLINES,
    "liveness",
    "verification",
    "learning",
    "waiting",
    "accuracy",
    "given_faces",
    "small_faces",
    "conditions",
    "offset_terms",
    "own_embedder",
    "heavy_model",
    "same_picture",
    "quality",
    "enrolling",
    "audit",
    "clustering",
    "watching",
    "camera_cost",
    "busy_gallery",
    "api",
    "batch",
    "attendance",
    "scale",
    "pages",
    "postgres",
    "trust",
    "fuzzing",
    "endurance",
]


def main(names: list[str]) -> None:
    if unknown := set(names) - set(NAMES):
        sys.exit(f"There is no benchmark {unknown.pop()}. Choose from: {' '.join(NAMES)}")
    if not assets.LFW.is_dir():
        sys.exit(f"The face collections are not in {assets.DATA}. See docs/architecture.md.")
    os.environ["FACESIM_MODELS"] = str(assets.models())
    # An installation has its bytecode, and a checkout may not.
    compileall.compile_dir(assets.ROOT / "facesim", quiet=1)
    libraries = ", ".join(f"{name} {version(name)}" for name in ("onnxruntime", "opencv-python", "insightface"))
    publish("libraries", f"The libraries are {libraries}.")
    for name in names or HEADLINES:
        print(f"\n## {name}\n", flush=True)
        start = time.monotonic()
        with tempfile.TemporaryDirectory() as scratch:
            import_module(f"benchmarks.{name}").run(Path(scratch))
        print(f"\n(took {time.monotonic() - start:.0f} s)", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
