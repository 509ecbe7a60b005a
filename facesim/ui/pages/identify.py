"""Who is in front of the camera, or in a photo."""

import streamlit as st

from facesim.recognizer.drawing import annotated_jpeg
from facesim.results import Face
from facesim.ui import backend, deciding, widgets
from facesim.ui.camera import live_camera
from facesim.ui.text import explained, heading

_LIVE, _UPLOAD, _SNAPSHOT = "Live camera", "Upload", "Snapshot"


def show() -> None:
    heading("Identify", "Enrolled people get their name. Everybody else is unknown.")
    # A permanent container: an element that comes and goes above the camera would restart it.
    with st.container():
        if not backend.gallery().people(limit=1):
            widgets.invite_first_enrollment("Until somebody is, every face is unknown.")
    picture, side = st.columns([7, 3], gap="medium")
    with side:
        source = st.segmented_control(
            "Source", (_LIVE, _UPLOAD, _SNAPSHOT), default=_LIVE, required=True, key="identify.source"
        )
        choice = deciding.controls(None)
    with picture, explained():
        if source == _LIVE:
            live_camera(
                choice.rule, None if choice.liveness == backend.gallery().settings.liveness else choice.liveness
            )
        elif source == _UPLOAD:
            _identify(widgets.photo_upload("A photo", "identify.photo"), choice)
        elif taken := widgets.snapshot("identify.snapshot"):
            _identify(taken.getvalue(), choice)


def _identify(photo: bytes | None, choice: deciding.Choice) -> None:
    if photo is None:
        return
    faces = backend.recognizer().identify(photo, **choice.arguments)
    if not faces:
        st.warning("No face was found in the photo.", icon=":material/search_off:")
        return
    st.image(annotated_jpeg(photo, faces, enough=1200))
    for face in faces:
        _describe(face, choice)


def _describe(face: Face, choice: deciding.Choice) -> None:
    with st.container(border=True, horizontal=True, gap="medium"):
        widgets.crop(face.crop)
        with st.container(width=180):
            widgets.badge("match" if face.name else face.label)
            if face.name:
                st.text(face.name)
        if face.candidates:
            with st.container(gap=None, width=300):
                st.caption(f"Closest, against a threshold of {face.threshold:.3f}")
                for candidate in face.candidates:
                    st.text(f"{candidate.score:.3f}   {candidate.name}")
        deciding.show_warnings(face.warnings, choice)
