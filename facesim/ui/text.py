"""Messages to the user. Streamlit reads Markdown in most of them, so users' own text goes through `plain`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import streamlit as st

from facesim.errors import FacesimError

# Streamlit makes emoji, icons, links and arrows of these even when they are escaped. An invisible joiner parts them.
_STILL_SPECIAL = re.compile(r"(?<=:)(?=\S)|(?<=@)(?=\S)|(?<=www)(?=\.)|(?<=[<>~-])(?=[-=>])", re.IGNORECASE)


def plain(text: str) -> str:
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", _STILL_SPECIAL.sub("\u2060", " ".join(text.split())))


def heading(title: str, caption: str) -> None:
    st.title(title, anchor=False)
    st.caption(caption)


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except FacesimError as error:
        st.error(plain(str(error)), icon=":material/error:")


def saved(message: str) -> NoReturn:
    """Draw the page afresh, and say what was saved."""
    st.session_state["app.toast"] = message
    st.rerun()


def show_toast() -> None:
    if message := st.session_state.pop("app.toast", None):
        st.toast(plain(message), icon=":material/check_circle:")
