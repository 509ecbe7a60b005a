"""Enrolling a person, from a guided capture or from photos."""

from dataclasses import replace

import streamlit as st
from streamlit.typing import UploadedFile

from facesim.errors import PhotoError
from facesim.results import Portrait
from facesim.ui import backend, widgets
from facesim.ui.camera import guided_capture
from facesim.ui.pages.enroll_forms import enroll_many, enroll_one
from facesim.ui.text import explained, heading, plain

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
                enroll_many(files)
                return
            portraits = _chosen(files, key)
    with form, st.container(border=True), explained():
        enroll_one(portraits, key)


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
