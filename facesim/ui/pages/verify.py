"""Whether two faces are one person."""

import streamlit as st

from facesim.results import Verification
from facesim.ui import backend, charts, deciding, widgets
from facesim.ui.text import explained, heading

_TWO_PHOTOS, _A_PERSON = "Two photos", "An enrolled person"


def show() -> None:
    heading("Verify", "Compare two photos, or a photo with one enrolled person.")
    main, side = st.columns([7, 3], gap="medium")
    with side:
        mode = st.segmented_control(
            "Compare", (_TWO_PHOTOS, _A_PERSON), default=_TWO_PHOTOS, required=True, key="verify.mode"
        )
        choice = deciding.controls(1)
    with main, explained():
        left, right = st.columns(2)
        with left:
            first = (
                widgets.photo_upload("First photo", "verify.a")
                if mode == _TWO_PHOTOS
                else widgets.choose_person("Person", "verify.person")
            )
        with right:
            second = widgets.photo_upload("Second photo" if mode == _TWO_PHOTOS else "Photo", "verify.b")
        if first is None or second is None:
            return
        if isinstance(first, bytes):
            _show(backend.recognizer().verify(first, second, **choice.arguments), [], choice)
        else:
            result = backend.recognizer().verify_person(first.id, second, **choice.arguments)
            _show(result, [backend.gallery().photos(first.id, 1)[0].crop], choice)


def _show(result: Verification, enrolled: list[bytes | None], choice: deciding.Choice) -> None:
    with st.container(border=True):
        with st.container(horizontal=True, gap="medium", vertical_alignment="bottom"):
            for face in (*enrolled, *(portrait.crop for portrait in result.portraits)):
                widgets.crop(face)
            with st.container(width=160):
                widgets.badge("match" if result.match else "no match")
                if result.liveness_checked and not result.live:
                    widgets.badge("too small to check" if result.live is None else "not live")
                st.metric("Score", f"{result.score:.3f}")
            st.metric(
                "Distance",
                f"{result.distance:.3f}",
                help="Euclidean, between unit vectors. It says the same as the score.",
                width="content",
            )
        deciding.show_warnings(result.warnings, choice)
        charts.score_scale(result.score, result.threshold, match=result.match)
        if any(portrait.faces > 1 for portrait in result.portraits):
            st.caption("A photo shows several faces. The largest and most central was used.")
