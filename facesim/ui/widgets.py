"""What several pages show in the same way."""

import math
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, tzinfo
from typing import Any, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import streamlit as st

from facesim.arrays import Pixels
from facesim.person import Candidate, Person
from facesim.ui import backend, downloads
from facesim.ui.faces import people_list
from facesim.ui.navigation import go_to, page_state
from facesim.ui.text import Container

CARD_WIDTH = 146
_CROP_WIDTH = 112
_PEOPLE_OFFERED = 8
_BADGES: dict[str, tuple[str, Literal["green", "gray", "red", "orange"], str]] = {
    "match": ("Match", "green", "check"),
    "no match": ("No match", "gray", "close"),
    "not scored": ("Not scored", "orange", "question_mark"),
    "unknown": ("Unknown", "gray", "question_mark"),
    "uncertain": ("Uncertain", "orange", "help"),
    "not live": ("Not live", "red", "block"),
    "too small to check": ("Too small to check", "orange", "zoom_in"),
    "expired": ("Expired", "orange", "event_busy"),
    "poor": ("Poor photo", "orange", "warning"),
}


def badge(state: str) -> None:
    label, colour, icon = _BADGES.get(state, (state.capitalize(), "orange", "block"))
    st.badge(label, color=colour, icon=f":material/{icon}:")


def crop(face: Pixels | bytes | str | None, width: int = _CROP_WIDTH) -> None:
    """Draw a face's crop. In place of a crop, `face` may be a text that says why there is none."""
    if face is None or isinstance(face, str):
        with st.container(width=width, height=width, border=True, vertical_alignment="center"):
            st.caption(face or "No picture", text_alignment="center")
    else:
        st.image(face, width=width, channels="RGB" if isinstance(face, bytes) else "BGR")


def captioned_crop(face: Pixels | bytes | None, caption: str, width: int = _CROP_WIDTH) -> None:
    """Draw a face's crop above a caption, which is Markdown."""
    with st.container(width=width, gap="xxsmall"):
        crop(face, width)
        st.caption(caption)


def browsers_zone() -> tzinfo:
    try:
        return ZoneInfo(st.context.timezone or "UTC")
    except (ZoneInfoNotFoundError, ValueError):
        return UTC


def when(time: datetime) -> str:
    """Format a time in the browser's zone, without the day if that is today."""
    zone = browsers_zone()
    local = time.astimezone(zone)
    now = datetime.now(zone)
    return f"{local:%H:%M}" if local.date() == now.date() else f"{local:%Y-%m-%d %H:%M}"


def toolbar() -> Container:
    """Return the row of switches at the top of a page. On a phone too, they stand above what they govern."""
    return st.container(horizontal=True, vertical_alignment="center")


def switch(bar: Container, label: str, options: Sequence[str], key: str) -> str:
    chosen = bar.segmented_control(
        label,
        options,
        default=options[0],
        required=True,
        key=key,
        label_visibility="collapsed",
        persist_state="session",
        wrap=True,
    )
    return chosen or options[0]


def danger_button(label: str, key: str, icon: str | None = ":material/delete:", **options: Any) -> bool:
    return st.button(label, key=f"danger-{key}", icon=icon, **options)


def download_button(label: str, name: str, write: downloads.Write, **options: Any) -> None:
    """Draw a button whose file is written at the click, and so holds what is true then. `write` cannot seek in it."""
    st.link_button(label, downloads.offer(label, name, write), icon=":material/download:", **options)


def page_of(items: int, per_page: int, key: str, container: Container, **options: Any) -> slice:
    """Draw the page numbers in `container`, and return the slice of the items on the chosen page."""
    pages = max(math.ceil(items / per_page), 1)
    if st.session_state.get(key, 1) > pages:
        st.session_state[key] = pages
    page = container.pagination(pages, key=key, persist_state="session", **options) if pages > 1 else 1
    return slice((page - 1) * per_page, page * per_page)


def choose_person(
    label: str, key: str, *, other_than: int | None = None, first: Sequence[Candidate] = ()
) -> Person | None:
    """Draw a search box with the faces that fit it. Once a face is clicked, show and return that person.

    Until something is typed, the `first` people lead the list.
    """
    gallery = backend.gallery()
    choices = page_state().setdefault("chosen people", {})
    chosen_id = choices.get(key, 0)
    chosen = next(iter(gallery.people_among([chosen_id])), None)
    if chosen:
        with st.container(horizontal=True, vertical_alignment="center"):
            crop(gallery.crops([chosen.id]).get(chosen.id))
            with st.container(gap="xsmall"):
                st.text(chosen.label)
                st.button("Choose somebody else", key=f"{key}.again", on_click=choices.pop, args=(key, None))
        return chosen
    search = st.text_input(label, key=f"{key}.search", placeholder="Name or ID", live=True, type="search")
    found = [person for person in gallery.people(search, limit=_PEOPLE_OFFERED + 2) if person.id != other_than]
    if first and not search:
        likely = {person.id: person for person in gallery.people_among(candidate.id for candidate in first)}
        leading = [likely[candidate.id] for candidate in first if candidate.id in likely]
        found = leading + [person for person in found if person.id not in likely]
    if clicked := people_list(found[:_PEOPLE_OFFERED], f"{key}.people", "compact"):
        choices[key] = clicked
        st.rerun()
    if len(found) > _PEOPLE_OFFERED:
        st.caption("Click a person, or search for somebody who is not shown.")
    elif found:
        st.caption("Click a person.")
    elif search:
        st.caption("Nobody has that name or ID.")
    else:
        st.caption("There is nobody to choose.")
    return None


def invite_first_enrollment() -> None:
    with st.container(horizontal=True, vertical_alignment="center", width="content"):
        st.markdown("**Nobody is enrolled yet.**", width="content")
        if st.button("Enroll the first person", type="primary", icon=":material/person_add:"):
            go_to("/enroll")


def warn_if_erasure_waits() -> None:
    if backend.gallery().erasure_pending:
        st.warning(
            "Removed data is still in the gallery's files, which another program is reading. "
            "It is erased as soon as that ends."
        )


def table(rows: Sequence[Mapping[str, object]], **options: Any) -> None:
    """Draw a table that is as tall as its rows, up to most of a screen. A missing value is an empty cell."""
    st.dataframe(rows, hide_index=True, placeholder="", height=min(35 * len(rows) + 38, 600), **options)
