"""Enrolling a folder of people: a preview first, and then the enrollment."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import streamlit as st
from streamlit.typing import UploadedFile

from facesim.errors import PhotoError
from facesim.recognition.results import Enrollment, Portrait
from facesim.ui import backend, uploads, workspace
from facesim.ui.jobs import Job, Progress
from facesim.ui.navigation import go_to
from facesim.ui.state import fresh_key, remembered, renew
from facesim.ui.text import plain
from facesim.words import counted

_JOB = "enroll many"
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
    label = "A folder that has a folder for each person, or a photo for each that is named after them"
    if not (files := uploads.photos(label, fresh_key("enroll.many"), folder=True)):
        return
    inputs = backend.recognizer().pack, [file.file_id for file in files]
    if checked := remembered("checking", inputs, lambda: Job("Checking photos", partial(_check, files))).outcome():
        inputs_now = inputs, backend.people_and_settings()
        comparing = remembered("comparing", inputs_now, lambda: Job("Comparing faces", partial(_plan, checked)))
        if planned := comparing.outcome():
            _offer(checked, planned)


def _check(files: list[UploadedFile], progress: Progress) -> _Checked:
    checked, found = _Checked([], []), backend.recognizer().portrait_many(file.getvalue() for file in files)
    for done, (file, face) in enumerate(zip(files, found, strict=True), 1):
        name = uploads.name_in_folder(file.name)
        if refusal := face if isinstance(face, PhotoError) else face.refusal:
            checked.unusable.append(Enrollment(file.name, name, "rejected", str(refusal)))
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


def _offer(checked: _Checked, planned: list[Enrollment]) -> None:
    per_person = {name: Counter[str]() for name in dict.fromkeys(one.name for one in planned)}
    for one in planned:
        per_person[one.name][one.status] += 1
    people = counted(len(per_person), "person", "people")
    st.markdown(f"**Preview** of {counted(len(planned), 'photo')} of {people}: {_tally(planned, 'to enroll')}.")
    rows = [{"Name": name} | {title: own[key] for key, title in _TITLES.items()} for name, own in per_person.items()]
    st.dataframe(rows, hide_index=True)
    _remarks(planned)
    warned = [one for one in planned if one.warnings]
    if warned:
        names = plain(", ".join(islice(dict.fromkeys(one.name for one in warned), 10)))
        st.warning(f"The photos with a warning, of {names}, are left out unless you tick the box.")
    with_warned = bool(warned) and st.checkbox(
        f"Also enroll the {counted(len(warned), 'photo')} with a warning", key=f"enroll.warned.{warned}"
    )
    agreed = st.checkbox("All of them agreed to be enrolled")
    is_chosen = [one.status == "enrolled" and (with_warned or not one.warnings) for one in planned]
    if st.button("Enroll all", type="primary", disabled=not (agreed and any(is_chosen))):
        chosen = [entry for entry, take in zip(checked.entries, is_chosen, strict=False) if take]
        rest = [one for one in planned if one.status != "enrolled"]
        left_out = [] if with_warned else [one for one in warned if one.status == "enrolled"]

        def save(progress: Progress) -> tuple[list[Enrollment], list[Enrollment]]:
            return [*_enroll(chosen, progress, preview=False), *rest], left_out

        workspace.current().start(_JOB, "Enrolling", save, saves=True)
        renew("enroll.many")
        st.rerun()


def _show_outcome() -> None:
    work, summary = workspace.current(), st.container()
    if not work.is_running(_JOB):
        with st.container(horizontal=True):
            if st.button("Open the gallery", type="primary"):
                work.end(_JOB)
                go_to("/gallery")
            st.button("Enroll another folder", on_click=work.end, args=(_JOB,))
    with summary:
        if done := work.jobs[_JOB].outcome():
            outcomes, left_out = done
            rest = f" {counted(len(left_out), 'photo')} with a warning left out." if left_out else ""
            say = st.warning if left_out or any(one.reason for one in outcomes) else st.success
            say(f"{_tally(outcomes, 'enrolled')}.{rest}")
            _remarks([*outcomes, *(replace(one, reason=f"Left out. {' '.join(one.warnings)}") for one in left_out)])


def _tally(outcomes: list[Enrollment], verb: str) -> str:
    counts = Counter(one.status for one in outcomes)
    rest = f"{counts['already_enrolled']:,} already enrolled, {counts['rejected']:,} refused"
    return f"{counted(counts['enrolled'], 'photo')} {verb}, {rest}"


def _remarks(outcomes: list[Enrollment]) -> None:
    rows = [
        {
            "Photo": one.path,
            "Result": "Refused" if one.reason else "Warning",
            "Why": one.reason or " ".join(one.warnings),
        }
        for one in outcomes
        if one.reason or one.warnings
    ]
    if rows:
        st.dataframe(rows, hide_index=True)
