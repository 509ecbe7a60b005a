"""The setup page, which is shown in place of any other page until the models are installed."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import streamlit as st

from facesim.errors import FacesimError, InvalidInputError, ModelError
from facesim.packs.catalog import LIVENESS, ModelFile, Pack
from facesim.ui import backend, workspace
from facesim.ui.jobs import Progress
from facesim.ui.navigation import page_state
from facesim.ui.state import fresh_key, renew
from facesim.ui.text import details, heading, plain, queue_toast

_MAX_MODEL_MB = 500
_MEGABYTE = 10**6
_POLL_SECONDS = 2


class _Candidate(NamedTuple):
    """A file that the user offers as a model."""

    name: str
    content: bytes


class _Problem(NamedTuple):
    """An error, which is shown only until the files that were lacking at the time change."""

    message: str
    lacking: list[ModelFile]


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
        heading("Welcome to facesim", "facesim needs its face models before it can start. You add them only once.")
        offer_files(models.pack.files, models.pack)


def offer_files(files: Sequence[ModelFile], pack: Pack | None) -> None:
    _redraw_when_changed(files)
    if not backend.is_owner():
        st.info("Only the owner can add models. Ask the person who runs this app.")
        return
    folder = backend.recognizer().models.folder
    name = _job_name(files)
    lacking = _lacking_among(files)
    work = workspace.current()
    needs_consent = pack is not None and pack.non_commercial
    extras = folder.missing(pack.extras if pack else ())

    def download(progress: Progress) -> _Problem | None:
        """Download the files, and return the problem if that fails."""
        try:
            folder.fetch(files, lambda _, done, total: progress(done // _MEGABYTE, total // _MEGABYTE), extras)
        except ModelError as error:
            return _Problem(error.without_flags, _lacking_among(files))
        return None

    def start_download() -> None:
        st.session_state.pop(f"{name}.problem", None)
        work.start(name, "Downloading the models (MB)", download)

    # Missing files are fetched unasked, as on the command line. A file that is there is replaced only on request.
    if name not in work.jobs and not needs_consent and len(folder.missing(files)) == len(lacking):
        start_download()
    was_running = work.is_running(name)
    failure = work.jobs[name].outcome() if name in work.jobs else None
    if was_running:
        return
    # A quick download may have added files since they were checked above.
    lacking = _lacking_among(files)
    if not lacking:
        st.rerun()
    if failure and failure.lacking != lacking:
        failure = None
    if pack and needs_consent:
        st.markdown(f"The licence of these models: {plain(pack.licence)}.")
    if failure or len(lacking) < len(files):
        if failure:
            st.warning(plain(failure.message), icon=":material/cloud_off:")
        _offer_by_hand(files, lacking, extras, name)
        rest = "Download the rest on those terms" if needs_consent else "Download the rest"
        st.button(
            "Try the download again" if failure else rest,
            on_click=start_download,
            type="tertiary",
            icon=":material/refresh:",
        )
    else:
        st.button("Download on those terms" if needs_consent else "Download", type="primary", on_click=start_download)
        with st.expander("Or add the files yourself", expanded=f"{name}.problem" in st.session_state):
            _offer_by_hand(files, lacking, extras, name)
    with details():
        st.text(f"The files are stored in {folder.home_of(files[0]).parent}.")


def cancel_download(files: Sequence[ModelFile]) -> None:
    workspace.current().end(_job_name(files))


def _job_name(files: Sequence[ModelFile]) -> str:
    return f"setup.{files[0].folder}"


def _lacking_among(files: Sequence[ModelFile]) -> list[ModelFile]:
    folder = backend.recognizer().models.folder
    return [file for file in files if not folder.is_intact(file)]


def _redraw_when_changed(files: Sequence[ModelFile]) -> None:
    """Draw the page again when another tab or a command adds one of the files."""
    folder = backend.recognizer().models.folder
    drawn_from = folder.stamp(files)

    @st.fragment(run_every=_POLL_SECONDS)
    def rerun_if_changed() -> None:
        if "dialog" not in page_state() and folder.stamp(files) != drawn_from:
            st.rerun()

    with st.container(key=f"unseen-models-{files[0].folder}"):
        rerun_if_changed()


def _offer_by_hand(files: Sequence[ModelFile], lacking: list[ModelFile], extras: list[ModelFile], name: str) -> None:
    key = fresh_key(name)
    if len(lacking) == 1:
        instructions = "Get this file on any computer, and drop it below."
    else:
        instructions = "Get these files on any computer, and drop them below."
    if any(file.comes_in_a_zip for file in lacking):
        instructions += " If a link gives you a zip, drop the whole zip."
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
            f":material/download: [{plain(file.name)}]({file.urls[0]}) (optional). "
            "The kiosk and the cameras use it to check liveness."
        )
    st.markdown("  \n".join(lines))

    def take(candidates: Iterable[_Candidate], source_folder: str | None = None) -> None:
        try:
            _install(candidates, [*files, *extras], lacking, source_folder)
        except FacesimError as error:
            st.session_state[f"{name}.problem"] = _Problem(error.without_flags, _lacking_among(files))

    def take_uploads() -> None:
        st.session_state.pop(f"{name}.problem", None)
        take(_Candidate(file.name, file.getvalue()) for file in st.session_state[f"{key}.files"])
        renew(name)

    def take_folder() -> None:
        st.session_state.pop(f"{name}.problem", None)
        typed = st.session_state[f"{name}.folder"].strip().strip('"')
        if typed:
            take(_models_in(typed), source_folder=typed)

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
    problem = st.session_state.get(f"{name}.problem")
    if problem and problem.lacking == lacking:
        st.warning(plain(problem.message), icon=":material/warning:")


def _models_in(typed: str) -> Iterator[_Candidate]:
    """Yield the files that may be models, in a folder and up to two levels below it."""
    try:
        location = Path(typed).expanduser()
        if not location.is_dir():
            raise NotADirectoryError
        for depth in range(3):
            for pattern in ("*.onnx", "*.tflite", "buffalo_*.zip"):
                for path in location.glob("*/" * depth + pattern):
                    yield _Candidate(path.name, path.read_bytes())
    except (NotADirectoryError, RuntimeError) as error:
        raise InvalidInputError(f"There is no such folder: {typed}") from error
    except (OSError, ValueError) as error:
        raise InvalidInputError(f"Cannot read {typed}.") from error


def _install(
    candidates: Iterable[_Candidate], wanted: Sequence[ModelFile], lacking: list[ModelFile], source_folder: str | None
) -> None:
    """Store the wanted files that are among the candidates, and raise an error that names those that were refused."""
    folder = backend.recognizer().models.folder
    installed: list[ModelFile] = []
    refused = []
    for candidate in candidates:
        found = [file for file in folder.install(candidate.content) if file in wanted]
        installed += found
        if not found:
            refused.append(candidate.name)

    still_lacking = [file for file in lacking if file not in installed]
    problems = []
    for name in dict.fromkeys(refused):
        same_name = [file for file in wanted if file.name == name]
        if same_name and not folder.is_intact(same_name[0]):
            problems.append(f"{name} is incomplete or damaged. Download it again.")
        elif source_folder is None:
            # A folder may hold any number of other models, but an upload was chosen on purpose.
            problems.append(f"{name} was not used: it is not one of the files above, or it is incomplete.")

    if not still_lacking:
        queue_toast(" ".join(["The models are ready.", *problems]), as_asked=not problems)
    elif problems:
        raise InvalidInputError(" ".join(problems))
    elif not installed:
        raise InvalidInputError(f"None of the files above is in {source_folder or 'the upload'}.")
    elif still_lacking == lacking:
        status = "The liveness model was added" if LIVENESS in installed else "That file was already here"
        raise InvalidInputError(f"{status}. Still needed: {' and '.join(file.name for file in lacking)}.")
