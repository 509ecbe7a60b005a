"""The gallery page's roster tab: a preview of what a roster would change, and then the change."""

from collections.abc import Sequence
from functools import partial

import streamlit as st
from streamlit.typing import UploadedFile

from facesim.recognition.roster import Change, Leavers, gains, most_important_first, tally
from facesim.recognition.syncing import SyncPlan
from facesim.tables.dates import DateOrder
from facesim.tables.locating import UploadedPhotos
from facesim.tables.people import MAX_ASKED, PeopleTable
from facesim.tables.reading import parse_table
from facesim.tables.writing import write_table
from facesim.ui import backend, uploads, widgets, workspace
from facesim.ui.jobs import Job, Progress
from facesim.ui.navigation import address_of, go_to, page_state
from facesim.ui.pages import clusters
from facesim.ui.state import fresh_key, renew
from facesim.ui.text import Container, plain
from facesim.words import counted

_JOB = "roster"
_SHOWN_WITHOUT_SCROLLING = 4
_MAX_SPELLED_OUT = 200
_SAMPLE = (
    ("Member id", "Name", "Photo", "Last day", "Groups"),
    [("1001", "First member", "1001.jpg", "2030-12-31", "Staff"), ("1002", "Second member", "1002.jpg", "", "")],
)
_LEAVERS: dict[Leavers, str] = {"expire": "Expire as of yesterday", "keep": "Stay as they are", "remove": "Are erased"}
_DATE_ORDERS: dict[DateOrder | None, str] = {None: "Automatic", "dmy": "Day first", "mdy": "Month first"}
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
_MEANINGS = {True: "They are still members", False: "They have left"}


def has_uploads() -> bool:
    return bool(page_state().get("roster.has uploads"))


def show() -> None:
    if _JOB in workspace.current().jobs:
        st.caption("The result of the last roster that was applied in this browser.")
        _show_outcome()
        return
    key = fresh_key("roster")
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(
            "Upload your list of members to add new people, update their details, and expire those who left. "
            "Rows are matched to people by external id. People without one are not changed.",
            width="stretch",
        )
        widgets.download_button("Sample sheet", "roster.xlsx", lambda file: write_table(file, "roster.xlsx", *_SAMPLE))
    left, right = st.columns(2)
    with left:
        table = uploads.table("Roster (CSV or .xlsx)", f"{key}.table")
    with right:
        files = uploads.photos("Folder of photos (optional)", f"{key}.photos", folder=True)
    page_state()["roster.has uploads"] = bool(table or files)
    leavers = st.radio(
        "People who are missing from the roster", _LEAVERS, format_func=_LEAVERS.__getitem__, horizontal=True
    )
    with st.expander("Options: sheet, date order and columns"), st.container(horizontal=True):
        sheet = st.text_input("Sheet", width=150, placeholder="Automatic") or None
        encoding = st.text_input("Encoding", width=150, placeholder="Automatic") or None
        date_order = st.selectbox("Date order", _DATE_ORDERS, format_func=_DATE_ORDERS.__getitem__, width=150)
        headings = {
            role: st.text_input(f"“{label}” column", width=150, placeholder="Automatic") or None
            for role, label in _COLUMNS.items()
        }
        force = st.checkbox("Also accept poor photos, and faces that look like somebody else")
        if st.checkbox("Ignore the status columns"):
            headings["status"] = ""
        if st.checkbox("The roster has no consent column"):
            headings["consent"] = ""
    table_id = table.file_id if table else None
    # Each status that the user was asked about has its answer here, or None until there is one.
    questions_key = f"statuses.{table_id}.{sheet}.{encoding}.{headings['status']}"
    answers: dict[str, bool | None] = page_state().setdefault(questions_key, {})
    statuses = {status: answer for status, answer in answers.items() if answer is not None}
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
        renew("roster.confirmations")
    job = page_state().get("preview")
    if not (table and job):
        return
    # The answers stay on the page while the preview runs, and also if it fails.
    questions = st.container()
    for status in answers:
        _ask_about(status, answers, questions, questions_key)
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
        for status in people_table.unknown_statuses[:MAX_ASKED]:
            if status not in answers:
                answers[status] = None
                _ask_about(status, answers, questions, questions_key)
        _offer(sync_plan)


def _ask_about(status: str, answers: dict[str, bool | None], container: Container, questions_key: str) -> None:
    key = f"roster.{questions_key}.{status}"

    def take_answer() -> None:
        answers[status] = st.session_state[key]
        page_state()["answered"] = True

    answer = answers[status]
    question = f"What does the status “{plain(status)}” mean?"
    if answer is None:
        question += " Its rows are skipped until you answer."
    container.radio(
        question,
        _MEANINGS,
        index=None if answer is None else list(_MEANINGS).index(answer),
        format_func=_MEANINGS.__getitem__,
        key=key,
        on_change=take_answer,
        horizontal=True,
    )


def _offer(plan: SyncPlan) -> None:
    gained = gains(plan.changes)
    if gained:
        st.warning(f"{gained} Check these people near the top of the table.", icon=":material/lock_open:")
    title = "Nothing to change" if plan.is_empty else "Preview"
    st.markdown(f"**{title}:** {tally(plan.changes)}")
    rejected = sum(change.change == "rejected" for change in plan.changes)
    if rejected:
        st.warning(f"{counted(rejected, 'row')} cannot be used, and will be skipped.")
    _show_changes(plan.changes)
    if plan.mass_leave:
        st.warning(plan.mass_leave, icon=":material/warning:")
    # A tick holds only for the preview under which it was made.
    confirmations = fresh_key("roster.confirmations")
    is_allowed = not plan.mass_leave or st.checkbox(
        "The roster is complete, and these people have all left", key=f"{confirmations}.left"
    )
    has_joiners = any(change.needs_consent for change in plan.changes)
    have_agreed = not has_joiners or st.checkbox("The new people agreed to be enrolled", key=f"{confirmations}.agreed")
    erased = plan.erasures
    label = f"Apply, and erase {counted(erased, 'person', 'people')} for good" if erased else "Apply"
    key = "danger-roster.apply" if erased else "roster.apply"
    if not plan.is_empty and st.button(label, key, type="primary", disabled=not (is_allowed and have_agreed)):
        workspace.current().start(_JOB, "Saving", partial(_apply, plan, has_joiners), saves=True)
        del page_state()["preview"]
        del page_state()["roster.has uploads"]
        renew("roster")
        st.rerun()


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
        with st.container(horizontal=True):
            if clusters.has_photos() and st.button("Back to naming the faces", type="primary"):
                go_to(address_of("enroll"))
            st.button("Upload another roster", on_click=work.end, args=(_JOB,))
    with summary:
        job = work.jobs[_JOB]
        done = job.outcome()
        if done:
            has_rejected = any(change.change == "rejected" for change in done)
            show_message = st.warning if has_rejected else st.success
            show_message(f"Done: {tally(done)}.")
            _show_changes(done)


def _show_changes(changes: Sequence[Change]) -> None:
    ordered = most_important_first(changes)
    _show_problems(ordered)
    changed = [change for change in ordered if change.change != "unchanged"]
    if changed:
        _table(changed)
    unchanged = [change for change in ordered if change.change == "unchanged" and change.reason]
    if unchanged:
        with st.expander(f"{counted(len(unchanged), 'unchanged person', 'unchanged people')} with a note"):
            _table(unchanged)


def _show_problems(changes: Sequence[Change]) -> None:
    """Write out the warnings and the rejected rows, because a table's cells cut long texts off."""
    warned = sum(bool(change.warnings) for change in changes)
    if warned:
        st.warning(f"Read the warnings below about {counted(warned, 'person', 'people')}.", icon=":material/warning:")
    troubled = [change for change in changes if change.warnings or change.change == "rejected"]
    if troubled:
        with st.container(border=True, height=320 if len(troubled) > _SHOWN_WITHOUT_SCROLLING else "content"):
            paragraphs = ["\n".join(change.lines()) for change in troubled[:_MAX_SPELLED_OUT]]
            st.text("\n\n".join(paragraphs))
            if len(troubled) > _MAX_SPELLED_OUT:
                st.caption(f"The table has {len(troubled) - _MAX_SPELLED_OUT:,} more.")


def _table(changes: Sequence[Change]) -> None:
    rows = [
        {
            "Change": change.label,
            "Name": change.name,
            "External id": f"ID {change.external_id}" if change.external_id else None,
            "Details": change.reason,
            "Warnings": " ".join(change.warnings),
        }
        for change in changes
    ]
    hidden = {} if any(change.warnings for change in changes) else {"Warnings": None}
    st.dataframe(rows, hide_index=True, placeholder="", column_config=hidden)
