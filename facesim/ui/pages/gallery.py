"""The enrolled people."""

import math

import streamlit as st

from facesim.errors import NotFoundError
from facesim.gallery.person import Person
from facesim.ui import backend, widgets
from facesim.ui.pages import audit, backup, person, roster
from facesim.ui.text import explained, heading, plain, saved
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
    tabs = st.tabs(["People", "Roster", "Audit", "Backup"], key="gallery.tab", on_change="rerun")
    for tab, content in zip(tabs, (_people, roster.show, audit.show, backup.show), strict=True):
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
        groups = gallery.groups()
        group = (
            st.selectbox("Group", groups, None, placeholder="All groups", label_visibility="collapsed", width=200)
            if groups
            else None
        )
        expired = st.toggle("Only expired", key="gallery.expired")
        total = gallery.count(search, expired=expired, group=group)
        st.caption(counted(total, "person", "people"), width="content")
        if expired and total and st.button("Delete these", icon=":material/delete:"):
            _delete_all(gallery.people(search, expired=True, group=group))
    cards, pages = st.container(horizontal=True), math.ceil(total / _PEOPLE_ON_A_PAGE)
    page = (
        st.pagination(pages, key=f"gallery.page.{search}.{expired}.{group}.{pages}", persist_state="session")
        if pages > 1
        else 1
    )
    with cards:
        for one in gallery.people(
            search, offset=(page - 1) * _PEOPLE_ON_A_PAGE, limit=_PEOPLE_ON_A_PAGE, expired=expired, group=group
        ):
            _card(one)


def _card(one: Person) -> None:
    with st.container(border=True, width=widgets.CARD_WIDTH, height="stretch", gap="xsmall"):
        widgets.crop(backend.gallery().photos(one.id, 1)[0].crop)
        st.text(one.name)
        if one.external_id:
            st.caption(plain(one.external_id))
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
            removed = backend.gallery().remove_expired(people)
            stayed = "" if len(removed) == len(people) else ". The others were renewed or removed meanwhile"
            saved(f"Deleted {counted(len(removed), 'person', 'people')}{stayed}")
