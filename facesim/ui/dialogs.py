"""Dialogs. One stays open when its page is drawn again, and each opening starts with fresh fields."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NoReturn
from uuid import uuid4

import streamlit as st

from facesim.ui.navigation import page_state
from facesim.ui.text import errors_on_page, queue_toast


@dataclass(frozen=True)
class _Opening:
    title: str
    body: Callable[[], object]
    width: Literal["small", "medium"]
    id: str = field(default_factory=lambda: uuid4().hex)


def show(title: str, body: Callable[[], object], width: Literal["small", "medium"] = "small") -> None:
    page_state()["dialog"] = _Opening(title, body, width)


def draw() -> None:
    if opening := page_state().get("dialog"):
        as_dialog = st.dialog(opening.title, width=opening.width, on_dismiss=_forget)
        fill_dialog = as_dialog(_fill)
        fill_dialog(opening)


def _fill(opening: _Opening) -> None:
    # A second click may arrive after the first has closed the dialog.
    if page_state().get("dialog") is not opening:
        st.rerun()
    with errors_on_page():
        opening.body()


def key(name: str) -> str:
    """Return a widget key that holds for this opening of the dialog only."""
    return f"dialog.{page_state()['dialog'].id}.{name}"


def confirmed(label: str, *, destroys: bool = False, disabled: bool = False) -> bool:
    """Draw Cancel and the button that acts, and say whether that was clicked."""
    with st.container(horizontal=True, horizontal_alignment="right"):
        if st.button("Cancel", key=key("cancel")):
            _forget()
            st.rerun()
        prefix = "danger-" if destroys else ""
        return st.button(label, key=prefix + key("confirm"), type="primary", disabled=disabled)


def finish(message: str, *, as_asked: bool = True) -> NoReturn:
    _forget()
    queue_toast(message, as_asked=as_asked)
    st.rerun()


def _forget() -> None:
    page_state().pop("dialog", None)
