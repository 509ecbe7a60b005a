"""Enrolling from unsorted photos: they are uploaded and clustered, and then the clusters are named and saved."""

from functools import partial

import streamlit as st
from streamlit.typing import UploadedFile

from facesim.matching.clustering import MAX_FACES
from facesim.person import Person
from facesim.recognition.naming import Naming
from facesim.ui import backend, dialogs, uploads, widgets, workspace
from facesim.ui.jobs import Progress
from facesim.ui.pages.clusters import board, review, saving
from facesim.ui.pages.clusters.state import Album, Clustered
from facesim.ui.state import fresh_key, remembered, renew
from facesim.words import counted

_JOB = "cluster"


def has_photos() -> bool:
    return _JOB in workspace.current().jobs


def is_saving() -> bool:
    return workspace.current().is_running(saving.ROUTE.job)


def start(files: list[UploadedFile]) -> None:
    """Cluster these photos, in place of any earlier ones."""
    _discard()
    album = workspace.current().kept(Album)
    album.names = [uploads.path_in_folder(file.name) for file in files]
    album.photos = [file.getvalue() for file in files]
    _start_job(album)


def show() -> None:
    if not has_photos():
        _ask_for_photos()
        return
    work = workspace.current()
    album = work.kept(Album)
    job = work.jobs[_JOB]
    if job.is_running or job.is_stopped or job.has_failed:
        _show_unfinished(album)
        return
    clustered: Clustered | None = job.outcome()
    if clustered is None:
        return
    naming = clustered.naming
    if saving.ROUTE.job in work.jobs:
        saving.show_outcome(album, naming, on_finished=_discard)
        return
    gallery_and_step = album.id, backend.people_and_settings(), album.is_in_preview
    remembered("typed members", gallery_and_step, partial(board.find_typed_members, naming))
    members = _current_members(naming)
    if album.is_in_preview:
        saving.show_preview(album, naming, members)
    elif naming.clusters:
        _show_unused_photos(album, clustered)
        review.show(album, naming, members, on_discard=_ask_before_discarding)
    else:
        st.warning(f"No face was found in the {counted(len(album.photos), 'photo')}.")
        _show_unused_photos(album, clustered)
        st.button("Choose other photos", on_click=_discard)


def _ask_for_photos() -> None:
    key = fresh_key("enroll.unsorted")
    left, right = st.columns(2)
    with left:
        files = uploads.photos("Photos", key, folder=False)
    with right:
        files = files + uploads.photos("Or a folder, with its subfolders", key, folder=True)
    st.caption(
        f"facesim groups the faces by person, up to {MAX_FACES:,} faces at a time. Then you name the people who "
        "agreed to be enrolled. Nobody else's face is stored."
    )
    label = f"Find the people in {counted(len(files), 'photo')}" if files else "Find the people"
    if st.button(label, type="primary", icon=":material/groups:", disabled=not files) and files:
        start(files)
        renew("enroll.unsorted")
        st.rerun()


def _start_job(album: Album) -> None:
    workspace.current().start(_JOB, "Finding faces", partial(_cluster, album))


def _cluster(album: Album, progress: Progress) -> Clustered:
    found = backend.recognizer().cluster(album.photos, progress)
    return Clustered(Naming(found, album.names), found.unusable, found.copies)


def _show_unfinished(album: Album) -> None:
    job = workspace.current().jobs[_JOB]
    status = st.container()
    with st.container(horizontal=True, vertical_alignment="center"):
        if job.is_running:
            st.button("Stop", on_click=job.stop)
            st.caption("You can visit other pages meanwhile, for example to load a roster on the Gallery page.")
        else:
            st.button("Start again", type="primary", on_click=_start_job, args=(album,))
            st.button("Choose other photos", on_click=_discard)
    with status:
        if job.is_stopped:
            st.info("Stopped. Nothing was saved.")
        elif job.outcome():
            # The work has ended since this run began.
            st.rerun()


def _current_members(naming: Naming) -> dict[int, Person]:
    """Return the chosen and matched members by id, and take the erased ones off their clusters."""
    member_ids = naming.member_ids
    members = {person.id: person for person in backend.gallery().people_among(member_ids)}
    erased_ids = member_ids - members.keys()
    if erased_ids and (unnamed := naming.forget_members(erased_ids)):
        st.warning(f"Removed the name from {counted(unnamed, 'cluster')}: that member is no longer in the gallery.")
    return members


def _show_unused_photos(album: Album, clustered: Clustered) -> None:
    notes = []
    if clustered.unusable:
        notes.append(f"{counted(len(clustered.unusable), 'file')} without a usable face")
    if clustered.copies:
        notes.append(counted(clustered.copies, "copy of another photo", "copies of other photos"))
    title = f"Left out: {' and '.join(notes)}"
    if clustered.unusable:
        rows = [{"File": album.names[row], "Why": error.without_flags} for row, error in clustered.unusable.items()]
        with st.expander(title, type="compact"):
            widgets.table(rows)
    elif notes:
        st.caption(title)


def _ask_before_discarding() -> None:
    def ask() -> None:
        st.markdown("This discards the uploaded photos, and the names that you have not saved.")
        if dialogs.confirmed("Discard", destroys=True):
            _discard()
            dialogs.finish("Discarded the photos.")

    dialogs.show("Start over?", ask)


def _discard() -> None:
    work = workspace.current()
    work.end(_JOB)
    work.end(saving.ROUTE.job)
    work.discard(Album)
