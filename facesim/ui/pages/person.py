"""One person of the gallery: their fields, their photos, and what can be done with them."""

from dataclasses import replace
from datetime import datetime, time
from functools import partial
from textwrap import shorten
from typing import Any

import streamlit as st

from facesim.frontdesk.attendance.days import day_of
from facesim.frontdesk.attendance_tables import TOTALS
from facesim.gallery.sample import Sample
from facesim.person import DETAILS, TITLES, Person, shown
from facesim.ui import backend, dialogs, fields, widgets
from facesim.ui.navigation import address_of, address_of_the_list, go_to, page_state
from facesim.ui.pages import attendance, attendance_tables, learning, people_actions, photo_actions, visit_actions
from facesim.ui.text import errors_on_page, heading, plain
from facesim.words import counted

_PHOTOS_ON_A_PAGE = 35
_MONTHS = ("This month", "Last month")


def show() -> None:
    if st.button("All people", icon=":material/arrow_back:", type="tertiary"):
        go_to(address_of_the_list())
    typed = st.query_params.get("id", "")
    is_an_id = typed.isdecimal() and len(typed) < 19
    found = backend.gallery().people_among([int(typed)] if is_an_id else [])
    if found:
        _show(found[0])
    elif page_state().get("deleted here"):
        go_to(address_of_the_list(), in_place=True)
    else:
        heading("Not in the gallery", "This person was deleted or merged into another, or the link is incomplete.")


def _show(person: Person) -> None:
    caption = counted(person.photos, "photo")
    if person.external_id:
        caption = f"ID {plain(person.external_id)} · {caption}"
    heading(plain(person.name), caption)
    if person.expired:
        st.warning(
            f"Expired: their last day was {person.expiry}. Renew them to let them in again.",
            icon=":material/event_busy:",
        )
    if person.declined and person.photos:
        remedy = (
            "Click “Withdraw consent” to erase their face." if backend.is_owner() else "The owner can erase their face."
        )
        st.warning(f"They do not agree to be enrolled, but their photos are still stored. {remedy}")
    widgets.warn_if_erasure_waits()
    with st.container(horizontal=True):
        if st.button("Add photos", type="primary", icon=":material/add_a_photo:"):
            go_to(address_of("add-photos", person=person.id))
        visit_actions.check_in_button(person, "Check in", "person.check in")
        if st.button("Edit", icon=":material/edit:"):
            dialogs.show("Edit", partial(_edit, person, {}))
        if person.expiry:
            people_actions.renew_button([person])
        if backend.is_owner():
            if st.button("Merge", icon=":material/merge:"):
                dialogs.show("Merge", partial(_choose_merge, person))
            people_actions.export_button([person])
            if not person.withdrawn:
                people_actions.withdraw_button(person)
            people_actions.delete_button([person])
    gallery = backend.gallery()
    record = gallery.track_record(person.id)
    photos = gallery.photos(person.id)
    facts = {detail.title: shown(getattr(person, field)) or "None" for field, detail in DETAILS.items()}
    if record.last_recognised:
        facts["Last recognised"] = widgets.when(record.last_recognised)
    elif gallery.settings.log:
        facts["Last recognised"] = f"Not in the last {counted(gallery.settings.log_days, 'day')}"
    else:
        facts["Last recognised"] = "The log is off"
    with st.container(horizontal=True, gap="medium", border=True):
        for title, value in facts.items():
            with st.container(width="content", gap=None):
                st.caption(title)
                st.text(value)
    for advice in gallery.advice(person.id):
        st.info(advice, icon=":material/lightbulb:")
    learning.offer(is_due=record.is_often_by_hand and bool(photos))
    cards = st.container(horizontal=True)
    page = widgets.page_of(len(photos), _PHOTOS_ON_A_PAGE, f"person.{person.id}.page", st.container())
    for photo in photos[page]:
        with cards.container(border=True, width=widgets.CARD_WIDTH, gap="xsmall"):
            _photo_card(person, photo)
    learned = sum(photo.origin == "learned" for photo in photos)
    if backend.is_owner() and learned:
        learning.remove_button(person, learned)
    if (gallery.settings.log or record.latest_visits) and backend.sees_all_cameras():
        _attendance(person)


def _attendance(person: Person) -> None:
    st.subheader("Attendance", anchor=False)
    zone = widgets.browsers_zone()
    period = widgets.switch(widgets.toolbar(), "Days", _MONTHS, "person.month")
    # A day starts at the hour chosen on the Attendance page, so that night shifts are whole here too.
    day_starts = time(st.session_state.get("attendance.starts", 0))
    today = day_of(datetime.now(zone), zone, day_starts)
    since, until = attendance.days_of(period, today)
    result = backend.gallery().attendance(since, until, zone=zone, person=person.id, day_starts=day_starts)
    for total in result.totals:
        values = {title: getattr(total, name) for name, title in TOTALS.items()}
        st.markdown(", ".join(f"{title}: {value:g}" for title, value in values.items() if value))
    attendance_tables.rows(replace(result, rows=result.rows[::-1]), with_names=False)


def _photo_card(person: Person, photo: Sample) -> None:
    widgets.crop(photo.crop)
    if photo.origin == "enrolled":
        st.text(photo.source or ("Camera" if photo.crop else "Imported"), wrap=False)
    else:
        st.badge(photo.origin.capitalize(), color="violet" if photo.origin == "learned" else "blue")
    quality = "" if photo.quality is None else f"  \nQuality {photo.quality * 100:.0f} of 100"
    st.caption(f"{photo.added.astimezone():%Y-%m-%d}{quality}")
    if backend.is_owner():
        photo_actions.remove_button(person, photo, "person")


def _edit(opened: Person, overruled: dict[str, Any]) -> None:
    """Draw the dialog that edits a person.

    `opened` is the person as the dialog first showed them. `overruled` holds other users' changes that the dialog has
    already warned about, and that a second click on Save overwrites.
    """
    typed: dict[str, Any] = {"name": st.text_input("Name", opened.name, key=dialogs.key("name"))}
    typed |= {field: fields.detail_input(field, getattr(opened, field), dialogs.key(field)) for field in DETAILS}
    namesake = fields.namesake_box(dialogs.key("namesake"))
    notices = st.container()
    if not dialogs.confirmed("Save"):
        return
    with notices, errors_on_page():
        fields.check_finished(typed)
        _save(opened, typed, namesake, overruled)


def _save(opened: Person, typed: dict[str, Any], namesake: bool, overruled: dict[str, Any]) -> None:
    # Only what was changed here is saved, so that a change from another tab survives.
    changes = {field: value for field, value in typed.items() if value != getattr(opened, field)}
    before = backend.gallery().person(opened.id)
    clashes = {}
    for field, value in changes.items():
        current = getattr(before, field)
        last_seen = overruled.get(field, getattr(opened, field))
        if current not in (value, last_seen):
            clashes[field] = current
    if clashes:
        overruled |= clashes
        st.warning(
            plain(f"Somebody else has just changed this. {_described(clashes)} Save again to overwrite their change.")
        )
        return
    after = backend.gallery().edit(opened.id, namesake=namesake, **changes)
    stored = {field: getattr(after, field) for field in changes if getattr(after, field) != getattr(before, field)}
    if not stored:
        dialogs.finish("Nothing was changed.", as_asked=False)
    message = f"Saved. {_described(stored)}"
    cleared_consent_date = "consent" in stored and after.consent is None
    if cleared_consent_date and after.photos > 0:
        message += " Their photos are still stored. To erase them, the owner can click “Withdraw consent”."
    dialogs.finish(message)


def _described(values: dict[str, Any]) -> str:
    return " ".join(f"{TITLES[field]}: {shorten(shown(value), 80) or 'none'}." for field, value in values.items())


def _choose_merge(person: Person) -> None:
    st.text(f"If {person.name} is enrolled twice, choose their other entry. The entry that you choose is kept.")
    target = widgets.choose_person("Merge into", dialogs.key("target"), other_than=person.id)
    if target:
        photo_actions.confirm_merge(person, target, then_open=True)
    else:
        dialogs.confirmed("Merge for good", destroys=True, disabled=True)
