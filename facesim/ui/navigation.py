"""Going from page to page."""

from typing import Any, NoReturn
from urllib.parse import urlencode
from uuid import uuid4

import streamlit as st

from facesim.roles import Caller
from facesim.ui import backend
from facesim.ui.components import component


def arrive(path: str) -> None:
    """Note which page is open, and begin a new visit if it is another than before."""
    if st.session_state.get("app.path") != path:
        st.session_state["app.path"] = path
        st.session_state["app.visit"] = {}


def close_the_menu_after_a_choice() -> None:
    with st.container(key="unseen-menu"):
        draw = component("facesim.ui", "menu", "menu.js")
        draw(key="menu")


def page_state() -> dict[str, Any]:
    """Return the store for values that are forgotten as soon as the tab goes to another page."""
    values: dict[str, Any] = st.session_state.setdefault("app.visit", {})
    return values


def home(caller: Caller | None = None) -> str:
    """Return the page that this key lands on. Its address is the base address."""
    caller = caller or backend.caller()
    return "identify" if caller.has("owner") else "desk"


def address_of(path: str, **query: object) -> str:
    path = "" if path == home() else path
    return f"/{path}?{urlencode(query)}" if query else f"/{path}"


def go_to(address: str, *, in_place: bool = False) -> NoReturn:
    """Send the browser to an address. With `in_place`, the page that is left is taken out of its history.

    `st.switch_page` adds several entries to that history, which breaks the Back button.
    """
    leave = component("facesim.ui", "leave", "leave.js")
    leave(key=f"leave.{uuid4().hex}", data={"address": address, "inPlace": in_place})
    st.stop()


def remember_the_list() -> None:
    st.session_state["app.list"] = address_of("gallery", **st.query_params.to_dict())


def address_of_the_list() -> str:
    """Return the address of the gallery's page, with the filters, the page number and the tab that it last had."""
    address: str = st.session_state.get("app.list", "/gallery")
    return address
