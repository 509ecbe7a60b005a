"""A folder of dated backups, of which only the newest are kept."""

import re
from datetime import UTC, datetime
from pathlib import Path

from facesim.errors import GalleryError, InvalidInputError

_NAME = re.compile(r"facesim-\d{4}-\d\d-\d\d-\d{6}-\d{3}Z\.zip(\.age)?")


def check_keep(keep: int) -> None:
    if isinstance(keep, bool) or not isinstance(keep, int) or keep < 1:
        raise InvalidInputError(f"At least one backup must be kept, not {keep!r}.")


def new_path(folder: Path, *, is_encrypted: bool) -> Path:
    """Return a new backup's path. Its name has the time in UTC, so that names sort by age when the clocks go back."""
    try:
        folder.mkdir(exist_ok=True)
    except OSError as error:
        raise InvalidInputError(f"Cannot use {folder} as a folder for backups: {error.strerror}.") from error
    now = datetime.now(UTC)
    suffix = ".zip.age" if is_encrypted else ".zip"
    return folder / f"facesim-{now:%Y-%m-%d-%H%M%S}-{now.microsecond // 1000:03}Z{suffix}"


def delete_older(newest: Path, keep: int) -> None:
    """Delete all but the `keep` newest backups. Only files that are named as `new_path` names them are touched."""
    others = [path for path in newest.parent.iterdir() if _NAME.fullmatch(path.name) and path != newest]
    for path in sorted(others, reverse=True)[keep - 1 :]:
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise GalleryError(f"Wrote {newest}, but cannot delete {path}: {error.strerror}.") from error
