"""Which key changed or exported what."""

from datetime import UTC, datetime, timedelta
from functools import partial

import streamlit as st

from facesim.access.authors import author_of
from facesim.settings import MAX_LOG_DAYS
from facesim.spans import Span
from facesim.ui import backend, dialogs, widgets
from facesim.ui.text import heading, plain
from facesim.words import counted

_ENTRIES_SHOWN = 1000
_PEOPLE_SEARCHED = 20


def show() -> None:
    heading("History", "Who changed or exported what, and when. Only a number remains of a person who was erased.")
    gallery = backend.gallery()
    zone = widgets.browsers_zone()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        first = st.date_input("From", None, format="YYYY-MM-DD", width=150)
        last = st.date_input("To", None, format="YYYY-MM-DD", width=150)
        key = st.selectbox("Changed by", gallery.keys_in_history(), None, author_of, placeholder="Anybody", width=190)
        search = st.text_input("Person", type="search", live=True, placeholder="Name, ID or number", width=190)
        if st.button(f"Kept for {counted(gallery.settings.history_days, 'day')}", icon=":material/edit:"):
            dialogs.show("How long to keep the history", _set_retention)
    days = Span.of(first, last, zone)
    read = partial(gallery.history, days.start, days.end, key=key, latest=_ENTRIES_SHOWN)
    if search.strip():
        found = [entry for person_id in _ids_for(search) for entry in read(person_id=person_id)]
    else:
        found = read()
    newest_first = sorted(found, key=lambda entry: entry.time)[::-1]
    entries = newest_first[:_ENTRIES_SHOWN]
    if not entries:
        is_filtered = first or last or key or search
        st.info(
            "No entries match these filters." if is_filtered else "Nothing has been changed yet.",
            icon=":material/manage_history:",
        )
        return
    caption = f"Times are in the zone {plain(str(zone))}."
    if len(entries) == _ENTRIES_SHOWN:
        caption += f" These are the latest {_ENTRIES_SHOWN:,}; `facesim history` lists all."
    st.caption(caption)
    rows = [
        {
            "Time": f"{entry.time.astimezone(zone):%Y-%m-%d %H:%M:%S}",
            "Changed by": author_of(entry.key),
            "Person": entry.person,
            "What": entry.what[:1].upper() + entry.what[1:],
        }
        for entry in entries
    ]
    widgets.table(rows)


def _ids_for(search: str) -> set[int]:
    """Return the ids of the people who fit a search. A number is also an id, the only way to find an erased person."""
    is_an_id = search.strip().isdecimal() and len(search) < 19
    typed = {int(search)} if is_an_id else set()
    fitting = backend.gallery().people(search, limit=_PEOPLE_SEARCHED + 1)
    if len(fitting) > _PEOPLE_SEARCHED:
        st.caption(f"Showing the first {_PEOPLE_SEARCHED} matching people. Keep typing to narrow the search.")
    return typed | {person.id for person in fitting[:_PEOPLE_SEARCHED]}


def _set_retention() -> None:
    before = backend.gallery().settings.history_days
    days = st.number_input("Days to keep an entry", 1, MAX_LOG_DAYS, round(before), key=dialogs.key("days"))
    lost = backend.gallery().count_history(until=datetime.now(UTC) - timedelta(days))
    # A typed number arrives only with the click. With the count in the key, that click cannot confirm another count.
    key = dialogs.key(f"save.{lost}")
    if lost:
        lost_entries = counted(lost, "entry", "entries")
        st.markdown(f"This deletes **{lost_entries}** now. It cannot be undone.")
        label = f"Delete {lost_entries}"
        key = f"danger-{key}"
    else:
        st.markdown("No entries are old enough to be deleted.")
        label = "Save"
    with st.container(horizontal=True, horizontal_alignment="right"):
        is_confirmed = st.button(label, key, type="primary")
    if is_confirmed:
        after = backend.gallery().configure(history_days=days).history_days
        dialogs.finish(f"The history is kept for {counted(after, 'day')}.", as_asked=after != before)
