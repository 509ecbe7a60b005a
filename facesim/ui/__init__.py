"""The web app's pages."""

from pathlib import Path

import streamlit as st

from facesim.ui import navigation
from facesim.ui.pages import batch, calibrate, enroll, gallery, identify, log, setup, verify
from facesim.ui.text import explained, show_toast

_LOGO = str(Path(__file__).with_name("logo.svg"))
_PAGES = (
    ("identify", "Identify", "familiar_face_and_zone", identify.show),
    ("enroll", "Enroll", "person_add", enroll.show),
    ("verify", "Verify", "compare", verify.show),
    ("batch", "Batch", "table_rows", batch.show),
    ("gallery", "Gallery", "group", gallery.show),
    ("calibrate", "Calibrate", "tune", calibrate.show),
    ("log", "Log", "history", log.show),
)


def main() -> None:
    st.set_page_config(page_title="facesim", page_icon=_LOGO, layout="wide")
    st.logo(_LOGO, size="large")
    pages = {
        path: st.Page(show, title=title, icon=f":material/{icon}:", url_path=path, default=path == "identify")
        for path, title, icon, show in _PAGES
    }
    navigation.remember(pages)
    page = st.navigation(list(pages.values()), position="top")
    with st.container(horizontal_alignment="center"), st.container(width=1200), explained():
        if setup.models_are_ready():
            page.run()
    show_toast()
