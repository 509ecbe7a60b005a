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


def plain(text: str) -> str:
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", _STILL_SPECIAL.sub("\u2060", " ".join(text.split())))


def heading(title: str, caption: str) -> None:
    with st.container(gap=None, key="heading"):
        st.title(title, anchor=False)
        st.caption(caption)


def details(**options: Any) -> Any:
    """The fold for what only experts need."""
    return st.expander("Details", icon=":material/info:", type="compact", **options)


def how_often(share: float) -> str:
    """The one form that rates have on the pages."""
    return one_in(share) if share else "None"


def likely_range(rate: Rate) -> str:
    highest = one_in(rate.high)
    return f"Probably between {one_in(rate.low)} and {highest}" if rate.value else f"Probably rarer than {highest}"


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except FacesimError as error:
        st.error(plain(error.without_flags), icon=":material/error:")


def tell(message: str, *, as_asked: bool = True) -> None:
    """Say what an action did, in words made from what was stored. It is shown at the end of a whole run."""
    st.session_state["app.toast"] = message, as_asked


@contextmanager
def told() -> Iterator[None]:
    """For a button's callback, whose place on the page may be gone when its error would be shown."""
    try:
        yield
    except FacesimError as error:
        tell(error.without_flags, as_asked=False)


def show_toast() -> None:
    if toast := st.session_state.pop("app.toast", None):
        message, as_asked = toast
        icon = ":material/check_circle:" if as_asked else ":material/warning:"
        st.toast(plain(message), icon=icon, duration=6 if as_asked else 15)
