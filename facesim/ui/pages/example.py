"""The example that an empty app offers on its pages. It reads and writes nothing in the real gallery."""

import streamlit as st

from facesim import example
from facesim.recognizer import Recognizer
from facesim.ui import backend
from facesim.ui.navigation import go_to

_PARAMETER = "example"


def is_open() -> bool:
    return _PARAMETER in st.query_params


def is_offered() -> bool:
    return not is_open() and not backend.gallery().people(limit=1)


def button() -> None:
    st.button("Try an example", type="primary", icon=":material/science:", on_click=_open)


def _open() -> None:
    st.query_params[_PARAMETER] = "1"


def _close() -> None:
    st.query_params.pop(_PARAMETER, None)


def banner(what_it_shows: str) -> None:
    with st.container(border=True):
        text, action = st.columns([4, 1], vertical_alignment="center")
        text.markdown(f"**This is an example, and nothing is stored.** {what_it_shows}")
        action.button("Leave the example", on_click=_close, width="stretch")


def welcome() -> None:
    """Say that the gallery is empty, and offer the two ways to begin."""
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.markdown("**Nobody is enrolled yet.** Try an example first: it needs no camera or photos.", width="stretch")
        button()
        if st.button("Enroll the first person", icon=":material/person_add:"):
            go_to("/enroll")


def alteration(key: str) -> example.Alteration:
    """Draw the sliders that make the probe worse."""
    st.caption(f"{example.ONE_PHOTO_EACH} Spoil it with the sliders, and watch the score fall.")
    with st.grid(2, min_column_width=120):
        blur = st.slider("Blur", 0, 100, 0, 5, key=f"{key}.blur")
        darken = st.slider("Darken", 0, 100, 0, 5, key=f"{key}.darken")
        turn = st.slider("Turn sideways", 0, example.MAX_TURN, 0, 5, "%d°", key=f"{key}.turn")
        shrink = st.slider("Shrink", 0, 100, 0, 5, key=f"{key}.shrink")
    return example.Alteration(blur, darken, turn, shrink)


def recognizer() -> Recognizer:
    """Return the recognizer whose gallery in memory holds the sample people."""
    settings = backend.gallery().settings
    return _recognizer(repr((backend.recognizer().pack, settings.fmr, settings.threshold, settings.calibration)))


@st.cache_resource(max_entries=1, show_spinner=False)
def _recognizer(conditions: str) -> Recognizer:
    """`conditions` is unused, but makes the cache notice a new pack or strictness."""
    return example.recognizer_for(backend.recognizer())
