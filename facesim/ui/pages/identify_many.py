"""The Identify page's source "Many photos": taking the photos, and running the search for who is in them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar
from uuid import uuid4

import streamlit as st

from facesim.batch.album import Album
from facesim.ui import backend, strictness, uploads, widgets, workspace
from facesim.ui.jobs import Job
from facesim.ui.navigation import page_state
from facesim.ui.pages import photos_by_person
from facesim.ui.state import fresh_key, remembered, renew
from facesim.ui.text import Container, plain
from facesim.words import counted

R = TypeVar("R")
SOURCE = "Many photos"
_PARAMETER = "source"
_IN_THE_ADDRESS = "many"
_WAS_CHOSEN = "many photos were chosen"
_UPLOADER = "identify.many"
_EMBEDDING = "embedding many"
_COMPARING = "comparing many"
_PHOTOS = "Photos"
_FOLDER = "A folder"


@dataclass
class _Work:
    """The browser's photos. They outlast a reload, and a visit to the page on which somebody is enrolled."""

    album: Album | None = None
    skipped: str = ""
    is_stopped: bool = False
    key: str = field(default_factory=lambda: uuid4().hex)


def source_switch(bar: Container, sources: Sequence[str], key: str) -> str:
    """Draw the switch between the page's sources, and keep it in step with `?source=many` in the address."""
    is_in_the_address = st.query_params.get(_PARAMETER) == _IN_THE_ADDRESS
    if is_in_the_address != page_state().get(_WAS_CHOSEN, False):
        st.session_state[key] = SOURCE if is_in_the_address else sources[0]
    # `widgets.switch` has a default, and Streamlit logs a warning when the state of such a widget is set.
    st.session_state.setdefault(key, sources[0])
    chosen = bar.segmented_control(
        "Source", sources, required=True, key=key, label_visibility="collapsed", persist_state="session", wrap=True
    )
    source = chosen or sources[0]
    is_chosen = source == SOURCE
    page_state()[_WAS_CHOSEN] = is_chosen
    if is_chosen and not is_in_the_address:
        st.query_params[_PARAMETER] = _IN_THE_ADDRESS
    elif is_in_the_address and not is_chosen:
        del st.query_params[_PARAMETER]
    return source


def take(photos: Iterable[tuple[str, bytes]]) -> None:
    """Use these names and files, which another page has uploaded, in place of any earlier photos."""
    work = workspace.current()
    work.discard(_Work)
    work.kept(_Work).album = Album(photos)


def show(draft: strictness.Draft) -> None:
    work = workspace.current().kept(_Work)
    album = work.album
    if album is None:
        _ask_for_photos(work)
        return
    bar = widgets.toolbar()
    bar.markdown(f"**{counted(len(album.photos), 'photo')}**", width="stretch")
    bar.button("Choose other photos", icon=":material/restart_alt:", on_click=_start_over)
    if work.skipped:
        st.caption(plain(work.skipped))
    if work.is_stopped:
        st.info("Stopped. You can continue from where it stopped.", icon=":material/pause:")
        st.button("Continue", type="primary", on_click=setattr, args=(work, "is_stopped", False))
        return

    recognizer = backend.recognizer()
    options = _options(draft)
    inputs = work.key, recognizer.pack, options["liveness"]
    embed = partial(album.embed, recognizer, options["liveness"])
    embedded = _outcome_of(remembered(_EMBEDDING, inputs, lambda: Job("Finding faces in photos", embed)), work)
    if embedded is None:
        return
    inputs_now = inputs, options, backend.people_and_settings()
    identify = partial(album.identify, recognizer, embedded, options)
    result = _outcome_of(remembered(_COMPARING, inputs_now, lambda: Job("Comparing photos", identify)), work)
    if result is not None:
        photos_by_person.show(result, bar, f"many.{work.key}")


def _ask_for_photos(work: _Work) -> None:
    is_a_folder = widgets.switch(widgets.toolbar(), "What to upload", (_PHOTOS, _FOLDER), "many.kind") == _FOLDER
    label = "A folder of photos, with its subfolders" if is_a_folder else "Any number of photos"
    files = uploads.any_files(label, f"{fresh_key(_UPLOADER)}.{is_a_folder}", folder=is_a_folder)
    st.caption("You get a list of the photos that show each member. Nothing is saved, and nobody is checked in.")
    if not files:
        return
    skipped = ""
    if is_a_folder:
        files, other_files = uploads.photos_in_folder(files)
        skipped = str(other_files) if other_files else ""
    if not files:
        st.warning(plain(f"There are no photos in this folder. {skipped}"), icon=":material/search_off:")
        return
    work.album = Album((uploads.path_in_folder(file.name), file.getvalue()) for file in files)
    work.skipped = skipped
    # An uploader that holds a thousand files would slow down every click.
    renew(_UPLOADER)
    st.rerun()


def _options(draft: strictness.Draft) -> dict[str, Any]:
    """Return the tab's strictness. A key that is tied to a camera also gets that camera's liveness check."""
    options = draft.arguments
    if backend.caller().has_access_policy and backend.recognizer().cameras.asks_for_a_live_face():
        options["liveness"] = True
    return options


def _outcome_of(job: Job[R], work: _Work) -> R | None:
    outcome = job.outcome()
    if outcome is None:
        st.button("Stop", icon=":material/stop:", on_click=_stop, args=(work,))
    return outcome


def _stop(work: _Work) -> None:
    work.is_stopped = True
    _end_jobs()


def _start_over() -> None:
    workspace.current().discard(_Work)
    _end_jobs()


def _end_jobs() -> None:
    for name in (_EMBEDDING, _COMPARING):
        if name in page_state():
            _, job = page_state().pop(name)
            job.stop()
