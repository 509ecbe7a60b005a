"""Copying photos into a folder for each person."""

import hashlib
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from facesim.disk import copy_to_new_file
from facesim.errors import InvalidInputError
from facesim.person import Identity, Person
from facesim.tables.file_names import file_key, numbered_names, safe_name
from facesim.tables.folders import is_litter

# A name may have 255 bytes. These leave room for what tells two names apart.
_MAX_NAME_BYTES = 120
_MAX_ID_BYTES = 60
_MAX_STEM_BYTES = 200
_MAX_SUFFIX_BYTES = 30


class PersonFolders:
    """A folder that holds a folder for each person. Files are added to it, and none is ever changed."""

    def __init__(self, root: Path, people: Iterable[Person]) -> None:
        self.root = root
        self._people: list[Person | Identity] = list(people)
        self._names = folder_names(self._people, root)
        self._folders: dict[int, _Folder] = {}
        self.used: dict[Identity, str] = {}
        """The name of the folder of each person for whom a photo was given."""
        self.copied = 0
        self.already_there = 0

    def add(self, photo: Path, person: Identity) -> None:
        """Copy the photo into the person's folder, unless a file there has the same content."""
        if not photo.is_file():
            raise InvalidInputError(f"Cannot copy {photo}: it is not a file on a disk.")
        if person.id not in self._names:
            # They were enrolled during this run.
            self._people.append(person)
            self._names = folder_names(self._people, self.root) | self._names
        name = self._names[person.id]
        if person.id not in self._folders:
            self._folders[person.id] = _Folder(self.root / name)
            self.used[person] = name
        if self._folders[person.id].add(photo):
            self.copied += 1
        else:
            self.already_there += 1


def folder_names(people: Iterable[Person | Identity], root: Path) -> dict[int, str]:
    """Give each person a folder name of their own, by their id.

    People who would share a name get their id added to it. The folders that are in `root` already come first, so that
    a person keeps theirs when a namesake is enrolled or removed.
    """
    oldest_first = sorted(people, key=lambda person: person.id)
    plain_names = {person.id: _plain_name(person) for person in oldest_first}
    holders = Counter(file_key(name) for name in plain_names.values())
    existing = set()
    taken = set()
    for entry in root.iterdir():
        # A link could lead out of `root`.
        if entry.is_dir() and not entry.is_symlink():
            existing.add(unicodedata.normalize("NFC", entry.name))
        else:
            taken.add(file_key(entry.name))

    def is_free_for_an_id(name: str) -> bool:
        return file_key(name) not in taken and file_key(name) not in holders

    names = {}
    for person in oldest_first:
        plain = plain_names[person.id]
        key = file_key(plain)
        with_ids = _names_with_ids(plain, person)
        earlier = [name for name in with_ids if name in existing and is_free_for_an_id(name)]
        if earlier:
            name = earlier[-1]
            taken.add(key)
        elif key not in taken and (holders[key] == 1 or plain in existing):
            name = plain
        else:
            name = next(filter(is_free_for_an_id, chain(with_ids, numbered_names(with_ids[-1], ""))))
        names[person.id] = name
        taken.add(file_key(name))
    return names


def _plain_name(person: Person | Identity) -> str:
    name = safe_name(person.name, _MAX_NAME_BYTES)
    # facesim itself would skip such a folder when it reads photos.
    return f"_{name}" if is_litter(name) else name


def _names_with_ids(plain: str, person: Person | Identity) -> list[str]:
    by_number = f"{plain} (person {person.id})"
    if not person.external_id:
        return [by_number]
    external_id = safe_name(person.external_id, _MAX_ID_BYTES)
    return [f"{plain} (ID {external_id})", by_number]


class _Folder:
    """One person's folder, with an index of what it holds."""

    def __init__(self, path: Path) -> None:
        path.mkdir(0o700, exist_ok=True)
        self._path = path
        self._taken: set[str] = set()
        self._files_by_size: dict[int, list[Path]] = defaultdict(list)
        self._digests: dict[Path, bytes] = {}
        for entry in path.iterdir():
            self._note(entry)

    def add(self, photo: Path) -> bool:
        """Copy the photo under the first free name, and return whether that was needed."""
        free_names = (name for name in _names_for(photo) if file_key(name) not in self._taken)
        while not self._holds(photo):
            target = self._path / next(free_names)
            try:
                copy_to_new_file(photo, target)
            except FileExistsError:
                # Another run has just taken the name, perhaps for this very photo.
                self._note(target)
            else:
                self._note(target)
                return True
        return False

    def _note(self, entry: Path) -> None:
        self._taken.add(file_key(entry.name))
        if entry.is_file() and not is_litter(entry.name):
            self._files_by_size[entry.stat().st_size].append(entry)

    def _holds(self, photo: Path) -> bool:
        of_its_size = self._files_by_size[photo.stat().st_size]
        return any(self._digest(file) == self._digest(photo) for file in of_its_size)

    def _digest(self, path: Path) -> bytes:
        if path not in self._digests:
            with path.open("rb") as file:
                self._digests[path] = hashlib.file_digest(file, "sha256").digest()
        return self._digests[path]


def _names_for(photo: Path) -> Iterator[str]:
    stem = safe_name(photo.stem, _MAX_STEM_BYTES)
    extension = photo.suffix.removeprefix(".")
    suffix = f".{safe_name(extension, _MAX_SUFFIX_BYTES)}" if extension else ""
    return numbered_names(stem, suffix)
