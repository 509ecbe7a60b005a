"""Enrolling a person, from a guided capture or from photos."""

from dataclasses import replace
from datetime import date

import streamlit as st
from streamlit.typing import UploadedFile

from facesim.errors import InvalidInputError, PhotoError
from facesim.gallery.person import DETAILS
from facesim.results import Portrait
from facesim.ui import backend, widgets
from facesim.ui.camera import guided_capture
from facesim.ui.text import explained, heading, plain, saved
from facesim.words import counted

_WEBCAM, _PHOTOS, _FOLDER, _SNAPSHOT = "Webcam", "Photos", "Folder", "Snapshot"
_KEPT_FROM_A_CAPTURE = 5
_MOST_PHOTOS = 100


def show() -> None:
    heading("Enroll", "Only people who agree. The face is kept as a small crop and a vector; the photo is not.")
    # Widgets are emptied by giving them new keys.
    key = f"enroll.{st.session_state.setdefault('enroll.round', 0)}.{backend.recognizer().pack}"
    pictures, form = st.columns([7, 3], gap="medium")
    source = form.segmented_control(
        "Source", (_WEBCAM, _PHOTOS, _FOLDER, _SNAPSHOT), default=_WEBCAM, required=True, key="enroll.source"
    )
    with pictures:
        if source == _WEBCAM:
            portraits = _captured(key)
        elif source == _SNAPSHOT:
            portraits = _chosen([taken] if (taken := widgets.snapshot(f"{key}.snapshot")) else [], key)
        else:
            many = source == _FOLDER and st.toggle("Many people, as Name/photo.jpg or Name.jpg")
            files = widgets.photo_uploads(
                "A folder" if source == _FOLDER else "Photos of one person", key, folder=source == _FOLDER
            )
            if many:
                _enroll_many(files)
                return
            portraits = _chosen(files, key)
    with form, st.container(border=True), explained():
        _form(portraits, key)


def _captured(key: str) -> list[Portrait]:
    if key not in st.session_state:
        if frames := guided_capture():
            found = [one for one in backend.recognizer().portrait_many(frames) if isinstance(one, Portrait)]
            usable = [one for one in found if not one.problem] or found
            st.session_state[key] = backend.recognizer().best_portraits(usable, _KEPT_FROM_A_CAPTURE)
            st.rerun()
        return []
    st.markdown("These are the best and most varied frames. Untick any that should not be kept.")
    kept = []
    with st.container(horizontal=True):
        for portrait in st.session_state[key]:
            with st.container(border=True, width=widgets.CARD_WIDTH):
                widgets.crop(portrait.crop)
                if st.checkbox("Keep", True, key=f"{key}.{portrait.content_hash}"):
                    kept.append(portrait)
    if st.button("Capture again", icon=":material/replay:"):
        del st.session_state[key]
        st.rerun()
    return kept


def _chosen(files: list[UploadedFile], key: str) -> list[Portrait]:
    if len(files) > _MOST_PHOTOS:
        st.error(f"That is {len(files):,} photos. One person takes up to {_MOST_PHOTOS} at a time here.")
        return []
    earlier = st.session_state.get(f"{key}.faces", {})
    examined = {file.file_id: earlier.get(file.file_id) or _faces_in(file) for file in files}
    st.session_state[f"{key}.faces"] = examined
    chosen = []
    for file in files:
        with st.container(border=True):
            st.text(file.name)
            found = examined[file.file_id]
            if isinstance(found, str):
                st.warning(plain(found))
            elif portrait := _choose_face(found, f"{key}.{file.file_id}"):
                chosen.append(replace(portrait, path=file.name))
                if portrait.problem:
                    widgets.badge("poor")
                    st.caption(portrait.problem)
    return chosen


def _faces_in(file: UploadedFile) -> list[Portrait] | str:
    try:
        return backend.recognizer().all_portraits(file.getvalue()) or "No face was found in the photo."
    except PhotoError as error:
        return str(error)


def _choose_face(faces: list[Portrait], key: str) -> Portrait | None:
    with st.container(horizontal=True):
        for number, face in enumerate(faces, 1):
            with st.container(width="content", gap=None):
                widgets.crop(face.crop)
                if len(faces) > 1:
                    st.caption(f"Face {number}")
    if len(faces) == 1:
        return faces[0]
    start = 0 if faces[0].stands_out else None
    row = st.radio(
        "Which face is theirs?", range(len(faces)), start, lambda row: f"Face {row + 1}", key=key, horizontal=True
    )
    return None if row is None else faces[row]


def _form(portraits: list[Portrait], key: str) -> None:
    recognizer = backend.recognizer()
    name = st.text_input("Name", st.query_params.get("name", ""), key=f"{key}.name")
    with st.expander("More fields"):
        # The day of consent is not typed in: the box below records it.
        earliest = {"expiry": date.today()}
        details = {
            field: widgets.detail_input(field, None, f"{key}.detail.{field}", earliest=earliest.get(field, date.min))
            for field in DETAILS
            if field != "consent"
        }
    agreed = st.checkbox("This person agreed to be enrolled", key=f"{key}.consent", help="Today's date is recorded.")
    force = any(one.problem for one in portraits) and st.checkbox("Enroll the poor photos too", key=f"{key}.force")
    portraits = [one for one in portraits if force or not one.problem]
    with st.container():
        for warning in recognizer.enrollment_warnings(name, portraits):
            st.warning(plain(warning), icon=":material/warning:")
    if not st.button("Enroll", type="primary", icon=":material/person_add:", disabled=not portraits, width="stretch"):
        return
    if not agreed:
        raise InvalidInputError("Confirm that this person agreed.")
    outcomes = [recognizer.enroll(name, one, force=force, consent=date.today(), **details) for one in portraits]
    added = sum(outcome.status == "enrolled" for outcome in outcomes)
    st.session_state["enroll.round"] += 1
    for used in (key, f"{key}.faces"):
        st.session_state.pop(used, None)
    st.query_params.clear()
    saved(f"Enrolled {outcomes[0].name} with {counted(added, 'new photo')}")


def _enroll_many(files: list[UploadedFile]) -> None:
    entries = [(widgets.name_in_upload(file.name), file.getvalue()) for file in files]
    st.caption(f"{counted(len(entries), 'photo')} of {counted(len({name for name, _ in entries}), 'person', 'people')}")
    agreed = st.checkbox("All of them agreed to be enrolled")
    if not st.button("Enroll all", type="primary", disabled=not (agreed and entries)):
        return
    update, refused = widgets.progress_bar("Enrolling"), []
    outcomes = backend.recognizer().enroll_many(entries, consent=date.today())
    for done, (file, outcome) in enumerate(zip(files, outcomes, strict=True), 1):
        if outcome.reason:
            refused.append({"Photo": file.name, "Why it was refused": outcome.reason})
        update(done, len(files))
    st.success(f"{counted(len(files) - len(refused), 'photo')} enrolled, {len(refused):,} refused.")
    if refused:
        st.dataframe(refused, hide_index=True)
