"""The last release, to run beside this code."""

import compileall
import io
import shutil
import subprocess
import tarfile
from contextlib import AbstractContextManager
from pathlib import Path

from benchmarks.measuring import Run, whole_process
from tests.support import assets
from tests.support.running import FACESIM, App, running_app

COMMIT = "eb6e185"


class Release:
    """The release in a folder of its own, with its own models and gallery. It uses this environment's libraries."""

    def __init__(self, scratch: Path) -> None:
        self.folder = unpacked(scratch)
        compileall.compile_dir(self.folder, quiet=1)
        self._gallery = self.folder / "gallery"
        self._models = shutil.copytree(assets.models(), self.folder / "models")

    def command(self, *words: object) -> Run:
        places = ["--gallery", self._gallery, "--models", self._models]
        return whole_process([*FACESIM, *words, *places], codes=(0, 1), folder=self.folder)

    def app(self) -> AbstractContextManager[App]:
        return running_app(self._gallery, cwd=self.folder, FACESIM_MODELS=str(self._models))


def unpacked(scratch: Path) -> Path:
    """A folder in which `import facesim` gives the release."""
    tree = subprocess.run(["git", "archive", COMMIT, "facesim"], cwd=assets.ROOT, capture_output=True, check=True)
    with tarfile.open(fileobj=io.BytesIO(tree.stdout)) as archive:
        archive.extractall(folder := scratch / COMMIT, filter="data")
    return folder
