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
    "repeats": "Find who appears more than once",
    "people": "Take each subfolder for one person, and pair the photos",
}
# Cameras, phones and photo programs make these.
_NOT_A_PERSON = re.compile(
    r"dcim|\d{3}[a-z_]\w{4}|camera.*|photos?|pictures?|images?|screenshots|downloads?|(19|20)\d\d[-_. ]\d\d([-_. ].*)?",
    re.I,
)


def _folder_of(path: str) -> str | None:
    return parts[0] if len(parts := PurePosixPath(path).parts) > 1 else None


def likely_job(paths: Sequence[str]) -> FolderJob:
    """By each photo's path inside the folder."""
    people = [folder for path in paths if (folder := _folder_of(path)) and not _NOT_A_PERSON.fullmatch(folder)]
    return "people" if len(set(people)) > 1 and 2 * len(people) > len(paths) else "repeats"


def about_a_guess(job: FolderJob) -> str:
    if job == "people":
        return "Most photos lie in subfolders, so each subfolder was taken for one person, and labels its pairs."
    return "The photos do not seem to lie in a subfolder for each person, so they were searched for repeats."


def pairs_by_subfolder(photos: Sequence[tuple[str, str]], most: int = MAX_FOLDER_PAIRS, seed: int = 0) -> Pairs:
    """Each photo is its path inside the folder, and what opens it."""
    loose = {key for path, key in photos if _folder_of(path) is None}
    if len(loose) == len(photos):
        raise InvalidInputError("No photo lies in a subfolder, so none has a person. Search for repeats instead.")
    named = [(name_in(PurePosixPath(path)), key) for path, key in photos]
    return pairs_among(named, most, seed, loose=loose)
