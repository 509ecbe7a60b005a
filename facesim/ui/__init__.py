"""The web app's pages."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urljoin

import streamlit as st

from facesim.ui import backend, dialogs, navigation, state, workspace
from facesim.ui.pages import (
    attendance,
    batch,
    calibrate,
    cameras,
    enroll,
    gallery,
    identify,
    log,
    person,
    setup,
    verify,
)
from facesim.ui.text import explained, show_toast

_LOGO, _STYLE = (Path(__file__).with_name(name) for name in ("logo.svg", "style.css"))


@dataclass(frozen=True)
class _Page:
    path: str
    title: str
    icon: str
    show: Callable[[], None]
    follows: Callable[[], object] = backend.people_and_settings
    """The page is drawn again when this changes, whoever changed it."""
    is_in_the_menu: bool = True


_PAGES = (
    _Page("identify", "Identify", "familiar_face_and_zone", identify.show, identify.stamp),
    _Page("enroll", "Enroll", "person_add", enroll.show),
    _Page("verify", "Verify", "compare", verify.show),
    _Page("batch", "Batch", "table_rows", batch.show, batch.stamp),
    _Page("gallery", "Gallery", "group", gallery.show, gallery.stamp),
    _Page("person", "Person", "person", person.show, is_in_the_menu=False),
    _Page("cameras", "Cameras", "videocam", cameras.show, cameras.stamp),
    _Page("attendance", "Attendance", "event_available", attendance.show, backend.everything),
    _Page("log", "Log", "history", log.show, backend.everything),
    _Page("calibrate", "Calibrate", "tune", calibrate.show),
)
_LINKS = (("/kiosk", "Kiosk", "tablet"), ("/api/v1/docs", "API", "api"))


def main() -> None:
    st.set_page_config(page_title="facesim", page_icon=str(_LOGO), layout="wide")
    st.logo(str(_LOGO), size="large")
    st.html(_STYLE)
    workspace.current()
    pages = [
        st.Page(
            page.show,
            title=page.title,
            icon=f":material/{page.icon}:",
            url_path=page.path,
            default=page is _PAGES[0],
            visibility="visible" if page.is_in_the_menu else "hidden",
        )
        for page in _PAGES
    ]
    links = [
        st.Page(urljoin(st.context.url, path), title=title, icon=f":material/{icon}:", url_path=f"to-{icon}")
        for path, title, icon in _LINKS
        if st.context.url
    ]
    with st.container(horizontal_alignment="center"), st.container(width=1200), explained():
        needs_set_up = bool(setup.lacking_models())
        chosen = st.navigation([*pages, *links], position="hidden" if needs_set_up else "top")
        page = next(page for page in _PAGES if page.title == chosen.title)
        navigation.arrive(page.path)
        if needs_set_up:
            setup.show()
        else:
            state.follow(page.follows)
            chosen.run()
    dialogs.draw()
    show_toast()
