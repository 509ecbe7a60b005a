"""The gallery page's roster tab: a preview of what a roster would change, and then the change."""

from collections.abc import Sequence

import streamlit as st

from facesim.recognizer.roster import Change, Leavers, tally
from facesim.recognizer.syncing import SyncPlan
from facesim.tables.dates import DateOrder
from facesim.tables.locating import UploadedPhotos
from facesim.tables.people import PeopleTable
from facesim.tables.reading import parse_table
from facesim.ui import backend, widgets
from facesim.ui.text import explained, plain
from facesim.words import counted

_LEAVERS: dict[Leavers, str] = {"expire": "Expire as of yesterday", "keep": "Stay as they are", "remove": "Are erased"}
_DATE_ORDERS: dict[DateOrder | None, str] = {None: "Found by itself", "dmy": "Day first", "mdy": "Month first"}
_COLUMNS = {
    "external_id": "External id",
    "name": "Name",
    "photo": "Photo",
    "expiry": "Last day",
    "consent": "Agreed on",
    "note": "Note",
    "groups": "Groups",
}


def show() -> None:
    st.markdown("Make the gallery follow a list of members, by their external ids. People without one are left alone.")
    left, right = st.columns(2)
    table = left.file_uploader("Roster (CSV or .xlsx)", key="roster.table")
    with right:
        files = widgets.photo_uploads("The folder of its photos", "roster.photos", folder=True)
    leavers = st.radio("People who are not on it", _LEAVERS, format_func=_LEAVERS.__getitem__, horizontal=True)
    with st.expander("Sheet, columns and more"), st.container(horizontal=True):
        sheet, encoding = (st.text_input(label, width=170) or None for label in ("Sheet", "Encoding"))
        order = st.selectbox("Date order", _DATE_ORDERS, format_func=_DATE_ORDERS.__getitem__, width=170)
        named = {
            role: st.text_input(label, width=170, placeholder="Found by itself") or None
            for role, label in _COLUMNS.items()
        }
        force = st.checkbox("Also take poor photos, and faces that seem to be somebody else")
    # A preview holds only for the inputs that it was made from.
    inputs = repr(
        (table and table.file_id, [file.file_id for file in files], leavers, sheet, encoding, order, named, force)
    )
    if st.session_state.get("roster.preview", (inputs,))[0] != inputs:
        del st.session_state["roster.preview"]
    with explained():
        if st.button("Preview", disabled=table is None, icon=":material/visibility:") and table:
            st.session_state.pop("roster.preview", None)
            people = PeopleTable.of(
                parse_table(table.getvalue(), table.name, sheet, encoding), named, order, as_roster=True
            )
            members = people.members(UploadedPhotos.of((file.name, file.getvalue()) for file in files))
            progress = widgets.progress_bar("Checking photos")
            plan = backend.recognizer().plan_sync(members, leavers=leavers, force=force, progress=progress)
            st.session_state["roster.preview"] = inputs, plan, people.notes
        if "roster.preview" in st.session_state:
            _offer(*st.session_state["roster.preview"][1:])


def _offer(plan: SyncPlan, notes: list[str]) -> None:
    preview = st.empty()
    with preview.container():
        for note in notes:
            st.caption(plain(note))
        st.markdown(f"**{'Nothing to change' if plan.is_empty else 'Preview'}:** {tally(plan.changes)}")
        _table(plan.changes)
        if plan.mass_leave:
            st.warning(plan.mass_leave, icon=":material/warning:")
        is_allowed = not plan.mass_leave or st.checkbox("The roster is whole, and they have all left")
        has_joiners = any(change.change == "added" for change in plan.changes)
        have_agreed = not has_joiners or st.checkbox("The joiners agreed to be enrolled")
        if plan.is_empty or not st.button("Apply", type="primary", disabled=not (is_allowed and have_agreed)):
            return
    del st.session_state["roster.preview"]
    update, done = widgets.progress_bar("Saving"), []
    for change in plan.apply(allow_mass_leave=is_allowed):
        done.append(change)
        update(len(done), len(plan.changes))
    with preview.container():
        st.success(f"Done: {tally(done)}.")
        _table(done)


def _table(changes: Sequence[Change]) -> None:
    rows = [
        {
            "Change": one.change,
            "Name": one.name,
            "External id": one.external_id,
            "Details": one.reason,
            "Warnings": " ".join(one.warnings),
        }
        for one in sorted(changes, key=lambda one: (one.change != "rejected", not one.warnings))
        if one.lines()
    ]
    if warned := sum(bool(one.warnings) for one in changes):
        st.warning(f"Look at the warnings for {counted(warned, 'person', 'people')}.", icon=":material/warning:")
    if rows:
        st.dataframe(rows, hide_index=True, placeholder="")
