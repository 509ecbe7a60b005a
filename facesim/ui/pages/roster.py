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
from facesim.ui.navigation import page_state
from facesim.ui.state import fresh_key, renew
from facesim.ui.text import plain
from facesim.words import counted

_JOB = "roster"
_SHOWN_WITHOUT_SCROLLING = 4
_MAX_SPELLED_OUT = 200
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
    return bool(page_state().get("roster.has uploads"))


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
    page_state()["roster.has uploads"] = bool(table or files)
    leavers = st.radio("People who are not on it", _LEAVERS, format_func=_LEAVERS.__getitem__, horizontal=True)
    with st.expander("Sheet, date order, columns and more"), st.container(horizontal=True):
        sheet = st.text_input("Sheet", width=170) or None
        encoding = st.text_input("Encoding", width=170) or None
        date_order = st.selectbox("Date order", _DATE_ORDERS, format_func=_DATE_ORDERS.__getitem__, width=170)
        headings = {
            role: st.text_input(label, width=170, placeholder="Found by itself") or None
            for role, label in _COLUMNS.items()
        }
        force = st.checkbox("Also take poor photos, and faces that seem to be somebody else")
        if st.checkbox("Ignore the status columns"):
            headings["status"] = ""
        if st.checkbox("No column is about consent to be enrolled"):
            headings["consent"] = ""
    table_id = table.file_id if table else None
    statuses: dict[str, bool] = page_state().setdefault(f"statuses.{table_id}", {})
    # A preview holds only for the inputs, and the gallery, that it was made from.
    file_ids = [file.file_id for file in (table, *files) if file]
    inputs = (file_ids, leavers, sheet, encoding, date_order, headings, force), backend.people_and_settings()

    def plan(table: UploadedFile, progress: Progress) -> tuple[SyncPlan, PeopleTable]:
        parsed = parse_table(table.getvalue(), table.name, sheet, encoding)
        people = PeopleTable.of(parsed, headings, date_order, as_roster=True, statuses=statuses)
        photos = UploadedPhotos.of((file.name, file.getvalue()) for file in files)
        members = people.members(photos)
        return backend.recognizer().plan_sync(members, leavers=leavers, force=force, progress=progress), people

    is_clicked = st.button("Preview", type="primary", disabled=table is None, icon=":material/visibility:")
    is_status_answered = page_state().pop("answered", False)
    if (is_status_answered or is_clicked) and table:
        page_state()["preview"] = Job("Checking photos", partial(plan, table), inputs)
    job = page_state().get("preview")
    if not (table and job):
        return
    if job.inputs != inputs:
        job.stop()
    if job.is_stopped:
        st.info("The roster, its options or the gallery changed after the preview. Preview it again.")
        return
    planned = job.outcome()
    if planned:
        sync_plan, people_table = planned
        for note in people_table.notes:
            st.caption(plain(note))
        _ask_about(people_table.unknown_statuses[:MAX_ASKED], statuses)
        _offer(sync_plan)


def _ask_about(unknown: list[str], statuses: dict[str, bool]) -> None:
    def answer(status: str, key: str) -> None:
        statuses[status] = st.session_state[key]
        page_state()["answered"] = True

    for status in unknown:
        key = f"{fresh_key('roster')}.status.{status}"
        question = f"What does the status “{plain(status)}” mean? Until you say, its rows change nothing."
        st.radio(
            question, _MEANINGS, None, _MEANINGS.__getitem__, key, on_change=answer, args=(status, key), horizontal=True
        )


def _offer(plan: SyncPlan) -> None:
    gained = gains(plan.changes)
    if gained:
        st.warning(f"{gained} They come first in the table.", icon=":material/lock_open:")
    title = "Nothing to change" if plan.is_empty else "Preview"
    st.markdown(f"**{title}:** {_tally(plan.changes, plan.erasures)}")
    _table(plan.changes)
    rejected = sum(change.change == "rejected" for change in plan.changes)
    if rejected:
        st.warning(f"{counted(rejected, 'row')} cannot be used, and will change nothing.")
    if plan.mass_leave:
        st.warning(plan.mass_leave, icon=":material/warning:")
    is_allowed = not plan.mass_leave or st.checkbox("The roster is whole, and they have all left")
    has_joiners = any(change.needs_consent for change in plan.changes)
    have_agreed = not has_joiners or st.checkbox("The joiners agreed to be enrolled")
    erased = plan.erasures
    label = f"Apply, and erase {counted(erased, 'person', 'people')} for good" if erased else "Apply"
    key = "danger-roster.apply" if erased else "roster.apply"
    if not plan.is_empty and st.button(label, key, type="primary", disabled=not (is_allowed and have_agreed)):
        workspace.current().start(_JOB, "Saving", partial(_apply, plan, has_joiners), erased, saves=True)
        del page_state()["preview"]
        del page_state()["roster.has uploads"]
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
    work = workspace.current()
    summary = st.container()
    if not work.is_running(_JOB):
        st.button("Follow another roster", on_click=work.end, args=(_JOB,))
    with summary:
        job = work.jobs[_JOB]
        done = job.outcome()
        if done:
            has_rejected = any(change.change == "rejected" for change in done)
            show_message = st.warning if has_rejected else st.success
            show_message(f"Done: {_tally(done, erasures=job.inputs)}.")
            _table(done)


def _display_order(change: Change) -> tuple[bool, bool, bool]:
    """Sort gains of access first, then rejected rows, then rows with warnings."""
    return not change.gains, change.change != "rejected", not change.warnings


def _table(changes: Sequence[Change]) -> None:
    rows = [
        {
            "Change": change.label,
            "Name": change.name,
            "External id": change.external_id,
            "Details": change.reason,
            "Warnings": " ".join(change.warnings),
        }
        for change in sorted(changes, key=_display_order)
        if change.lines()
    ]
    warned = sum(bool(change.warnings) for change in changes)
    if warned:
        st.warning(f"Look at the warnings for {counted(warned, 'person', 'people')}.", icon=":material/warning:")
    # The table's cells cut long texts off, so those that must be read stand above it too.
    troubled = [change for change in changes if change.warnings or change.change == "rejected"]
    if troubled:
        with st.container(border=True, height=320 if len(troubled) > _SHOWN_WITHOUT_SCROLLING else "content"):
            paragraphs = ["\n".join(change.lines()) for change in troubled[:_MAX_SPELLED_OUT]]
            st.text("\n\n".join(paragraphs))
            if len(troubled) > _MAX_SPELLED_OUT:
                st.caption(f"The table has {len(troubled) - _MAX_SPELLED_OUT:,} more.")
    if rows:
        st.dataframe(rows, hide_index=True, placeholder="")
