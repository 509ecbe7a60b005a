"""Keeping what a page shows in step with what is true. A widget only displays a value; it never owns one."""

from collections.abc import Callable
from typing import Any, TypeVar

import streamlit as st

from facesim.errors import FacesimError
from facesim.ui.navigation import this_visit

T = TypeVar("T")
_LOOK_EVERY_SECONDS = 2


def showing(name: str, value: T, on_edit: Callable[[T], object]) -> dict[str, Any]:
    """The arguments for a widget that has `value` as its default, so that it shows that and hands edits to `on_edit`.

    When the value was changed elsewhere, the widget is replaced. Setting its state would not do, because the browser
    misses that while the widget is folded away.
    """
    if st.session_state.get(fresh_key(name), value) != value:
        renew(name)
    key = fresh_key(name)
    return {"key": key, "on_change": lambda: on_edit(st.session_state[key])}


def remembered(name: str, inputs: object, compute: Callable[[], T]) -> T:
    """Compute a value again only when its inputs have changed, or the page was left."""
    if name not in this_visit() or this_visit()[name][0] != inputs:
        this_visit()[name] = inputs, compute()
    value: T = this_visit()[name][1]
    return value


def fresh_key(name: str) -> str:
    """The key of widgets that `renew` empties. Streamlit has no other way to empty an uploader."""
    return f"{name}.{st.session_state.get(f'{name}.round', 0)}"


def renew(name: str) -> None:
    st.session_state[f"{name}.round"] = st.session_state.get(f"{name}.round", 0) + 1


def follow(stamp: Callable[[], object]) -> None:
    """Draw the page again when `stamp` changes. Call it before the page reads anything."""

    def stamp_or_trouble() -> object:
        try:
            return stamp()
        except FacesimError as error:
            return str(error)

    st.session_state["app.drawn_from"] = stamp_or_trouble()

    @st.fragment(run_every=_LOOK_EVERY_SECONDS)
    def look() -> None:
        # Drawing the page again would draw an open dialog anew too, and lose what is being typed into it.
        if "dialog" not in this_visit() and stamp_or_trouble() != st.session_state["app.drawn_from"]:
            st.rerun()

    with st.container(key="unseen-follower"):
        look()
