"""Keeping what a page shows in step with what is true. A widget only displays a value; it never owns one."""

from collections.abc import Callable
from typing import Any, TypeVar
from uuid import uuid4

import streamlit as st

from facesim.errors import FacesimError
from facesim.ui.navigation import page_state

T = TypeVar("T")
_POLL_SECONDS = 2


def bound_to(name: str, value: T, on_edit: Callable[[T], object]) -> dict[str, Any]:
    """Return the arguments that make a widget, whose default is `value`, show that and hand edits to `on_edit`.

    When the value was changed elsewhere, the widget is replaced. Setting its state would not do, because the browser
    misses that while the widget is folded away.
    """
    # After a restart the browser still holds its widgets' values. Keys of this session alone make it drop them.
    session = st.session_state.setdefault("app.session", uuid4().hex[:8])
    if st.session_state.get(f"{fresh_key(name)}.{session}", value) != value:
        renew(name)
    key = f"{fresh_key(name)}.{session}"
    return {"key": key, "on_change": lambda: on_edit(st.session_state[key])}


def remembered(name: str, inputs: object, compute: Callable[[], T]) -> T:
    """Compute a value again only when its inputs have changed, or the page was left."""
    if name not in page_state() or page_state()[name][0] != inputs:
        page_state()[name] = inputs, compute()
    value: T = page_state()[name][1]
    return value


def fresh_key(name: str) -> str:
    """Return the key for a widget that `renew` empties. Streamlit has no other way to empty an uploader."""
    round_number = st.session_state.get(f"{name}.round", 0)
    return f"{name}.{round_number}"


def renew(name: str) -> None:
    """Replace the widgets that use `fresh_key(name)` with new ones."""
    st.session_state[f"{name}.round"] = st.session_state.get(f"{name}.round", 0) + 1


def follow(stamp: Callable[[], object]) -> None:
    """Draw the page again when `stamp` changes. Call it before the page reads anything."""

    def stamp_or_error() -> object:
        try:
            return stamp()
        except FacesimError as error:
            return str(error)

    st.session_state["app.drawn_from"] = stamp_or_error()

    @st.fragment(run_every=_POLL_SECONDS)
    def rerun_if_changed() -> None:
        # Drawing the page again would draw an open dialog anew too, and lose what is being typed into it.
        if "dialog" not in page_state() and stamp_or_error() != st.session_state["app.drawn_from"]:
            st.rerun()

    with st.container(key="unseen-follower"):
        rerun_if_changed()
