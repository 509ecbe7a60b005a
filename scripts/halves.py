"""Constants and models are fitted on one half of the people in each collection, and measured on the other."""

import zlib
from pathlib import Path


def is_fitted_person(name: str) -> bool:
    """For LFW, by the name of the person's folder."""
    return zlib.crc32(name.encode()) % 2 == 0


def is_fitted_photo(photo: Path) -> bool:
    """For FairFace, whose photos are numbered."""
    return int(photo.stem) % 2 == 0


def link_fitted_halves(lfw: Path, fairface: Path, folder: Path) -> tuple[Path, Path]:
    """Make the two folders that `facesim models fit` takes, as links inside `folder`."""
    halves = {
        folder / "LFW": (person for person in lfw.iterdir() if person.is_dir() and is_fitted_person(person.name)),
        folder / "FairFace": filter(is_fitted_photo, fairface.glob("*.jpg")),
    }
    for half, paths in halves.items():
        half.mkdir()
        for path in paths:
            (half / path.name).symlink_to(path.resolve())
    return folder / "LFW", folder / "FairFace"
