"""Shown in place of any page until the models are here."""

from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

import streamlit as st

from facesim.errors import InvalidInputError, ModelError
from facesim.packs.catalog import ModelFile, Pack
from facesim.packs.folder import ModelFolder
from facesim.ui import backend
from facesim.ui.text import explained, heading, plain, saved
from facesim.words import counted


def models_are_ready() -> bool:
    models = backend.recognizer().models
    pack = models.pack
    try:
        models.load()
    except ModelError:
        if not (lacking := models.lacking()):
            raise
        heading("Set up", f"facesim needs the models of the pack {plain(pack.name)}, once.")
        offer_files(lacking, pack)
        return False
    return True


def offer_files(files: Sequence[ModelFile], pack: Pack | None) -> None:
    folder, key = backend.recognizer().models.folder, f"setup.{files[0].folder}"
    if pack and pack.non_commercial:
        st.warning(f"The licence is: {plain(pack.licence)}.")
        wanted = st.button("Download on those terms", type="primary")
    else:
        # Missing files are fetched unasked, as on the command line. A file that is there is replaced only on request.
        first_use = key not in st.session_state and len(folder.missing(files)) == len(files)
        wanted = st.button("Download from the publisher", key=f"{key}.download") or first_use
    if wanted:
        if (failure := _download(folder, files)) is None:
            saved("The models are ready")
        st.session_state[key] = failure
    if key in st.session_state:
        st.error(plain(st.session_state[key]), icon=":material/cloud_off:")
    st.markdown("Get these files on any machine, and upload them or name the folder that has them:")
    for file in files:
        st.markdown(f"- [{plain(file.name)}]({file.urls[0]}), for {plain(str(folder.home_of(file).parent))}")
    uploads = st.file_uploader("Model files", accept_multiple_files=True, key=f"{key}.files")
    place = st.text_input("A folder on the machine that runs facesim", key=f"{key}.folder").strip().strip('"')
    if uploads or place:
        with explained():
            in_place = _models_in(Path(place).expanduser()) if place else ()
            _install(folder, chain((upload.getvalue() for upload in uploads), in_place), files)


def _download(folder: ModelFolder, files: Sequence[ModelFile]) -> str | None:
    """Download the models. Returns the reason if that failed."""
    bar = st.progress(0.0, "Downloading from the publisher")

    def show(name: str, done: int, total: int) -> None:
        bar.progress(min(done / max(total, done, 1), 1.0), f"Downloading {plain(name)}")

    try:
        folder.fetch(files, show)
    except ModelError as error:
        bar.empty()
        return str(error).partition(" Put ")[0]
    return None


def _models_in(place: Path) -> Iterable[bytes]:
    try:
        yield from (path.read_bytes() for path in chain(*(place.glob(f"{'*/' * depth}*.onnx") for depth in range(3))))
    except (OSError, ValueError) as error:
        raise InvalidInputError(f"Cannot read {place}.") from error


def _install(folder: ModelFolder, contents: Iterable[bytes], wanted: Sequence[ModelFile]) -> None:
    installed = [file for content in contents if (file := folder.install(content)) in wanted]
    if not installed:
        raise InvalidInputError(f"Still needed, as published: {' and '.join(file.name for file in wanted)}.")
    saved(f"Took in {counted(len(installed), 'model file')}")
