"""Getting a recognizer ready for a command: its gallery, and its models, fetched on first use."""

import atexit
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from facesim.cli.console import confirm, progress_bar, remark
from facesim.errors import InvalidInputError

if TYPE_CHECKING:
    from facesim.packs.catalog import ModelFile, Pack
    from facesim.packs.folder import ModelFolder
    from facesim.recognizer import Recognizer
    from facesim.recognizer.gallery import Gallery


def open_recognizer(place: str | None, *, create: bool = False, **options: Any) -> "Recognizer":
    from facesim.recognizer import Recognizer

    if place is not None and not place.strip():
        raise InvalidInputError("--gallery is empty. Give a folder or a PostgreSQL address.")
    recognizer = Recognizer(place, create=create, download=False, **options)
    # Closing folds SQLite's log back into the one file.
    atexit.register(recognizer.close)
    return recognizer


def open_gallery(place: str, models: Path | None = None, *, create: bool = False, **options: Any) -> "Gallery":
    return open_recognizer(place, create=create, models=models, **options).gallery


def load_models(recognizer: "Recognizer", yes: bool, *, liveness: bool = False) -> None:
    from facesim.packs.catalog import LIVENESS
    from facesim.recognizer import engine_of

    engine = engine_of(recognizer)
    folder, pack = engine.models.folder, engine.pack()
    # A wrong pack or an impossible rate is better said before a download than after it.
    recognizer.threshold(1)
    fetch(folder, folder.missing([*pack.files, *[LIVENESS] * liveness]), pack, yes)
    engine.models.pipeline(pack)


def fetch(folder: "ModelFolder", files: Sequence["ModelFile"], pack: "Pack | None", yes: bool) -> None:
    if not files:
        return
    if pack and pack.non_commercial and any(file.zip_checksum for file in files):
        remark(f"The licence of {pack.name} is: {pack.licence}.")
        confirm("Download it on those terms?", yes)
    with progress_bar("Downloading, kB") as update:
        folder.fetch(files, lambda name, done, total: update(done // 1000, total // 1000))


def report_written(gallery: "Gallery") -> None:
    gallery.tidy()
    remark(f"Gallery: {gallery.place}")
    if gallery.erasure_pending:
        remark(
            "Removed data is no longer matched, but its erasure from the files has to wait for another reader or for "
            "room on the disk. The next change, the running app or `facesim gallery check` will finish it."
        )
