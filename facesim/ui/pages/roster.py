"""The gallery page's roster tab: a preview of what a roster would change, and then the change."""

from collections.abc import Sequence
from functools import partial

import streamlit as st
from streamlit.typing import UploadedFile

from facesim.recognition.roster import Change, Leavers, gains, tally
from facesim.recognition.syncing import SyncPlan
from facesim.tables.dates import DateOrder
from facesim.tables.locating import UploadedPhotos
from facesim.tables.people import MAX_ASKED, PeopleTable
from facesim.tables.reading import parse_table
from facesim.tables.writing import write_table
from facesim.ui import backend, uploads, widgets, workspace
from facesim.ui.jobs import Job, Progress
from facesim.ui.navigation import this_visit
from facesim.ui.state import fresh_key, renew
from facesim.ui.text import plain
from facesim.words import counted

_JOB = "roster"
_SHOWN_WITHOUT_SCROLLING, _MAX_SPELLED_OUT = 4, 200
_SAMPLE = (
    ("Member id", "Name", "Photo", "Last day", "Groups"),
    [("1001", "First member", "1001.jpg", "2030-12-31", "Staff"), ("1002", "Second member", "1002.jpg", "", "")],
)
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
    "status": "Status",
    "leaving": "Day of leaving",
}
_MEANINGS = {True: "Lets them in", False: "They have left"}


def has_uploads() -> bool:
    return bool(this_visit().get("roster.has uploads"))


def show() -> None:
    if _JOB in workspace.current().jobs:
        st.caption("The last roster that this browser applied.")
        _show_outcome()
        return
    key = fresh_key("roster")
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(
            "Make the gallery follow your list of members: add who joined, update who changed, and expire who left. "
            "People are known by their external id, and those without one are left alone.",
            width="stretch",
        )
        widgets.download_button("Sample sheet", "roster.xlsx", lambda file: write_table(file, "roster.xlsx", *_SAMPLE))
    left, right = st.columns(2)
    with left:
        table = uploads.table("Roster (CSV or .xlsx)", f"{key}.table")
    with right:
        files = uploads.photos("The folder of its photos", f"{key}.photos", folder=True)
    this_visit()["roster.has uploads"] = bool(table or files)
    leavers = st.radio("People who are not on it", _LEAVERS, format_func=_LEAVERS.__getitem__, horizontal=True)
    with st.expander("Sheet, date order, columns and more"), st.container(horizontal=True):
        sheet, encoding = (st.text_input(label, width=170) or None for label in ("Sheet", "Encoding"))
        order = st.selectbox("Date order", _DATE_ORDERS, format_func=_DATE_ORDERS.__getitem__, width=170)
        named = {
            role: st.text_input(label, width=170, placeholder="Found by itself") or None
            for role, label in _COLUMNS.items()
        }
        force = st.checkbox("Also take poor photos, and faces that seem to be somebody else")
        if st.checkbox("Ignore the status columns"):
            named["status"] = ""
        if st.checkbox("No column is about consent to be enrolled"):
            named["consent"] = ""
    statuses: dict[str, bool] = this_visit().setdefault(f"statuses.{table and table.file_id}", {})
    # A preview holds only for the inputs, and the gallery, that it was made from.
    ids = [file.file_id for file in filter(None, (table, *files))]
    inputs = (ids, leavers, sheet, encoding, order, named, force), backend.people_and_settings()

    def plan(table: UploadedFile, progress: Progress) -> tuple[SyncPlan, PeopleTable]:
        people = PeopleTable.of(
            parse_table(table.getvalue(), table.name, sheet, encoding), named, order, as_roster=True, statuses=statuses
        )
        members = people.members(UploadedPhotos.of((file.name, file.getvalue()) for file in files))
        return backend.recognizer().plan_sync(members, leavers=leavers, force=force, progress=progress), people

    is_clicked = st.button("Preview", type="primary", disabled=table is None, icon=":material/visibility:")
    if (this_visit().pop("answered", False) or is_clicked) and table:
        this_visit()["preview"] = Job("Checking photos", partial(plan, table), inputs)
    if not (table and (job := this_visit().get("preview"))):
        return
    if job.inputs != inputs:
        job.stop()
    if job.is_stopped:
        st.info("The roster, its options or the gallery changed after the preview. Preview it again.")
    elif planned := job.outcome():
        for note in planned[1].notes:
            st.caption(plain(note))
        _ask_about(planned[1].unknown_statuses[:MAX_ASKED], statuses)
        _offer(planned[0])


def _ask_about(unknown: list[str], statuses: dict[str, bool]) -> None:
    def answer(status: str, key: str) -> None:
        statuses[status], this_visit()["answered"] = st.session_state[key], True

    for status in unknown:
        key = f"{fresh_key('roster')}.status.{status}"
        question = f"What does the status “{plain(status)}” mean? Until you say, its rows change nothing."
        st.radio(
            question, _MEANINGS, None, _MEANINGS.__getitem__, key, on_change=answer, args=(status, key), horizontal=True
        )


def _offer(plan: SyncPlan) -> None:
    if gained := gains(plan.changes):
        st.warning(f"{gained} They come first in the table.", icon=":material/lock_open:")
    st.markdown(f"**{'Nothing to change' if plan.is_empty else 'Preview'}:** {_tally(plan.changes, plan.erasures)}")
    _table(plan.changes)
    if rejected := sum(change.change == "rejected" for change in plan.changes):
        st.warning(f"{counted(rejected, 'row')} cannot be used, and will change nothing.")
    if plan.mass_leave:
        st.warning(plan.mass_leave, icon=":material/warning:")
    is_allowed = not plan.mass_leave or st.checkbox("The roster is whole, and they have all left")
    has_joiners = any(change.needs_consent for change in plan.changes)
    have_agreed = not has_joiners or st.checkbox("The joiners agreed to be enrolled")
    erased = plan.erasures
    label = f"Apply, and erase {counted(erased, 'person', 'people')} for good" if erased else "Apply"
    key = f"{'danger-' * bool(erased)}roster.apply"
    if not plan.is_empty and st.button(label, key, type="primary", disabled=not (is_allowed and have_agreed)):
        workspace.current().start(_JOB, "Saving", partial(_apply, plan, has_joiners), erased, saves=True)
        del this_visit()["preview"], this_visit()["roster.has uploads"]
        renew("roster")
        st.rerun()


def _tally(changes: Sequence[Change], erasures: int) -> str:
    is_all_erased = erasures == sum(change.change == "left" for change in changes)
    return tally(changes).replace(" left", " erased" if is_all_erased else " no longer on the roster")


def _apply(plan: SyncPlan, agreed: bool, progress: Progress) -> list[Change]:
    done = []
    for change in plan.apply(allow_mass_leave=True, agreed=agreed):
        done.append(change)
        progress(len(done), len(plan.changes))
    return done


def _show_outcome() -> None:
    work, summary = workspace.current(), st.container()
    if not work.is_running(_JOB):
        st.button("Follow another roster", on_click=work.end, args=(_JOB,))
    with summary:
        if done := work.jobs[_JOB].outcome():
            (st.warning if any(one.change == "rejected" for one in done) else st.success)(
                f"Done: {_tally(done, work.jobs[_JOB].inputs)}."
            )
            _table(done)


def _table(changes: Sequence[Change]) -> None:
    rows = [
        {
            "Change": one.label,
            "Name": one.name,
            "External id": one.external_id,
            "Details": one.reason,
            "Warnings": " ".join(one.warnings),
        }
        for one in sorted(changes, key=lambda one: (not one.gains, one.change != "rejected", not one.warnings))
        if one.lines()
    ]
    if warned := sum(bool(one.warnings) for one in changes):
        st.warning(f"Look at the warnings for {counted(warned, 'person', 'people')}.", icon=":material/warning:")
    # The table's cells cut long texts off, so those that must be read stand above it too.
    if troubled := [one for one in changes if one.warnings or one.change == "rejected"]:
        with st.container(border=True, height=320 if len(troubled) > _SHOWN_WITHOUT_SCROLLING else "content"):
            st.text("\n\n".join("\n".join(one.lines()) for one in troubled[:_MAX_SPELLED_OUT]))
            if len(troubled) > _MAX_SPELLED_OUT:
                st.caption(f"The table has {len(troubled) - _MAX_SPELLED_OUT:,} more.")
    if rows:
        st.dataframe(rows, hide_index=True, placeholder="")
