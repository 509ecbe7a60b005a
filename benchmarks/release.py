"""The last release, to run beside this code."""

import io
import subprocess
import tarfile
from pathlib import Path

from tests.support import assets

COMMIT = "eb6e185"


def unpacked(scratch: Path) -> Path:
    """A folder in which `import facesim` gives the release. It uses this environment's libraries."""
    tree = subprocess.run(["git", "archive", COMMIT, "facesim"], cwd=assets.ROOT, capture_output=True, check=True)
    with tarfile.open(fileobj=io.BytesIO(tree.stdout)) as archive:
        archive.extractall(folder := scratch / COMMIT, filter="data")
    return folder
