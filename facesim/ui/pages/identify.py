"""Who is in front of the camera, or in a photo."""

from functools import partial

import streamlit as st
from streamlit.typing import UploadedFile

from facesim.example import ENROLLED, probe_of_two
from facesim.ui import backend, strictness, uploads, widgets
from facesim.ui.camera import live_camera
from facesim.ui.pages import example, identified, identify_many, video
from facesim.ui.state import bound_to, remembered
from facesim.ui.text import Container, errors_on_page, heading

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
    heading("Identify", f"Each face is compared with everybody who is enrolled.{log_notice}")
    draft = strictness.of_this_tab()
    if example.is_open():
        _show_the_example(draft)
        return
    # The container is always there: an element that comes and goes above the camera would restart it.
    with st.container():
        if example.is_offered():
            example.welcome()
    bar = widgets.toolbar()
    sources = _LIVE, _UPLOAD, identify_many.SOURCE, _SNAPSHOT, _VIDEO
    source = identify_many.source_switch(bar, sources, "identify.source")
    camera = _camera_name(bar) if source == _LIVE else None
    cameras = backend.recognizer().cameras
    requires_liveness = camera in cameras.names() and cameras.asks_for_a_live_face(camera)
    liveness = True if requires_liveness else None
    is_ready = strictness.controls(draft, None, liveness=liveness, for_a_camera=source == _LIVE)
    if not is_ready:
        return
    with st.container(), errors_on_page():
        if source == _LIVE:
            live_camera(draft.rule, draft.liveness, camera, backend.people_and_settings())
        elif source == identify_many.SOURCE:
            identify_many.show(draft)
        elif source == _VIDEO:
            video.show(draft)
        else:
            if source == _UPLOAD:
                photo = uploads.photo("A photo", "identify.photo")
            else:
                photo = uploads.snapshot("identify.snapshot")
            if photo:
                _identify(photo, draft)


def _camera_name(bar: Container) -> str | None:
    """Let the user say which named camera this browser is, and return its name.

    A name that no longer belongs to a camera stays chosen, so that the loss of its access policy causes an error and
    does not go unnoticed.
    """
    tied_to = backend.caller().camera
    if tied_to:
        bar.text(f"Camera: {tied_to}")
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
            lambda name: f"Camera: {name}" if name else "Not a named camera",
            label_visibility="collapsed",
            width=200,
            **state,
        )
    return chosen


def _identify(file: UploadedFile, draft: strictness.Draft) -> None:
    photo = file.getvalue()
    inputs = file.file_id, draft.arguments, backend.people_and_settings()
    result = remembered("identified", inputs, lambda: identified.identify(backend.recognizer(), photo, draft.arguments))
    answers, picture = st.columns(2, gap="medium")
    picture.image(result.picture, output_format="JPEG")
    with answers:
        identified.show_faces(result, "identify", partial(identified.ask_who_it_is, photo, file.name))


def _show_the_example(draft: strictness.Draft) -> None:
    example.banner(f"{len(ENROLLED)} sample people are enrolled. The photo shows one of them beside a stranger.")
    recognizer = example.recognizer()
    strictness.controls(draft, None, liveness=False, recognizer=recognizer)
    probe, answers = st.columns(2, gap="medium")
    with probe:
        picture_area = st.container()
        alteration = example.alteration("identify.example")
    result = identified.identify(recognizer, probe_of_two(alteration), vars(draft.rule))
    picture_area.image(result.picture, width="stretch", output_format="JPEG")
    with answers:
        identified.show_faces(result, "example")
