"""Getting a recognizer ready for a command: its gallery, and its models, fetched on first use."""

import atexit
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from facesim.cli.console import confirm, progress_bar, remark
from facesim.config import Config
from facesim.errors import InvalidInputError, NoGalleryError

if TYPE_CHECKING:
    from facesim.library.gallery import Gallery
    from facesim.packs.catalog import ModelFile, Pack
    from facesim.packs.folder import ModelFolder
    from facesim.recognizer import Recognizer


def open_recognizer(config: Config, *, create: bool = False) -> "Recognizer":
    from facesim.recognizer import Recognizer

    if config.gallery is not None and not str(config.gallery).strip():
        raise InvalidInputError("--gallery is empty. Give a folder or a PostgreSQL address.")
    recognizer = Recognizer.from_config(config, create=create, download=False)
    # Closing merges SQLite's write-ahead log back into the database file.
    atexit.register(recognizer.close)
    return recognizer


def open_for_a_plan(config: Config) -> "Recognizer":
    """Open the gallery for a dry run, which must not create one. If there is none, use an empty one in memory."""
    recognizer = open_recognizer(config)
    try:
        recognizer.gallery.count()
    except NoGalleryError:
        return open_recognizer(replace(config, gallery=None))
    return recognizer


def open_gallery(config: Config) -> "Gallery":
    return open_recognizer(config).gallery


def load_models(recognizer: "Recognizer", yes: bool, *, liveness: bool = False) -> None:
    from facesim.packs.catalog import LIVENESS

    # This raises for a wrong pack or an impossible rate, which the user should learn before a download.
    recognizer.threshold(1)
    models = recognizer.models
    pack = models.pack
    needed = [*pack.files, LIVENESS] if liveness else pack.files
    fetch(models.folder, models.folder.missing(needed), pack, yes)
    models.load()


def fetch(folder: "ModelFolder", files: Sequence["ModelFile"], pack: "Pack | None", yes: bool) -> None:
    if not files:
        return
    if pack and pack.non_commercial and any(file.comes_in_a_zip for file in files):
        remark(f"The licence of {pack.name} is: {pack.licence}.")
        confirm("Download it on those terms?", yes)
    with progress_bar("Downloading, kB") as update:
        extras = pack.extras if pack else ()
        folder.fetch(files, lambda name, done, total: update(done // 1000, total // 1000), extras)


def report_written(gallery: "Gallery") -> None:
    gallery.tidy()
    remark(f"Gallery: {gallery.place}")
    if gallery.erasure_pending:
        remark(
            "Removed data is no longer matched, but its erasure from the files has to wait for another reader or for "
            "room on the disk. The next change, the running app or `facesim gallery check` will finish it."
        )
