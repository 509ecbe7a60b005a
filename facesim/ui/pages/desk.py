"""The front desk: who has just come, who was turned away, and checking people in by hand."""

import base64
from datetime import UTC, datetime, time, timedelta

import streamlit as st

from facesim.errors import FacesimError
from facesim.images.photos import encode
from facesim.library.desk import Arrival, Sighting
from facesim.person import Person
from facesim.ui import backend, widgets
from facesim.ui.navigation import address_of, go_to
from facesim.ui.pages import learning, people_actions, visit_actions
from facesim.ui.state import fresh_key, remembered, renew
from facesim.ui.text import errors_as_toast, heading, plain, queue_toast

_FOUND_SHOWN = 6
_ARRIVALS_SHOWN = 8
_SIGHTINGS_SHOWN = 12
_SIGHTING_WIDTH = 550
# A member is often unknown while they come closer, so the desk is asked only after a delay. The kiosk waits as long.
_ASKED_AFTER = timedelta(seconds=2)
_REFUSALS = {
    "expired": "Expired",
    "not_allowed": "Not allowed here",
    "not_live": "Not a live face",
    "uncertain": "Uncertain",
    "unknown": "Not recognised",
}


def stamp() -> object:
    return backend.recognizer().desk.revision, [sighting.id for sighting in _due_sightings()], datetime.now(UTC).minute


def show() -> None:
    heading("Desk", "See who is at the door, and check in members whom the camera misses.")
    if not backend.gallery().people(limit=1):
        widgets.invite_first_enrollment()
        return
    visit_actions.say_if_the_log_is_off("nobody can be checked in or confirmed")
    # Containers that are always there keep the search box from being replaced while somebody types.
    with st.container():
        _search()
    with st.container(horizontal=True):
        _show_sightings()
    arrivals = backend.recognizer().desk.arrivals()
    left, right = st.columns(2, gap="medium")
    with left:
        turned_away = [arrival for arrival in arrivals if arrival.outcome != "named"]
        _show_arrivals("Turned away", turned_away, "Nobody was turned away in the last five minutes.")
    with right:
        _who_came_and_left([arrival for arrival in arrivals if arrival.outcome == "named"])
    learning.offer()


def _search() -> None:
    gallery = backend.gallery()
    search = st.text_input(
        "Find a member",
        key=fresh_key("desk.search"),
        type="search",
        live=True,
        placeholder="Find a member by name or external id",
        label_visibility="collapsed",
    )
    if not search.strip():
        return
    found = gallery.people(search, limit=_FOUND_SHOWN + 1)
    crops = gallery.crops(person.id for person in found)
    for person in found[:_FOUND_SHOWN]:
        with st.container(border=True, horizontal=True, vertical_alignment="center", key=f"found-{person.id}"):
            _show_face(crops.get(person.id), 64)
            standing = _standing_of(person)
            st.text(f"{person.label}\n{standing}" if standing else person.label, width="stretch")
            if person.expired:
                people_actions.renew_button([person], f"desk.renew.{person.id}")
            else:
                st.button("Check in", f"desk.in.{person.id}", type="primary", on_click=_check_in, args=(person.id,))
            visit_actions.check_in_button(person, "Other time or excuse", f"desk.other.{person.id}")
            if st.button("Details", f"desk.page.{person.id}", type="tertiary"):
                go_to(address_of("person", id=person.id))
    if not found:
        st.caption("No member matches your search.")
    elif len(found) > _FOUND_SHOWN:
        st.caption("More members match. Keep typing to narrow the list.")


def _standing_of(person: Person) -> str | None:
    """Return what the desk should know before it checks this person in, if anything."""
    if person.expired:
        return f"Expired on {person.expiry}"
    zone = widgets.browsers_zone()
    now = datetime.now(zone)
    midnight = datetime.combine(now, time(), zone)
    today = backend.gallery().visits_of(person.id, midnight, now, zone=zone)
    seen = [visit.time for visit in today if not visit.excused]
    return f"Checked in today at {seen[-1].astimezone(zone):%H:%M}" if seen else None


def _check_in(person_id: int) -> None:
    with errors_as_toast():
        visit = backend.gallery().check_in(person_id)
        queue_toast(f"{visit.summary(widgets.browsers_zone())}.")
        renew("desk.search")


def _due_sightings() -> list[Sighting]:
    """Return the sightings that are old enough to ask the desk about."""
    cutoff = datetime.now(UTC) - _ASKED_AFTER
    return [sighting for sighting in backend.recognizer().desk.sightings() if sighting.time <= cutoff]


def _show_sightings() -> None:
    due = _due_sightings()
    sightings = due[-_SIGHTINGS_SHOWN:]
    crops = backend.gallery().crops(person.id for sighting in sightings for person in sighting.candidates)
    for sighting in sightings:
        with st.container(border=True, width=_SIGHTING_WIDTH, key=f"sighting-{sighting.id}"):
            if sighting.visit:
                _offer_to_keep(sighting)
            else:
                _ask_to_confirm(sighting, crops)
    if len(due) > len(sightings):
        st.caption(f"{len(due)} faces are waiting. Answer these {len(sightings)} to see the earlier ones.")


def _ask_to_confirm(sighting: Sighting, crops: dict[int, bytes]) -> None:
    names = " or ".join(plain(person.name) for person in sighting.candidates)
    st.subheader(f"Is this {names}?", anchor=False)
    with st.container(horizontal=True):
        with st.container(width=widgets.CARD_WIDTH, gap="xsmall"):
            _show_face(encode(sighting.crop, ".png"), widgets.CARD_WIDTH)
            st.text(_camera_and_time(sighting.camera, sighting.time))
            label = "No" if len(sighting.candidates) == 1 else "None of them"
            st.button(label, f"desk.no.{sighting.id}", on_click=_dismiss, args=(sighting.id,), width="stretch")
        for person in sighting.candidates:
            with st.container(width=widgets.CARD_WIDTH, gap="xsmall"):
                _show_face(crops.get(person.id), widgets.CARD_WIDTH)
                st.text(person.label)
                key = f"desk.yes.{sighting.id}.{person.id}"
                if person.expired:
                    st.caption(f"Expired on {person.expiry}")
                    people_actions.renew_button([person], f"{key}.renew")
                else:
                    ids = sighting.id, person.id
                    st.button("Yes, check in", key, type="primary", on_click=_confirm, args=ids, width="stretch")


def _offer_to_keep(sighting: Sighting) -> None:
    [person] = sighting.candidates
    refusal, warnings = remembered(
        f"check.{sighting.id}", backend.people_and_settings(), lambda: _check_photo(sighting)
    )
    st.subheader(f"{plain(person.name)} is checked in", anchor=False)
    # The buttons stand apart from the one that confirmed, so that a double click cannot keep the photo too.
    with st.container(horizontal=True, gap="medium"):
        _show_face(encode(sighting.crop, ".png"), widgets.CARD_WIDTH)
        with st.container(gap="xsmall"):
            if refusal:
                st.text(f"This photo cannot be kept. {refusal}")
            else:
                st.markdown("Keeping this photo helps the camera recognise them. Ask them first.")
            for warning in warnings:
                st.warning(plain(warning), icon=":material/warning:")
            with st.container(horizontal=True):
                if not refusal:
                    label = "Keep it anyway" if warnings else "Keep the photo"
                    key = f"desk.keep.{sighting.id}.{warnings}"
                    st.button(label, key, type="primary", on_click=_keep, args=(sighting.id,))
                label = "Close" if refusal else "Do not keep it"
                st.button(label, f"desk.close.{sighting.id}", on_click=_dismiss, args=(sighting.id,))


def _check_photo(sighting: Sighting) -> tuple[str | None, list[str]]:
    """Return why the sighting's photo cannot be kept, if so, and any warnings about keeping it."""
    try:
        return None, backend.recognizer().desk.keep_photo(sighting.id, preview=True).warnings
    except FacesimError as error:
        return error.without_flags, []


def _confirm(sighting_id: str, person_id: int) -> None:
    with errors_as_toast():
        visit = backend.recognizer().desk.confirm(sighting_id, person_id)
        queue_toast(f"{visit.summary(widgets.browsers_zone())}.")


def _keep(sighting_id: str) -> None:
    with errors_as_toast():
        enrollment = backend.recognizer().desk.keep_photo(sighting_id)
        queue_toast(f"Kept the photo of {enrollment.name}.")


def _dismiss(sighting_id: str) -> None:
    backend.recognizer().desk.dismiss(sighting_id)


def _who_came_and_left(arrivals: list[Arrival]) -> None:
    """List who came and who left. Somebody who has passed an exit counts as having left until they come in again."""
    latest = {arrival.person: arrival for arrival in reversed(arrivals)}
    left = [arrival for arrival in arrivals if arrival.is_at_an_exit and latest[arrival.person] is arrival]
    came = [arrival for arrival in arrivals if not (arrival.is_at_an_exit or latest[arrival.person].is_at_an_exit)]
    see_the_log = "The Log page lists every visit." if backend.gallery().settings.log else ""
    _show_arrivals("Just arrived", came, "Nobody has arrived recently.", see_the_log)
    if left:
        _show_arrivals("Just left", left, "", see_the_log)


def _show_arrivals(title: str, arrivals: list[Arrival], if_none: str, if_more: str = "") -> None:
    st.subheader(title, anchor=False)
    if not arrivals:
        st.caption(if_none)
    elif len(arrivals) > _ARRIVALS_SHOWN:
        st.caption(f"Only the latest {_ARRIVALS_SHOWN} are shown. {if_more}")
    arrivals = arrivals[:_ARRIVALS_SHOWN]
    crops = backend.gallery().crops(arrival.person.id for arrival in arrivals if arrival.person)
    for arrival in arrivals:
        with st.container(border=True, horizontal=True, vertical_alignment="center", wrap=False):
            _show_face(crops.get(arrival.person.id) if arrival.person else None, 48)
            with st.container(gap=None, width="stretch"):
                label = arrival.person.label if arrival.person else _REFUSALS[arrival.outcome]
                st.markdown(f"**{plain(label)}**")
                st.text(" ".join([_describe(arrival), *arrival.warnings]))
            if arrival.outcome == "expired" and arrival.person and arrival.person.expired:
                people_actions.renew_button([arrival.person], f"desk.renew.{arrival.camera}.{arrival.person.id}")
            elif arrival.visit:
                visit_actions.correct_button(arrival.visit)


def _describe(arrival: Arrival) -> str:
    camera_and_time = _camera_and_time(arrival.camera, arrival.time)
    remark = _remark_on(arrival)
    return f"{camera_and_time}. {remark}." if remark else f"{camera_and_time}."


def _remark_on(arrival: Arrival) -> str | None:
    person = arrival.person
    if person and arrival.outcome == "expired":
        return (
            f"Expired on {person.expiry}" if person.expired else "Was expired at the time, and has been renewed since"
        )
    if arrival.visit:
        return arrival.visit.mark
    if person:
        return _REFUSALS.get(arrival.outcome)
    return None


def _camera_and_time(camera: str | None, time: datetime) -> str:
    return f"{widgets.when(time)} at {camera}" if camera else widgets.when(time)


def _show_face(picture: bytes | None, side: int) -> None:
    """Show a face inline in the page, so that no URL can serve a sighting after it has expired."""
    content = ""
    if picture:
        encoded = base64.b64encode(picture).decode()
        content = f'<img src="data:image/png;base64,{encoded}" alt="A face">'
    st.html(f'<div class="desk-face" style="width: {side}px">{content}</div>', width=side)
