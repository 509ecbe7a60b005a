"""One person of the gallery: their fields, their photos, and what can be done with them."""

from typing import Any

import streamlit as st

from facesim.gallery.person import DETAILS, Person, shown
from facesim.gallery.records import Sample
from facesim.ui import backend, widgets
from facesim.ui.navigation import go_to
from facesim.ui.pages.backup import offer_archive
from facesim.ui.text import explained, plain, saved
from facesim.words import counted


def show(person: Person) -> None:
    st.button("All people", icon=":material/arrow_back:", type="tertiary", on_click=st.query_params.clear)
    st.title(plain(person.name), anchor=False)
    if person.expired:
        widgets.badge("expired")
        st.caption("No longer matched. Edit the last day to renew them.")
    widgets.warn_if_erasure_waits()
    with st.container(horizontal=True, gap="large"):
        for field, detail in DETAILS.items():
            with st.container(width="content", gap=None):
                st.caption(detail.title)
                st.text(shown(getattr(person, field)) or "none")
    with st.container(horizontal=True):
        if st.button("Add photos", type="primary", icon=":material/add_a_photo:"):
            go_to("enroll", person=str(person.id))
        for label, icon, dialog in (("Edit", "edit", _edit), ("Merge", "merge", _merge), ("Delete", "delete", _delete)):
            if st.button(label, icon=f":material/{icon}:"):
                dialog(person)
        offer_archive("Export", person)
    photos = backend.gallery().photos(person.id)
    st.subheader(counted(len(photos), "photo"), anchor=False)
    for advice in backend.gallery().advice(person.id):
        st.info(advice, icon=":material/lightbulb:")
    with st.container(horizontal=True):
        for photo in photos:
            with st.container(border=True, width=widgets.CARD_WIDTH, gap="xsmall"):
                widgets.crop(photo.crop)
                st.text(photo.source or ("camera" if photo.crop else "imported"), wrap=False)
                quality = "" if photo.quality is None else f"  \nQuality {photo.quality:.2f}"
                st.caption(f"{photo.added.astimezone():%Y-%m-%d}{quality}")
                if len(photos) > 1 and st.button("Remove", key=f"person.remove.{photo.id}", width="stretch"):
                    _remove_photo(photo)


@st.dialog("Edit")
def _edit(person: Person) -> None:
    with st.form("person.edit", border=False):
        typed: dict[str, Any] = {"name": st.text_input("Name", person.name)}
        typed |= {field: widgets.detail_input(field, getattr(person, field)) for field in DETAILS}
        if person.expiry and st.checkbox("No last day"):
            typed["expiry"] = None
        namesake = st.checkbox("Somebody else has this name too", help="Their external ids tell them apart.")
        if st.form_submit_button("Save", type="primary"):
            # Only what was changed here, so that a change from another tab survives.
            changes = {field: value for field, value in typed.items() if value != getattr(person, field)}
            with explained():
                saved(f"Saved {backend.gallery().edit(person.id, namesake=namesake, **changes).name}")


@st.dialog("Merge")
def _merge(person: Person) -> None:
    st.text(f"The photos and visits of {person.name} go to the person you choose, whose name stays.")
    with explained():
        target = widgets.choose_person("Merge into", "person.merge", other_than=person.id)
        for line in backend.gallery().preview_merge(person.id, target.id).summary() if target else ():
            st.text(line)
        if st.button("Merge for good", type="primary", disabled=target is None) and target:
            backend.gallery().merge(person.id, target.id)
            st.query_params["person"] = str(target.id)
            saved(f"Merged into {target.name}")


@st.dialog("Delete")
def _delete(person: Person) -> None:
    st.text(f"This erases {person.name} for good, with {counted(person.photos, 'photo')} and their visits.")
    if st.button("Delete for good", type="primary"):
        with explained():
            backend.gallery().remove(person.id)
            st.query_params.clear()
            saved(f"Deleted {person.name}")


@st.dialog("Remove this photo")
def _remove_photo(photo: Sample) -> None:
    widgets.crop(photo.crop)
    if st.button("Remove for good", type="primary"):
        with explained():
            backend.gallery().remove_photos(photo.person_id, photo.id)
            saved("Removed the photo")
