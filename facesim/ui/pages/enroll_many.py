"""Enrolling a folder of people: a preview first, and then the enrollment."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import streamlit as st
from streamlit.typing import UploadedFile

from facesim.errors import PhotoError
from facesim.recognition.results import Enrollment, Portrait
from facesim.ui import backend, uploads, widgets, workspace
from facesim.ui.jobs import Job, Progress
from facesim.ui.navigation import go_to
from facesim.ui.state import fresh_key, remembered, renew
from facesim.ui.text import plain
from facesim.words import counted

_JOB = "enroll many"
_MAX_NAMES_LISTED = 10
_MAX_REMARKS_AS_TEXT = 10
_TITLES = {"enrolled": "New photos", "already_enrolled": "Already enrolled", "rejected": "Refused"}


@dataclass(frozen=True)
class _Checked:
    entries: list[tuple[str, Portrait]]
    unusable: list[Enrollment]


def is_saving() -> bool:
    return workspace.current().is_running(_JOB)


def show() -> None:
    if _JOB in workspace.current().jobs:
        _show_outcome()
        return
    files = uploads.photos("A folder with photos of many people", fresh_key("enroll.many"), folder=True)
    st.caption(
        "Name each photo after its person, as in “Ada Lovelace.jpg”, or give each person a folder, as in "
        "“Ada Lovelace/1.jpg”. You see a preview before anything is saved."
    )
    if not files:
        return
    inputs = backend.recognizer().pack, [file.file_id for file in files]
    checking = remembered("checking", inputs, lambda: Job("Checking photos", partial(_check, files)))
    checked = checking.outcome()
    if not checked:
        return
    inputs_now = inputs, backend.people_and_settings()
    comparing = remembered("comparing", inputs_now, lambda: Job("Comparing faces", partial(_plan, checked)))
    planned = comparing.outcome()
    if planned:
        _offer(checked, planned, key=f"enroll.many.{hash(str(inputs))}")


def _check(files: list[UploadedFile], progress: Progress) -> _Checked:
    checked = _Checked(entries=[], unusable=[])
    found = backend.recognizer().portrait_many(file.getvalue() for file in files)
    for done, (file, face) in enumerate(zip(files, found, strict=True), 1):
        name = uploads.name_in_folder(file.name)
        refusal = face if isinstance(face, PhotoError) else face.refusal
        if refusal:
            checked.unusable.append(Enrollment(file.name, name, "rejected", str(refusal), error=refusal))
        elif isinstance(face, Portrait):
            checked.entries.append((name, replace(face, path=file.name)))
        progress(done, len(files))
    return checked


def _plan(checked: _Checked, progress: Progress) -> list[Enrollment]:
    return [*_enroll(checked.entries, progress, preview=True), *checked.unusable]


def _enroll(entries: list[tuple[str, Portrait]], progress: Progress, *, preview: bool) -> list[Enrollment]:
    outcomes = []
    for outcome in backend.recognizer().enroll_many(entries, agreed=True, preview=preview):
        outcomes.append(outcome)
        progress(len(outcomes), len(entries))
    return outcomes


def _offer(checked: _Checked, planned: list[Enrollment], key: str) -> None:
    per_person: dict[str, Counter[str]] = defaultdict(Counter)
    for outcome in planned:
        per_person[outcome.name][outcome.status] += 1
    people = counted(len(per_person), "person", "people")
    st.markdown(f"**Preview** of {counted(len(planned), 'photo')} of {people}: {_tally(planned, 'to enroll')}.")
    rows = []
    for name, counts in per_person.items():
        cells = {title: counts[status] for status, title in _TITLES.items()}
        rows.append({"Name": name, **cells})
    widgets.table(rows)
    _show_remarks(planned)
    warned = [outcome for outcome in planned if outcome.warnings]
    if warned:
        distinct_names = dict.fromkeys(outcome.name for outcome in warned)
        names = plain(", ".join(islice(distinct_names, _MAX_NAMES_LISTED)))
        if len(distinct_names) > _MAX_NAMES_LISTED:
            names += " and others"
        st.warning(f"Photos with a warning are left out unless you tick the box below. This affects {names}.")
    with_warned = bool(warned) and st.checkbox(
        f"Also enroll the {counted(len(warned), 'photo')} with a warning", key=f"enroll.warned.{warned}"
    )
    agreed = st.checkbox("All of them agreed to be enrolled", key=f"{key}.consent")
    is_chosen = [outcome.status == "enrolled" and (with_warned or not outcome.warnings) for outcome in planned]
    if st.button("Enroll all", type="primary", disabled=not (agreed and any(is_chosen))):
        # The plan ends with the unusable photos, which have no entry, so it can be the longer list.
        chosen = [entry for entry, take in zip(checked.entries, is_chosen, strict=False) if take]
        rest = [outcome for outcome in planned if outcome.status != "enrolled"]
        left_out = [] if with_warned else [outcome for outcome in warned if outcome.status == "enrolled"]

        def save(progress: Progress) -> tuple[list[Enrollment], list[Enrollment]]:
            return [*_enroll(chosen, progress, preview=False), *rest], left_out

        workspace.current().start(_JOB, "Enrolling", save, saves=True)
        renew("enroll.many")
        st.rerun()


def _show_outcome() -> None:
    work = workspace.current()
    summary = st.container()
    if not work.is_running(_JOB):
        with st.container(horizontal=True):
            if st.button("Open the gallery", type="primary"):
                work.end(_JOB)
                go_to("/gallery")
            st.button("Enroll another folder", on_click=work.end, args=(_JOB,))
    with summary:
        done = work.jobs[_JOB].outcome()
        if done:
            outcomes, left_out = done
            rest = f" {counted(len(left_out), 'photo')} with a warning left out." if left_out else ""
            show_message = st.warning if left_out or any(outcome.reason for outcome in outcomes) else st.success
            show_message(f"{_tally(outcomes, 'enrolled')}.{rest}")
            _show_remarks(outcomes, left_out)


def _tally(outcomes: list[Enrollment], verb: str) -> str:
    counts = Counter(outcome.status for outcome in outcomes)
    rest = f"{counts['already_enrolled']:,} already enrolled, {counts['rejected']:,} refused"
    return f"{counted(counts['enrolled'], 'photo')} {verb}, {rest}"


def _show_remarks(outcomes: list[Enrollment], left_out: Sequence[Enrollment] = ()) -> None:
    """List the refused photos and those with a warning. A long list is a table, which can be searched and saved."""
    remarks = []
    for outcome in outcomes:
        if outcome.error:
            remarks.append({"Photo": outcome.path, "Result": "Refused", "Why": outcome.error.without_flags})
        elif outcome.warnings:
            remarks.append({"Photo": outcome.path, "Result": "Warning", "Why": " ".join(outcome.warnings)})
    for outcome in left_out:
        remarks.append({"Photo": outcome.path, "Result": "Left out", "Why": " ".join(outcome.warnings)})

    if len(remarks) > _MAX_REMARKS_AS_TEXT:
        widgets.table(remarks)
    elif remarks:
        with st.container(border=True):
            for remark in remarks:
                colour = "red" if remark["Result"] == "Refused" else "orange"
                photo = plain(remark["Photo"] or "")
                why = plain(remark["Why"] or "")
                st.markdown(f":{colour}-badge[{remark['Result']}] **{photo}**  \n{why}")
    if any(outcome.error for outcome in outcomes):
        st.caption(
            "If a photo was refused, enroll that person under “Photos”. There you can pick a face in a group "
            "photo, accept a poor photo, or type an external id."
        )
