"""The enrolled people."""

import math

import streamlit as st

from facesim.errors import NotFoundError
from facesim.gallery.person import Person
from facesim.ui import backend, widgets
from facesim.ui.pages import audit, backup, person
from facesim.ui.text import explained, heading, saved
from facesim.words import counted

_PEOPLE_ON_A_PAGE = 21


def show() -> None:
    chosen = st.query_params.get("person", "")
    if chosen.isdecimal() and len(chosen) < 19:
        try:
            person.show(backend.gallery().person(int(chosen)))
            return
        except NotFoundError:
            st.query_params.clear()
    heading("Gallery", "The people who are enrolled.")
    widgets.warn_if_erasure_waits()
    tabs = st.tabs(["People", "Audit", "Backup"], key="gallery.tab", on_change="rerun")
    for tab, content in zip(tabs, (_people, audit.show, backup.show), strict=True):
        if tab.open:
            with tab:
                content()


def _people() -> None:
    gallery = backend.gallery()
    if not gallery.people(limit=1):
        widgets.invite_first_enrollment("People who are will show here.")
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        search = st.text_input(
            "Search",
            key="gallery.search",
            placeholder="Name or external id",
            icon=":material/search:",
            label_visibility="collapsed",
            width=340,
            persist_state="session",
        )
        expired = st.toggle("Only expired", key="gallery.expired")
        total = gallery.count(search, expired=expired)
        st.caption(counted(total, "person", "people"), width="content")
        if expired and total and st.button("Delete these", icon=":material/delete:"):
            _delete_all(gallery.people(search, expired=True))
    cards, pages = st.container(horizontal=True), math.ceil(total / _PEOPLE_ON_A_PAGE)
    page = (
        st.pagination(pages, key=f"gallery.page.{search}.{expired}.{pages}", persist_state="session")
        if pages > 1
        else 1
    )
    with cards:
        for one in gallery.people(
            search, offset=(page - 1) * _PEOPLE_ON_A_PAGE, limit=_PEOPLE_ON_A_PAGE, expired=expired
        ):
            _card(one)


def _card(one: Person) -> None:
    with st.container(border=True, width=widgets.CARD_WIDTH, height="stretch", gap="xsmall"):
        widgets.crop(backend.gallery().photos(one.id, 1)[0].crop)
        st.text(one.name)
        if one.expired:
            widgets.badge("expired")
        st.space("stretch")
        st.button(
            "Open",
            key=f"gallery.open.{one.id}",
            on_click=st.query_params.update,
            args=({"person": str(one.id)},),
            width="stretch",
        )


@st.dialog("Delete expired people")
def _delete_all(people: list[Person]) -> None:
    whom = counted(len(people), "person", "people")
    st.markdown(f"This erases {whom} for good, with their photos and their visits.")
    if st.button("Delete for good", type="primary"):
        with explained():
            backend.gallery().remove(*(one.id for one in people))
            saved(f"Deleted {whom}")
