"""The check-in log."""

from collections.abc import Callable
from datetime import tzinfo
from functools import partial
from typing import Any, BinaryIO

import streamlit as st

from facesim.frontdesk.log_table import write_visits
from facesim.frontdesk.visit import Visit
from facesim.settings import MAX_LOG_DAYS
from facesim.ui import backend, dialogs, widgets
from facesim.ui.navigation import page_state
from facesim.ui.pages import learning, visit_actions
from facesim.ui.state import bound_to
from facesim.ui.text import heading, plain
from facesim.words import counted

_VISITS_SHOWN = 1000


def show() -> None:
    heading(
        "Check-in log", "Who was recognised or checked in by hand, and when. The log holds no images and no strangers."
    )
    if backend.is_owner():
        _settings()
        learning.switch()
    gallery = backend.gallery()
    zone = widgets.browsers_zone()
    bar = st.container(horizontal=True, vertical_alignment="bottom")
    first = bar.date_input("From", None, format="YYYY-MM-DD", width=160)
    last = bar.date_input("To", None, format="YYYY-MM-DD", width=160)
    with bar:
        visit_actions.check_in_button(None, "Check in by hand", "log.check in")
    if first and last and first > last:
        st.warning("“From” is later than “To”.")
        return
    total = gallery.count_visits(first, last, zone=zone)
    if not total:
        st.info(_why_empty(is_filtered=bool(first or last)), icon=":material/history:")
        return

    def write(file: BinaryIO) -> None:
        write_visits(file, "log.csv", gallery.visits(first, last, zone=zone), zone)

    with bar:
        widgets.download_button("Download CSV", "log.csv", write)
    rest = f" The latest {_VISITS_SHOWN:,} are shown. The download has them all." if total > _VISITS_SHOWN else ""
    st.caption(f"{counted(total, 'visit')}. Times are in the zone {plain(str(zone))}.{rest}")
    visits = gallery.visits(first, last, latest=_VISITS_SHOWN, zone=zone)
    _table(visits[::-1], zone)


def _table(visits: list[Visit], zone: tzinfo) -> None:
    def button_column(action: Callable[[Visit], None], key: str) -> Any:
        def on_click() -> None:
            # The callback refers to the rows that were on the screen, whatever has been logged since.
            clicked_row = st.session_state[key]["row"]
            action(visits[clicked_row])

        return st.column_config.ButtonColumn("", type="tertiary", width="small", on_click=on_click, key=key)

    def cells_of(visit: Visit) -> dict[str, object]:
        start, end = visit.times_in(zone)
        end_format = "%H:%M:%S" if start.date() == end.date() else "%Y-%m-%d %H:%M:%S"
        cells: dict[str, object] = {
            "Time": f"{start:%Y-%m-%d}" if visit.excused else f"{start:%Y-%m-%d %H:%M:%S %Z}",
            "Name": visit.name,
            "External id": visit.external_id,
            "Camera": visit.camera,
            "Until": f"{end:%Y-%m-%d}" if visit.excused else f"{end:{end_format}}",
            "Note": visit.mark,
            "correct": "Change",
        }
        if backend.is_owner():
            cells["remove"] = "Remove"
        return cells

    actions = {"correct": visit_actions.ask_to_correct, "remove": visit_actions.ask_to_remove}
    buttons = {name: button_column(action, f"log.{name}") for name, action in actions.items()}
    widgets.table([cells_of(visit) for visit in visits], column_config=buttons)


def _why_empty(*, is_filtered: bool) -> str:
    if is_filtered:
        return "There are no visits on these days."
    if backend.gallery().settings.log:
        return "No visits yet. One appears here as soon as a live camera or the kiosk recognises somebody."
    if not backend.is_owner():
        return "The log is off. The owner can turn it on."
    return "The log is off. Tell the enrolled people before you turn it on."


def _settings() -> None:
    stored = backend.gallery().settings
    edits: dict[str, Any] = page_state().setdefault("edits", {})

    def field(name: str) -> dict[str, Any]:
        """Return the arguments for a setting's widget, which shows the unsaved edit or else the stored value."""
        if edits.get(name) == getattr(stored, name):
            del edits[name]
        value = edits.get(name, getattr(stored, name))
        return {"value": value, **bound_to(f"log.{name}", value, partial(edits.__setitem__, name))}

    with st.container(border=True, horizontal=True, vertical_alignment="center", gap="medium"):
        st.toggle("Keep a log", **field("log"))
        with st.container(horizontal=True, vertical_alignment="center", width="content"):
            st.markdown("Days to keep a visit", width="content")
            st.number_input(
                "Days to keep a visit", 1, MAX_LOG_DAYS, width=140, label_visibility="collapsed", **field("log_days")
            )
        # The button is never disabled, because a typed number arrives only with the click.
        if st.button("Save", "log.save", type="primary" if edits else "secondary"):
            if _visits_lost(edits):
                dialogs.show("Delete older visits", partial(_confirm, edits))
            else:
                _save(edits)
        if not stored.log and not edits:
            st.badge("The log is off", color="orange")
        if edits:
            st.caption("Not saved yet.", width="content")


def _visits_lost(edits: dict[str, Any]) -> int:
    days = edits.get("log_days")
    return backend.gallery().count_visits_lost(days) if days else 0


def _confirm(edits: dict[str, Any]) -> None:
    lost = counted(_visits_lost(edits), "visit")
    st.markdown(
        f"Keeping visits for {counted(edits.get('log_days', 0), 'day')} deletes **{lost}** now. It cannot be undone."
    )
    if dialogs.confirmed(f"Delete {lost}", destroys=True):
        _save(edits)


def _save(edits: dict[str, Any]) -> None:
    is_changed = bool(edits)
    lost = _visits_lost(edits)
    stored = backend.gallery().configure(**edits)
    edits.clear()
    deleted = f" Deleted {counted(lost, 'older visit')}." if lost else ""
    kept = counted(stored.log_days, "day")
    state = f"The log is {'on' if stored.log else 'off'}, and visits are kept for {kept}.{deleted}"
    dialogs.finish(state if is_changed else f"Nothing was changed. {state}", as_asked=is_changed)
