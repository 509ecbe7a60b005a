"""Constants and models are fitted on one half of the people in each collection, and measured on the other."""

import zlib
from pathlib import Path


def is_fitted_person(name: str) -> bool:
    """For LFW, by the name of the person's folder."""
    return zlib.crc32(name.encode()) % 2 == 0


def is_fitted_photo(photo: Path) -> bool:
    """For FairFace, whose photos are numbered."""
    return int(photo.stem) % 2 == 0


def fitted_people(lfw: Path) -> list[Path]:
    return sorted(path for path in lfw.iterdir() if path.is_dir() and is_fitted_person(path.name))
