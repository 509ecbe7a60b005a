"""Downloading from a model's publisher: the only network access in facesim."""

import logging
import tempfile
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath

import pooch

from facesim.errors import ModelError
from facesim.packs.catalog import ModelFile

_CONNECT_AND_READ_SECONDS = (3, 30)

logger = logging.getLogger(__name__)


class _ProgressBar:
    """The part of tqdm's interface that pooch calls."""

    def __init__(self, name: str, report: Callable[[str, int, int], None] | None) -> None:
        self._name, self._report, self._done = name, report, 0
        self.total = 0

    def update(self, count: int) -> None:
        self._done += count
        if self._report:
            self._report(self._name, self._done, self.total)

    def reset(self) -> None:
        self._done = 0

    def close(self) -> None:
        """There is nothing to close, because the display belongs to the caller."""


def download(files: Sequence[ModelFile], progress: Callable[[str, int, int], None] | None) -> list[bytes]:
    """The checked contents of files that share their addresses: one file, or several members of one zip."""
    first = files[0]
    cause = "it has no publisher's address"
    for url in first.urls:
        name = PurePosixPath(url).name
        downloader = pooch.HTTPDownloader(
            progressbar=_ProgressBar(name, progress), chunk_size=1 << 16, timeout=_CONNECT_AND_READ_SECONDS
        )
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "download")
            logger.info("Downloading %s", url)
            try:
                # `pooch.retrieve` would print through a logger that belongs to the host program.
                downloader(url, str(path), None)
            except (OSError, ValueError) as error:
                logger.info("The download failed with %s", type(error).__name__)
                cause = "its publisher cannot be reached"
                continue
            if pooch.file_hash(str(path)) == (first.zip_checksum or first.checksums[0]):
                return _members(path, files) if first.zip_checksum else [path.read_bytes()]
            cause = "what arrived does not have the publisher's checksum"
    raise ModelError(f"Could not download {first.name}: {cause}.")


def _members(path: Path, files: Sequence[ModelFile]) -> list[bytes]:
    with zipfile.ZipFile(path) as archive:
        members = {PurePosixPath(member).name: member for member in archive.namelist()}
        return [archive.read(members[file.name]) for file in files]
