"""The web app's pages."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

import streamlit as st

from facesim.roles import Role
from facesim.ui import backend, dialogs, navigation, state, workspace
from facesim.ui.pages import (
    account,
    attendance,
    batch,
    calibrate,
    cameras,
    desk,
    enroll,
    gallery,
    history,
    identify,
    keys,
    log,
    models,
    person,
    setup,
    verify,
)
from facesim.ui.text import errors_on_page, show_toast

_LOGO = Path(__file__).with_name("logo.svg")
_STYLE = Path(__file__).with_name("style.css")


@dataclass(frozen=True)
class _Page:
    path: str
    title: str
    icon: str
    show: Callable[[], None]
    follows: Callable[[], object] = backend.people_and_settings
    """The page is drawn again when this changes, whoever changed it."""
    role: Role = "owner"
    """The weakest role that may see the page."""
    section: str = ""
    is_in_the_menu: Callable[[], bool] = lambda: True


_FRONT_DESK = "Front desk"
_SETTINGS = "Settings"
_PAGES = (
    _Page("identify", "Identify", "familiar_face_and_zone", identify.show, identify.stamp, "desk"),
    _Page("enroll", "Enroll", "person_add", enroll.show, role="desk"),
    # Adding photos has its own address. Otherwise a click on Enroll, the open page, would keep the person in the query.
    _Page("add-photos", "Add photos", "add_a_photo", enroll.show, role="desk", is_in_the_menu=lambda: False),
    _Page("gallery", "Gallery", "group", gallery.show, gallery.stamp, "desk"),
    _Page("person", "Person", "person", person.show, backend.everything, "desk", is_in_the_menu=lambda: False),
    _Page("batch", "Batch", "table_rows", batch.show, batch.stamp, "desk"),
    _Page("verify", "Verify", "compare", verify.show, role="desk"),
    _Page("desk", "Desk", "concierge", desk.show, desk.stamp, "desk", _FRONT_DESK),
    _Page(
        "attendance",
        "Attendance",
        "event_available",
        attendance.show,
        attendance.stamp,
        "desk",
        _FRONT_DESK,
        backend.sees_all_cameras,
    ),
    _Page("log", "Log", "history", log.show, backend.everything, "desk", _FRONT_DESK),
    _Page("cameras", "Cameras", "videocam", cameras.show, cameras.stamp, section=_FRONT_DESK),
    _Page("calibrate", "Calibrate", "tune", calibrate.show, section=_SETTINGS),
    _Page("models", "Models", "neurology", models.show, models.stamp, section=_SETTINGS),
    _Page("keys", "Keys", "key", keys.show, keys.stamp, section=_SETTINGS),
    _Page("history", "History", "manage_history", history.show, backend.everything, section=_SETTINGS),
    _Page("account", "Sign out", "logout", account.show, backend.caller, "desk", _SETTINGS, account.is_signed_in),
)
PAGE_PATHS = {"/", *(f"/{page.path}" for page in _PAGES)}
_LINKS = ((_FRONT_DESK, "/kiosk", "Kiosk", "tablet"), (_SETTINGS, "/api/v1/docs", "API", "api"))


def main() -> None:
    st.set_page_config(page_title="facesim", page_icon=str(_LOGO), layout="wide")
    st.logo(str(_LOGO), size="large")
    st.html(_STYLE)
    workspace.current()
    navigation.close_the_menu_after_a_choice()
    account.leave_when_signed_out()
    with st.container(horizontal_alignment="center"), st.container(width=1200), errors_on_page():
        needs_set_up = bool(setup.lacking_models())
        chosen = st.navigation(_menu(), position="hidden" if needs_set_up else "top")
        page = next(page for page in _PAGES if page.title == chosen.title)
        navigation.arrive(page.path)
        if needs_set_up:
            setup.show()
        else:
            state.follow(page.follows)
            chosen.run()
    dialogs.draw()
    show_toast()


def _menu() -> dict[str, list[Any]]:
    sections: dict[str, list[Any]] = {"": [], _FRONT_DESK: [], _SETTINGS: []}
    for page in _PAGES:
        is_allowed = backend.caller().has(page.role)
        entry = st.Page(
            page.show if is_allowed else account.show_refusal,
            title=page.title,
            icon=f":material/{page.icon}:",
            url_path=page.path,
            default=page.path == navigation.home(),
            visibility="visible" if is_allowed and page.is_in_the_menu() else "hidden",
        )
        if page.path == navigation.home():
            sections[""].insert(0, entry)
        else:
            sections[page.section].append(entry)
    if current_url := st.context.url:
        for section, path, title, icon in _LINKS:
            link = st.Page(urljoin(current_url, path), title=title, icon=f":material/{icon}:", url_path=f"to-{icon}")
            sections[section].append(link)
    return sections
