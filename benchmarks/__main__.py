import compileall
import os
import re
import sys
import tempfile
import time
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from tests.support import assets

NAMES = [
    "peers",
    "waiting",
    "accuracy",
    "given_faces",
    "members",
    "learning",
    "strangers",
    "visits",
    "groups",
    "conditions",
    "own_embedder",
    "same_picture",
    "quality",
    "enrolling",
    "audit",
    "live",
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
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    libraries = ", ".join(f"{name} {version(name)}" for name in ("onnxruntime", "opencv-python", "insightface"))
    print(f"{len(os.sched_getaffinity(0))} cores of {processor[1] if processor else 'this machine'}; {libraries}")
    for name in names or NAMES:
        print(f"\n## {name}\n", flush=True)
        start = time.monotonic()
        with tempfile.TemporaryDirectory() as scratch:
            import_module(f"benchmarks.{name}").run(Path(scratch))
        print(f"\n(took {time.monotonic() - start:.0f} s)", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
