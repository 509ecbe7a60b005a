"""The packs of a models folder, with what an owner needs to know to choose one."""

from contextlib import suppress
from dataclasses import dataclass

from facesim.errors import ModelError
from facesim.packs.catalog import BUILT_IN, Pack
from facesim.packs.folder import ModelFolder
from facesim.packs.published import PUBLISHED, Published


@dataclass(frozen=True)
class ListedPack:
    pack: Pack
    is_ready: bool
    """Whether all its files are here and intact."""
    megabytes: float
    """The size of its download or, for a user's own pack, of its embedder's file."""
    published: Published | None


def list_packs(folder: ModelFolder) -> tuple[list[ListedPack], list[str]]:
    """Return the packs, and an error message for each that cannot be read. This reads every model file."""
    packs = []
    errors = []
    for name in folder.pack_names():
        try:
            pack = folder.pack(name)
        except ModelError as error:
            errors.append(error.without_flags)
            continue
        published = PUBLISHED.get(name)
        megabytes = published.megabytes if published else _megabytes_of_the_embedder(folder, pack)
        packs.append(ListedPack(pack, all(map(folder.is_intact, pack.files)), megabytes, published))
    return packs, errors


def listing_stamp(folder: ModelFolder) -> object:
    """Return a value that changes whenever `list_packs` could. No file is read."""
    changes = {}
    for path in folder.path.glob("*/*"):
        with suppress(OSError):
            if path.is_file():
                status = path.stat()
                changes[path] = status.st_size, status.st_mtime_ns, status.st_mode
    # The built-in packs may also be in InsightFace's own folder.
    return changes, folder.stamp(file for pack in BUILT_IN.values() for file in pack.files)


def _megabytes_of_the_embedder(folder: ModelFolder, pack: Pack) -> float:
    try:
        return folder.size_of(pack.embedder) / 10**6
    except ModelError:
        return 0
