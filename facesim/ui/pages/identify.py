"""Who is in front of the camera, or in a photo."""

import streamlit as st

from facesim.recognizer.drawing import annotated_jpeg
from facesim.results import Face
from facesim.ui import backend, deciding, uploads, widgets
from facesim.ui.camera import live_camera
from facesim.ui.text import details, explained, heading

_LIVE, _UPLOAD, _SNAPSHOT = "Live camera", "Upload", "Snapshot"


def show() -> None:
    heading("Identify", "Enrolled people get their name. Everybody else is unknown.")
    bar, draft = widgets.toolbar(), deciding.of_this_tab()
    source = widgets.switch(bar, "Source", (_LIVE, _UPLOAD, _SNAPSHOT), "identify.source")
    is_ready = deciding.controls(bar, draft, None)
    if not backend.gallery().people(limit=1):
        with bar:
            widgets.invite_first_enrollment()
    if not is_ready:
        return
    with st.container(), explained():
        if source == _LIVE:
            live_camera(draft.rule, draft.liveness)
        elif (
            photo := uploads.photo("A photo", "identify.photo")
            if source == _UPLOAD
            else uploads.snapshot("identify.snapshot")
        ):
            _identify(photo.getvalue(), draft)


def _identify(photo: bytes, draft: deciding.Draft) -> None:
    faces = backend.recognizer().identify(photo, **draft.arguments)
    if not faces:
        st.warning("No face was found in the photo.", icon=":material/search_off:")
        return
    answers, picture = st.columns([2, 3], gap="medium")
    picture.image(annotated_jpeg(photo, faces, enough=1200))
    with answers:
        for face in faces:
            _describe(face)


def _describe(face: Face) -> None:
    with st.container(border=True):
        with st.container(horizontal=True, wrap=False):
            widgets.crop(face.crop)
            with st.container(gap="xsmall"):
                widgets.badge("match" if face.name else face.label)
                if face.name:
                    st.text("\n".join(filter(None, (face.name, face.external_id))))
                if face.candidates:
                    with details():
                        st.caption(f"Closest people. A name takes a score of {face.threshold:.3f}.")
                        st.text("\n".join(f"{one.score:.3f}   {one.name}" for one in face.candidates))
        deciding.show_warnings(face.warnings)
