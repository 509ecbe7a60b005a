"""Which key changed or exported what."""

import streamlit as st

from facesim.gallery.records import MAX_LOG_DAYS
from facesim.gallery.spans import Span
from facesim.ui import backend, dialogs, widgets
from facesim.ui.text import heading, plain
from facesim.words import counted

_ENTRIES_SHOWN = 1000
_ACTIONS = {"checked_in": "Checked in by hand", "withdrawn": "Withdrew their consent"}


def show() -> None:
    heading(
        "History", "Which key enrolled, changed, merged, erased or exported whom. Of the erased, only an id is left."
    )
    gallery, zone = backend.gallery(), widgets.browsers_zone()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        first, last = (st.date_input(label, None, format="YYYY-MM-DD", width=160) for label in ("From", "To"))
        if st.button(f"Kept for {counted(gallery.settings.history_days, 'day')}", icon=":material/edit:"):
            dialogs.show("How long to keep the history", _set_retention)
    days = Span.of(first, last, zone)
    entries = gallery.history(days.start, days.end, latest=_ENTRIES_SHOWN)[::-1]
    if not entries:
        st.info(f"Nothing was changed {'on those days' if first or last else 'yet'}.", icon=":material/manage_history:")
        return
    rest = f" These are the latest {_ENTRIES_SHOWN:,}; `facesim history` lists all." * (len(entries) == _ENTRIES_SHOWN)
    st.caption(f"Times are in the zone {plain(str(zone))}.{rest}")
    rows = [
        {
            "Time": f"{entry.time.astimezone(zone):%Y-%m-%d %H:%M:%S}",
            "Key": entry.key,
            "Action": _ACTIONS.get(entry.action) or entry.action.replace("_", " a ").capitalize(),
            "Person": entry.person,
            "Detail": entry.detail,
        }
        for entry in entries
    ]
    widgets.table(rows)


def _set_retention() -> None:
    before = backend.gallery().settings.history_days
    days = st.number_input("Days to keep an entry", 1, MAX_LOG_DAYS, round(before), key=dialogs.key("days"))
    st.caption("Entries that are older are deleted at once. It cannot be undone.")
    if dialogs.confirmed("Save"):
        after = backend.gallery().configure(history_days=days).history_days
        dialogs.finish(f"The history is kept for {counted(after, 'day')}.", as_asked=after != before)
