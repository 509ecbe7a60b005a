"""The gallery page's backup tab."""

import io
from dataclasses import dataclass
from datetime import date
from functools import partial

import streamlit as st
from streamlit.typing import UploadedFile

from facesim.backup.encryption import check_passphrase, is_encrypted
from facesim.backup.importer import Imported, OnConflict
from facesim.errors import InvalidInputError
from facesim.person import ExternalId
from facesim.ui import backend, dialogs, widgets, workspace
from facesim.ui.navigation import page_state
from facesim.ui.state import fresh_key, renew
from facesim.ui.text import details, errors_on_page, plain, queue_toast
from facesim.ui.uploads import MAX_ARCHIVE_MB
from facesim.words import counted, when_and_how_long_ago

_JOB = "import"
_ON_CONFLICT: dict[OnConflict, str] = {
    "stop": "Stop and list them",
    "skip": "Skip them",
    "merge": "Merge: add the backup's photos to them",
    "replace": "Replace: restore their names, ids, groups and dates from the backup",
}
_CONFLICT_OUTCOMES = {"skip": "Skipped", "merge": "Merged", "replace": "Replaced"}
_PHOTOS_IN_A_MEGABYTE = 20


@dataclass(frozen=True)
class _Request:
    on_conflict: OnConflict
    people: list[str | ExternalId]
    dry_run: bool


def has_upload() -> bool:
    return st.session_state.get(fresh_key("backup")) is not None


def show() -> None:
    left, right = st.columns(2, border=True)
    with left:
        st.subheader("Export", anchor=False)
        st.markdown(
            "Save the people, their faces, the log, the cameras, the history and the settings in one file. Keep it "
            "safe: it contains biometric data. Deleting somebody from the gallery does not delete them from a backup."
        )
        _show_the_last_backup()
        with st.container(horizontal=True):
            if st.button("Export encrypted", type="primary", icon=":material/lock:"):
                dialogs.show("Export encrypted", partial(_export_encrypted, []))
            widgets.download_button("Export the gallery", f"facesim-{date.today()}.zip", backend.gallery().export_file)
        for note in backend.gallery().left_out_unless_encrypted():
            st.caption(plain(note))
    with right, errors_on_page():
        st.subheader("Import", anchor=False)
        _import()
    with details():
        st.markdown(
            "For a backup that is too large for this page, use `facesim gallery import`. For automatic backups, "
            "schedule `facesim gallery export FOLDER --keep 7`, which keeps the newest seven."
        )


def _show_the_last_backup() -> None:
    made = backend.gallery().last_backup
    if made:
        st.markdown(f"The last backup was made {when_and_how_long_ago(made.astimezone(widgets.browsers_zone()))}.")
    else:
        st.markdown("**No backup is recorded.**")


def _export_encrypted(confirmed_passphrase: list[str]) -> None:
    """Ask for a passphrase, and then offer the download.

    These are two steps, because a download would not wait for text that is still being typed. The list carries the
    confirmed passphrase from the first step to the second, and is empty until then.
    """
    if confirmed_passphrase:
        st.markdown(
            "This backup includes the keys and the cameras' passwords. Without the passphrase, nobody can open it."
        )
        write = partial(backend.gallery().export_file, passphrase=confirmed_passphrase[0])
        widgets.download_button("Download the backup", f"facesim-{date.today()}.zip.age", write, type="primary")
        return
    first = _passphrase_input("Passphrase")
    second = _passphrase_input("Repeat the passphrase")
    if dialogs.confirmed("Continue"):
        check_passphrase(first)
        if first != second:
            raise InvalidInputError("The two passphrases do not match.")
        confirmed_passphrase.append(first)
        st.rerun(scope="fragment")


def _passphrase_input(label: str) -> str:
    return st.text_input(label, type="password", autocomplete="new-password", key=dialogs.key(label))


def _import() -> None:
    work = workspace.current()
    max_photos = MAX_ARCHIVE_MB * _PHOTOS_IN_A_MEGABYTE
    is_running = work.is_running(_JOB)
    archive = st.file_uploader(
        f"Backup file (up to {MAX_ARCHIVE_MB // 1000} GB, or about {max_photos:,} photos)",
        type=["zip", "age"],
        key=fresh_key("backup"),
        max_upload_size=MAX_ARCHIVE_MB,
        disabled=is_running,
        on_change=None if is_running else partial(work.end, _JOB),
    )
    passphrase = None
    if archive is not None and is_encrypted(io.BytesIO(archive.getbuffer()[:64])):
        passphrase = st.text_input("Passphrase of the backup", type="password", autocomplete="off")
    on_conflict = st.radio(
        "If people in the backup are already in the gallery",
        _ON_CONFLICT,
        format_func=_ON_CONFLICT.__getitem__,
        disabled=is_running,
    )
    names = st.text_area(
        "Only these people",
        height="content",
        key=f"{fresh_key('backup')}.people",
        placeholder="Everybody",
        help="One name or external id on each line. People who were deleted are restored only if you list them here.",
        disabled=is_running,
    )
    are_ids = st.checkbox("The list has external ids, not names", disabled=is_running)
    people = [ExternalId(line) if are_ids else line for line in names.splitlines() if line.strip()]
    with st.container(horizontal=True):
        is_disabled = archive is None or is_running
        is_a_preview = st.button("Preview", "backup.preview", icon=":material/visibility:", disabled=is_disabled)
        is_clicked = st.button("Import", "backup.import", type="primary", disabled=is_disabled)
    if archive and (is_clicked or is_a_preview):
        request = _Request(on_conflict, people, dry_run=is_a_preview)
        title = "Reading the backup" if is_a_preview else "Importing"
        work.start(_JOB, title, lambda progress: _run_import(archive, passphrase, request), archive.file_id, saves=True)
        st.rerun()
    job = work.jobs.get(_JOB)
    if not job:
        return
    if job.has_failed and page_state().get("told of") is not job:
        # On a phone, the reason lies below the edge of the screen.
        page_state()["told of"] = job
        queue_toast("That did not work. The reason is under the Import button.", as_asked=False)
    with errors_on_page():
        outcome = job.outcome()
        if outcome:
            imported, finished_request, took_settings = outcome
            if archive and archive.file_id == job.inputs and not finished_request.dry_run:
                # Empty the uploader, now that its backup is imported.
                renew("backup")
                st.rerun()
            _show_outcome(imported, finished_request, took_settings)
    if not is_running:
        st.button("OK", on_click=work.end, args=(_JOB,))


def _run_import(archive: UploadedFile, passphrase: str | None, request: _Request) -> tuple[Imported, _Request, bool]:
    """Import the archive. Return the result, the request, and whether the gallery took the backup's settings."""
    gallery = backend.gallery()
    settings_before = gallery.settings
    imported = gallery.import_file(
        archive, passphrase=passphrase, on_conflict=request.on_conflict, people=request.people, dry_run=request.dry_run
    )
    return imported, request, gallery.settings != settings_before


def _show_outcome(imported: Imported, request: _Request, took_settings: bool) -> None:
    counts = f"{counted(imported.people, 'person', 'people')} and {counted(imported.photos, 'photo')}"
    already_here = counted(imported.conflicts, "person", "people")
    if request.dry_run:
        parts = [f"**Preview.** Nothing was changed. The import would add {counts}."]
        if imported.conflicts:
            parts.append(f"Already here: {already_here}.")
    else:
        parts = [f"**Last import.** Imported {counts}."]
        if imported.conflicts:
            parts.append(f"{_CONFLICT_OUTCOMES[request.on_conflict]}, because they were already here: {already_here}.")
    if took_settings:
        parts.append("The gallery was empty, so the backup's settings were imported too.")
    if imported.made:
        made = imported.made.astimezone(widgets.browsers_zone())
        parts.append(f"The backup was made {when_and_how_long_ago(made)}.")
    message = " ".join(parts)
    if imported.changes and not request.dry_run:
        st.success(message)
    else:
        st.info(message)
    if imported.changes and (request.dry_run or request.on_conflict == "replace"):
        st.dataframe({"Change": imported.changes}, hide_index=True)
    for note in imported.notes:
        st.warning(plain(note), icon=":material/info:")
    if imported.lost:
        st.caption("These people have different values in the gallery. The gallery's values were kept.")
        st.dataframe({"Not imported from the backup": imported.lost}, hide_index=True)
