"""What several pages show in the same way."""

from collections.abc import Callable
from datetime import date
from pathlib import PurePosixPath
from typing import Any, Literal

import streamlit as st
from streamlit.typing import UploadedFile

from facesim.arrays import Pixels
from facesim.gallery.person import DETAILS, Person
from facesim.tables.folders import SkippedFiles, is_litter, is_photo_in_folder, name_in
from facesim.ui import backend
from facesim.ui.navigation import go_to
from facesim.ui.text import plain

LARGEST_PHOTO_MB = 50
CARD_WIDTH = 146
_CROP_WIDTH = 112
_PEOPLE_OFFERED = 200
_FIRST_DAY_OFFERED = date(1900, 1, 1)
_BADGES: dict[str, tuple[str, Literal["green", "gray", "red", "orange"], str]] = {
    "match": ("Match", "green", "check"),
    "no match": ("No match", "gray", "close"),
    "unknown": ("Unknown", "gray", "question_mark"),
    "not live": ("Not live", "red", "block"),
    "too small to check": ("Too small to check", "orange", "zoom_in"),
    "expired": ("Expired", "orange", "event_busy"),
    "poor": ("Poor photo", "orange", "warning"),
}


def badge(state: str) -> None:
    label, colour, icon = _BADGES.get(state, (state.capitalize(), "orange", "block"))
    st.badge(label, color=colour, icon=f":material/{icon}:")


def crop(face: Pixels | bytes | None) -> None:
    if face is None:
        with st.container(width=_CROP_WIDTH, height=_CROP_WIDTH, border=True, vertical_alignment="center"):
            st.caption("No picture", text_alignment="center")
    else:
        st.image(face, width=_CROP_WIDTH, channels="RGB" if isinstance(face, bytes) else "BGR")


def photo_upload(label: str, key: str) -> bytes | None:
    file = st.file_uploader(label, key=key, max_upload_size=LARGEST_PHOTO_MB)
    return file.getvalue() if file else None


def photo_uploads(label: str, key: str, *, folder: bool) -> list[UploadedFile]:
    """A folder's other files are left out and counted, as on the command line."""
    files = st.file_uploader(
        label,
        accept_multiple_files="directory" if folder else True,
        key=f"{key}.{folder}",
        max_upload_size=LARGEST_PHOTO_MB,
    )
    if not folder:
        return files
    photos, skipped = [], SkippedFiles()
    for file in sorted(files, key=lambda file: file.name):
        if any(map(is_litter, file.name.split("/")[1:])):
            continue
        if is_photo_in_folder(file.name, file.getvalue()):
            photos.append(file)
        else:
            skipped.add(file.name)
    if skipped:
        st.caption(plain(str(skipped)))
    return photos


def path_in_upload(path: str) -> str:
    """A browser puts the chosen folder's own name in front of each path."""
    return path.split("/", 1)[-1]


def name_in_upload(path: str) -> str:
    return name_in(PurePosixPath(path_in_upload(path)))


def snapshot(key: str) -> UploadedFile | None:
    return st.camera_input("Take a snapshot", key=key, resolution="720p")


def progress_bar(title: str) -> Callable[[int, int], None]:
    bar = st.empty()

    def update(done: int, total: int) -> None:
        if done >= total:
            bar.empty()
        elif done % max(total // 100, 1) == 0:
            bar.progress(done / total, f"{title} {done:,} of {total:,}")

    return update


def choose_person(label: str, key: str, *, other_than: int | None = None) -> Person | None:
    gallery = backend.gallery()
    search = st.text_input("Search by name", key=f"{key}.search") if gallery.count() > _PEOPLE_OFFERED else ""
    people = {person.id: person for person in gallery.people(search, limit=_PEOPLE_OFFERED) if person.id != other_than}
    chosen = st.selectbox(label, people, None, lambda id: people[id].label, key=key, placeholder="Choose a person")
    return None if chosen is None else people.get(chosen)


def detail_input(field: str, value: Any, key: str | None = None, *, earliest: date = date.min) -> Any:
    """The control for one detail of a person. An empty one gives None."""
    detail = DETAILS[field]
    if detail.kind == "day":
        first = max(earliest, min(value or _FIRST_DAY_OFFERED, _FIRST_DAY_OFFERED))
        return st.date_input(detail.title, value, first, date.max, key, detail.description, format="YYYY-MM-DD")
    if detail.kind == "groups":
        offered = list(dict.fromkeys([*(value or ()), *backend.gallery().groups()]))
        chosen = st.multiselect(
            detail.title,
            offered,
            value,
            key=key,
            help=detail.description,
            accept_new_options=True,
            placeholder="Choose or type one",
        )
        return tuple(chosen)
    control = st.text_area if detail.kind == "paragraph" else st.text_input
    return control(detail.title, value or "", key=key, help=detail.description) or None


def invite_first_enrollment(why: str) -> None:
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.markdown(f"**Nobody is enrolled yet.** {plain(why)}", width="stretch")
        if st.button("Enroll the first person", type="primary", icon=":material/person_add:"):
            go_to("enroll")


def warn_if_erasure_waits() -> None:
    if backend.gallery().erasure_pending:
        st.warning(
            "Removed data is still in the gallery's files, which another program is reading. "
            "It is erased as soon as that ends."
        )
