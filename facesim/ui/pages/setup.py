"""The setup page, which is shown in place of any other page until the models are installed."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import streamlit as st

from facesim.errors import FacesimError, InvalidInputError, ModelError
from facesim.packs.catalog import LIVENESS, ModelFile, Pack
from facesim.ui import backend, workspace
from facesim.ui.jobs import Progress
from facesim.ui.state import fresh_key, renew
from facesim.ui.text import details, heading, plain, queue_toast

_MAX_MODEL_MB = 500
_MEGABYTE = 10**6


def lacking_models() -> list[ModelFile]:
    models = backend.recognizer().models
    try:
        models.load()
    except ModelError:
        lacking = models.lacking()
        if not lacking:
            raise
        return lacking
    return []


def show() -> None:
    models = backend.recognizer().models
    with st.container(horizontal_alignment="center"), st.container(width=680):
        heading("Welcome to facesim", "One step first: it needs its face models. That is done once.")
        offer_files(models.pack.files, models.pack)


def offer_files(files: Sequence[ModelFile], pack: Pack | None) -> None:
    if not backend.is_owner():
        st.info("Only the owner can add models. Ask whoever runs this facesim.")
        return
    folder = backend.recognizer().models.folder
    name = f"setup.{files[0].folder}"
    lacking = [file for file in files if not folder.is_intact(file)]
    work = workspace.current()
    needs_consent = pack is not None and pack.non_commercial
    extras = folder.missing(pack.extras if pack else ())

    def download(progress: Progress) -> str | None:
        """Download the files, and return a message if that fails."""
        try:
            folder.fetch(files, lambda _, done, total: progress(done // _MEGABYTE, total // _MEGABYTE), extras)
        except ModelError as error:
            return error.without_flags
        return None

    def start_download() -> None:
        work.start(name, "Downloading megabytes", download)

    # Missing files are fetched unasked, as on the command line. A file that is there is replaced only on request.
    if name not in work.jobs and not needs_consent and len(folder.missing(files)) == len(lacking):
        start_download()
    was_running = work.is_running(name)
    failure = work.jobs[name].outcome() if name in work.jobs else None
    if was_running:
        return
    if all(map(folder.is_intact, files)):
        st.rerun()
    if failure or len(lacking) < len(files):
        if failure:
            st.warning(plain(failure), icon=":material/cloud_off:")
        _offer_by_hand(files, lacking, extras, name)
        st.button(
            "Try the download again" if failure else "Download the rest",
            on_click=start_download,
            type="tertiary",
            icon=":material/refresh:",
        )
    else:
        if pack and needs_consent:
            st.markdown(f"Their licence is: {plain(pack.licence)}.")
        st.button("Download on those terms" if needs_consent else "Download", type="primary", on_click=start_download)
        with st.expander("Or add the files yourself", expanded=f"{name}.trouble" in st.session_state):
            _offer_by_hand(files, lacking, extras, name)
    with details():
        st.text(f"The files are kept in {folder.home_of(files[0]).parent}.")


def _offer_by_hand(files: Sequence[ModelFile], lacking: list[ModelFile], extras: list[ModelFile], name: str) -> None:
    key = fresh_key(name)
    if len(lacking) == 1:
        instructions = "Get this file on any computer, and drop it below."
    else:
        instructions = "Get these files on any computer, and drop them below."
    if any(file.comes_in_a_zip for file in lacking):
        instructions += " The links lead to a zip, which you can drop as it is."
    st.markdown(instructions)
    lines = []
    for file in files:
        if file in lacking:
            url = file.urls[0] if file.urls else ""
            lines.append(f":material/download: [{plain(file.name)}]({url})")
        else:
            lines.append(f":green[:material/check_circle:] {plain(file.name)} is here")
    for file in extras:
        lines.append(
            f":material/download: [{plain(file.name)}]({file.urls[0]}), for the kiosk and the cameras. It can wait."
        )
    st.markdown("  \n".join(lines))

    def take(contents: Iterable[bytes], no_match_message: str) -> None:
        st.session_state.pop(f"{name}.trouble", None)
        try:
            _install(contents, [*files, *extras], lacking, no_match_message)
        except FacesimError as error:
            st.session_state[f"{name}.trouble"] = error.without_flags

    def take_uploads() -> None:
        take(
            (file.getvalue() for file in st.session_state[f"{key}.files"]),
            "That is not one of the files above, or it is incomplete.",
        )
        renew(name)

    def take_folder() -> None:
        st.session_state.pop(f"{name}.trouble", None)
        typed = st.session_state[f"{name}.folder"].strip().strip('"')
        if typed:
            take(_models_in(typed), f"The files above are not in {typed}.")

    st.file_uploader(
        "Model files",
        accept_multiple_files=True,
        key=f"{key}.files",
        on_change=take_uploads,
        max_upload_size=_MAX_MODEL_MB,
        label_visibility="collapsed",
    )
    st.text_input(
        "Or a folder on the machine that runs facesim",
        key=f"{name}.folder",
        on_change=take_folder,
        placeholder="Type its path and press Enter",
    )
    trouble = st.session_state.get(f"{name}.trouble")
    if trouble:
        st.warning(plain(trouble), icon=":material/warning:")


def _models_in(typed: str) -> Iterator[bytes]:
    """Yield the contents of the files that may be models, in a folder and up to two levels below it."""
    try:
        location = Path(typed).expanduser()
        if not location.is_dir():
            raise NotADirectoryError
        for depth in range(3):
            for pattern in ("*.onnx", "*.tflite", "buffalo_*.zip"):
                for path in location.glob("*/" * depth + pattern):
                    yield path.read_bytes()
    except (NotADirectoryError, RuntimeError) as error:
        raise InvalidInputError(f"There is no such folder: {typed}") from error
    except (OSError, ValueError) as error:
        raise InvalidInputError(f"Cannot read {typed}.") from error


def _install(
    contents: Iterable[bytes], files: Sequence[ModelFile], lacking: list[ModelFile], no_match_message: str
) -> None:
    folder = backend.recognizer().models.folder
    installed = [file for content in contents for file in folder.install(content) if file in files]
    if not installed:
        raise InvalidInputError(no_match_message)
    if all(file in installed for file in lacking):
        queue_toast("The models are ready")
    elif not any(file in installed for file in lacking):
        status = "That one is here now" if LIVENESS in installed else "That one is here already"
        raise InvalidInputError(f"{status}. Still needed: {' and '.join(file.name for file in lacking)}.")
