"""Messages to the user. Streamlit reads Markdown in most of them, so users' own text goes through `plain`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import streamlit as st

from facesim.errors import FacesimError
from facesim.evaluation.rates import Rate
from facesim.words import one_in

Container: TypeAlias = st.delta_generator.DeltaGenerator

# Streamlit makes emoji, icons, links and arrows of these even when they are escaped. An invisible joiner parts them.
_STILL_SPECIAL = re.compile(r"(?<=:)(?=\S)|(?<=@)(?=\S)|(?<=www)(?=\.)|(?<=[<>~-])(?=[-=>])", re.IGNORECASE)
_ASCII_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")


def plain(text: str) -> str:
    """Return the text on one line, escaped so that Markdown shows it as it is."""
    one_line = " ".join(text.split())
    parted = _STILL_SPECIAL.sub("\u2060", one_line)
    return _ASCII_PUNCTUATION.sub(r"\\\g<0>", parted)


def heading(title: str, caption: str) -> None:
    with st.container(gap=None, key="heading"):
        st.title(title, anchor=False)
        st.caption(caption)


def details(**options: Any) -> Any:
    """Return a collapsed section for what only experts need."""
    return st.expander("Details", icon=":material/info:", type="compact", **options)


def how_often(share: float) -> str:
    """Format a rate in the way that all pages show it."""
    return one_in(share) if share else "None"


def likely_range(rate: Rate) -> str:
    highest = one_in(rate.high)
    return f"Probably between {one_in(rate.low)} and {highest}" if rate.value else f"Probably rarer than {highest}"


@contextmanager
def errors_on_page() -> Iterator[None]:
    """Show a `FacesimError` as an error message on the page."""
    try:
        yield
    except FacesimError as error:
        st.error(plain(error.without_flags), icon=":material/error:")


def queue_toast(message: str, *, as_asked: bool = True) -> None:
    """Queue a toast for the end of a whole run. The message says what an action did, going by what was stored."""
    st.session_state["app.toast"] = message, as_asked


@contextmanager
def errors_as_toast() -> Iterator[None]:
    """Show a `FacesimError` as a toast. This suits a button's callback, whose part of the page may be gone by then."""
    try:
        yield
    except FacesimError as error:
        queue_toast(error.without_flags, as_asked=False)


def show_toast() -> None:
    if toast := st.session_state.pop("app.toast", None):
        message, as_asked = toast
        icon = ":material/check_circle:" if as_asked else ":material/warning:"
        st.toast(plain(message), icon=icon, duration=6 if as_asked else 15)
