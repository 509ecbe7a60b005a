"""The gallery page's backup tab."""

import io
from datetime import date
from functools import partial

import streamlit as st
from streamlit.typing import UploadedFile

from facesim.errors import InvalidInputError
from facesim.gallery.archives.encryption import check_passphrase, is_encrypted
from facesim.gallery.records import Imported, OnConflict
from facesim.ui import backend, dialogs, widgets, workspace
from facesim.ui.navigation import this_visit
from facesim.ui.state import fresh_key, renew
from facesim.ui.text import details, explained, plain, tell
from facesim.ui.uploads import MAX_ARCHIVE_MB
from facesim.words import counted

_JOB = "import"
_ON_CONFLICT: dict[OnConflict, str] = {
    "stop": "Stop and list them",
    "skip": "Skip them",
    "merge": "Merge: add the photos to them",
}
_PHOTOS_IN_A_MEGABYTE = 20


def show() -> None:
    left, right = st.columns(2, border=True)
    with left:
        st.subheader("Export", anchor=False)
        st.markdown(
            "One file with the people, their faces, the log, the cameras, the history and the settings. Keep it safe: "
            "it is biometric data, and deleting somebody here does not reach it."
        )
        with st.container(horizontal=True):
            if st.button("Export encrypted", type="primary", icon=":material/lock:"):
                dialogs.show("Export encrypted", partial(_export_encrypted, []))
            widgets.download_button("Export the gallery", f"facesim-{date.today()}.zip", backend.gallery().export_file)
        for note in backend.gallery().left_out_unless_encrypted():
            st.caption(plain(note))
    with right, explained():
        st.subheader("Import", anchor=False)
        _import()
    with details():
        st.markdown(
            "The page holds a backup in memory. `facesim gallery export` and `facesim gallery import` take one of any "
            "size, and hold it in memory only if it is encrypted."
        )


def _export_encrypted(agreed: list[str]) -> None:
    """It takes two steps, because a download would not wait for what is still being typed."""
    if agreed:
        st.markdown("It holds the keys and the cameras' passwords too. Without the passphrase, nobody can open it.")
        write = partial(backend.gallery().export_file, passphrase=agreed[0])
        widgets.download_button("Download the backup", f"facesim-{date.today()}.zip.age", write, type="primary")
        return
    first, second = (
        st.text_input(label, type="password", autocomplete="new-password", key=dialogs.key(label))
        for label in ("Passphrase", "The same again")
    )
    if dialogs.confirmed("Go on"):
        check_passphrase(first)
        if first != second:
            raise InvalidInputError("The two differ.")
        agreed.append(first)
        st.rerun(scope="fragment")


def _import() -> None:
    work, max_photos = workspace.current(), MAX_ARCHIVE_MB * _PHOTOS_IN_A_MEGABYTE
    is_running = work.is_running(_JOB)
    archive = st.file_uploader(
        f"A backup from facesim, of up to {MAX_ARCHIVE_MB // 1000} GB, which is about {max_photos:,} photos",
        type=["zip", "age"],
        key=fresh_key("backup"),
        max_upload_size=MAX_ARCHIVE_MB,
        disabled=is_running,
        on_change=None if is_running else partial(work.end, _JOB),
    )
    needs_one = archive is not None and is_encrypted(io.BytesIO(archive.getbuffer()[:64]))
    passphrase = st.text_input("Its passphrase", type="password", autocomplete="off") if needs_one else None
    on_conflict = st.radio(
        "If people are already here", _ON_CONFLICT, format_func=_ON_CONFLICT.__getitem__, disabled=is_running
    )
    if st.button("Import", "backup.import", type="primary", disabled=archive is None or is_running) and archive:
        work.start(
            _JOB, "Importing", lambda progress: _imported(archive, on_conflict, passphrase), archive.file_id, saves=True
        )
        st.rerun()
    if not (job := work.jobs.get(_JOB)):
        return
    if job.has_failed and this_visit().get("told of") is not job:
        # On a phone, the reason lies below the edge of the screen.
        this_visit()["told of"] = job
        tell("Nothing was imported. The reason is under the Import button.", as_asked=False)
    with explained():
        if outcome := job.outcome():
            if archive and archive.file_id == job.inputs:
                renew("backup")
                st.rerun()
            _show_outcome(*outcome)
    if not is_running:
        st.button("OK", on_click=work.end, args=(_JOB,))


def _imported(
    archive: UploadedFile, on_conflict: OnConflict, passphrase: str | None
) -> tuple[Imported, OnConflict, bool]:
    gallery = backend.gallery()
    settings = gallery.settings
    return (
        gallery.import_file(archive, on_conflict=on_conflict, passphrase=passphrase),
        on_conflict,
        gallery.settings != settings,
    )


def _show_outcome(imported: Imported, on_conflict: OnConflict, took_settings: bool) -> None:
    parts = [f"Imported {counted(imported.people, 'person', 'people')} and {counted(imported.photos, 'photo')}."]
    if imported.conflicts:
        verb = "Skipped" if on_conflict == "skip" else "Joined their entries"
        parts.append(f"{verb}, because they were already here: {counted(imported.conflicts, 'person', 'people')}.")
    if took_settings:
        parts.append("The gallery was empty, so it took the backup's settings too.")
    (st.success if imported.people or imported.photos else st.info)(f"**Last import.** {' '.join(parts)}")
    for note in imported.notes:
        st.warning(plain(note), icon=":material/info:")
    if imported.lost:
        st.caption("These people already had other values here, which were kept.")
        st.dataframe({"In the backup, and not taken over": imported.lost}, hide_index=True)
