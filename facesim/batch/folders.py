"""What to do with a folder of photos that comes without a table."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Literal

from facesim.batch.pairs import MAX_FOLDER_PAIRS, Pairs, pairs_among
from facesim.errors import InvalidInputError
from facesim.tables.folders import name_in

FolderJob = Literal["repeats", "people"]
JOBS: dict[FolderJob, str] = {
    "repeats": "Find people who appear more than once",
    "people": "Treat each subfolder as one person, and count the errors",
}
# Cameras, phones and photo programs create folders with these names.
_NOT_A_PERSON = re.compile(
    r"dcim|\d{3}[a-z_]\w{4}|camera.*|photos?|pictures?|images?|screenshots|downloads?|(19|20)\d\d[-_. ]\d\d([-_. ].*)?",
    re.I,
)


def _folder_of(path: str) -> str | None:
    parts = PurePosixPath(path).parts
    return parts[0] if len(parts) > 1 else None


def likely_job(paths: Sequence[str]) -> FolderJob:
    """Guess the job from each photo's path inside the folder."""
    folders = [_folder_of(path) for path in paths]
    people = [folder for folder in folders if folder and not _NOT_A_PERSON.fullmatch(folder)]
    has_several_people = len(set(people)) > 1
    covers_most_photos = 2 * len(people) > len(paths)
    return "people" if has_several_people and covers_most_photos else "repeats"


def about_a_guess(job: FolderJob) -> str:
    if job == "people":
        return "Most photos are in subfolders, so each subfolder was treated as one person."
    return "The subfolders do not look like one for each person, so facesim looked for people who appear twice."


def pairs_by_subfolder(photos: Sequence[tuple[str, str]], most: int = MAX_FOLDER_PAIRS, seed: int = 0) -> Pairs:
    """Pair the photos, taking each subfolder for one person.

    Each photo is given as its path inside the folder and the key that opens it.
    """
    loose = {key for path, key in photos if _folder_of(path) is None}
    if len(loose) == len(photos):
        raise InvalidInputError(
            "There are no subfolders to treat as people. Look for people who appear more than once instead.",
            flags="The option is --job repeats.",
        )
    named = [(name_in(PurePosixPath(path)), key) for path, key in photos]
    return pairs_among(named, most, seed, loose=loose)
