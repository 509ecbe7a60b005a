"""Who is in front of the camera, or in a photo."""

import streamlit as st

from facesim.errors import NoFaceError
from facesim.recognition.drawing import annotated_jpeg
from facesim.recognition.results import Face, label_of
from facesim.ui import backend, strictness, uploads, widgets
from facesim.ui.camera import live_camera
from facesim.ui.pages import video
from facesim.ui.state import bound_to
from facesim.ui.text import Container, details, errors_on_page, heading

_LIVE = "Live camera"
_UPLOAD = "Upload"
_SNAPSHOT = "Snapshot"
_VIDEO = "Video"


def stamp() -> object:
    return backend.people_and_settings(), [
        (camera.name, camera.liveness) for camera in backend.recognizer().cameras.all()
    ]


def show() -> None:
    log_notice = " The log is on, so the live camera checks members in." if backend.gallery().settings.log else ""
    heading("Identify", f"Enrolled people get their name. Everybody else is unknown.{log_notice}")
    bar = widgets.toolbar()
    draft = strictness.of_this_tab()
    source = widgets.switch(bar, "Source", (_LIVE, _UPLOAD, _SNAPSHOT, _VIDEO), "identify.source")
    strictness_area = bar.container(width="content")
    camera = _camera_name(bar) if source == _LIVE else None
    cameras = backend.recognizer().cameras
    requires_liveness = camera in cameras.names() and cameras.asks_for_a_live_face(camera)
    is_ready = strictness.controls(strictness_area, draft, None, liveness=True if requires_liveness else None)
    if not backend.gallery().people(limit=1):
        with bar:
            widgets.invite_first_enrollment()
    if not is_ready:
        return
    with st.container(), errors_on_page():
        if source == _LIVE:
            live_camera(draft.rule, draft.liveness, camera, backend.people_and_settings())
        elif source == _VIDEO:
            video.show(draft)
        else:
            if source == _UPLOAD:
                photo = uploads.photo("A photo", "identify.photo")
            else:
                photo = uploads.snapshot("identify.snapshot")
            if photo:
                _identify(photo.getvalue(), draft)


def _camera_name(bar: Container) -> str | None:
    """Let the user say which named camera this browser is, and return its name.

    A name that no longer belongs to a camera stays chosen, so that the loss of its access policy causes an error and
    does not go unnoticed.
    """
    tied_to = backend.caller().camera
    if tied_to:
        bar.text(f"At: {tied_to}")
        return tied_to
    chosen = st.query_params.get("camera") or st.session_state.get("identify.camera")
    st.session_state["identify.camera"] = chosen
    names = [camera.name for camera in backend.recognizer().cameras.all() if camera.state == "browser"]
    if chosen:
        if chosen not in names:
            names.append(chosen)
        st.query_params["camera"] = chosen

    def choose(name: str | None) -> None:
        st.session_state["identify.camera"] = name
        st.query_params.pop("camera", None)

    if names:
        options = [None, *names]
        state = bound_to("identify.camera.box", chosen, choose)
        bar.selectbox(
            "This camera is",
            options,
            options.index(chosen),
            lambda name: f"At: {name}" if name else "At no named camera",
            label_visibility="collapsed",
            width=200,
            **state,
        )
    return chosen


def _identify(photo: bytes, draft: strictness.Draft) -> None:
    faces = backend.recognizer().identify(photo, **draft.arguments)
    if not faces:
        reason = backend.recognizer().why_no_face(photo)
        st.warning(str(NoFaceError("No face was found in the photo.", reason=reason)), icon=":material/search_off:")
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
                widgets.badge("match" if face.name else label_of(face.outcome, None))
                identity = face.identity
                if identity:
                    name = f"May be {identity.name}" if face.outcome == "uncertain" else identity.name
                    st.text(f"{name}\n{identity.external_id}" if identity.external_id else name)
                if face.candidates:
                    with details():
                        st.caption(f"Closest people. A name takes a score of {face.threshold:.3f}.")
                        st.text("\n".join(f"{candidate.score:.3f}   {candidate.name}" for candidate in face.candidates))
        strictness.show_warnings(face.explanations)
