"""The Enroll page's two forms. Neither saves anything doubtful before it has been shown and clicked on again."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import Any

import streamlit as st
from streamlit.typing import UploadedFile

from facesim.errors import InvalidInputError, NotFoundError, PhotoError
from facesim.gallery.person import DETAILS, Person
from facesim.results import Enrollment, Portrait
from facesim.ui import backend, widgets
from facesim.ui.text import plain, saved
from facesim.words import counted

_NO_NAME_YET = "this person"


def enroll_one(portraits: list[Portrait], key: str) -> None:
    known = _person_asked_for()
    name = st.text_input("Name", known.name if known else st.query_params.get("name", ""), key=f"{key}.name")
    with st.expander("More fields"):
        # The day of consent is not typed in: the box below records it.
        earliest, given = {"expiry": date.today()}, {"external_id": known and known.external_id}
        details = {
            field: widgets.detail_input(
                field, given.get(field), f"{key}.detail.{field}", earliest=earliest.get(field, date.min)
            )
            for field in DETAILS
            if field != "consent"
        }
        namesake = st.checkbox(
            "Somebody else has this name too", key=f"{key}.namesake", help="Their external ids tell them apart."
        )
    agreed = st.checkbox("This person agreed to be enrolled", key=f"{key}.consent", help="Today's date is recorded.")
    with_poor = any(one.problem for one in portraits) and st.checkbox("Enroll the poor photos too", key=f"{key}.force")
    entries = [(name, replace(one, problem=None)) for one in portraits if with_poor or not one.problem]
    options: dict[str, Any] = {"agreed": True, "namesakes": "always" if namesake else "never", **details}
    is_clicked = st.button(
        "Enroll", type="primary", icon=":material/person_add:", disabled=not entries, width="stretch"
    )
    if is_clicked and not agreed:
        raise InvalidInputError("Confirm that this person agreed.")
    st.session_state[f"{key}.asked"] = is_clicked or st.session_state.get(f"{key}.asked", False)
    is_asked = st.session_state[f"{key}.asked"] and agreed
    if not entries:
        return
    if not (is_asked or name.strip()):
        # A face that is taken shows before a name is typed.
        entries, options = [(_NO_NAME_YET, one) for _, one in entries], {}
    refusals, warnings = _objections(entries, options)
    if is_clicked and not (refusals or warnings):
        _save(entries, options, key)
    for refusal in refusals:
        st.error(plain(refusal), icon=":material/block:")
    for warning in warnings:
        st.warning(plain(warning), icon=":material/warning:")
    if not is_asked:
        return
    # The keys hold the objections, so that a click cannot confirm others than those that were on the page.
    shown = f"{key}.{name}.{refusals}.{warnings}"
    force = bool(refusals) and st.checkbox("It is the right person all the same", key=f"{shown}.force")
    if (force or (warnings and not refusals)) and st.button("Enroll anyway", key=f"{shown}.anyway", width="stretch"):
        _save(entries, options | {"force": force}, key)


def _person_asked_for() -> Person | None:
    with suppress(NotFoundError, ValueError):
        return backend.gallery().person(int(st.query_params.get("person", "")))
    return None


def _objections(entries: list[tuple[str, Portrait]], options: dict[str, Any]) -> tuple[list[str], list[str]]:
    """The refusals that force would override, and the warnings. Any other refusal is raised."""
    forced, usual = (
        list(backend.recognizer().enroll_many(entries, force=force, preview=True, **options)) for force in (True, False)
    )
    _raise_any_refusal(forced)

    def about(outcome: Enrollment, text: str) -> str:
        return f"{outcome.path}: {text}" if len(entries) > 1 and outcome.path else text

    refusals = [about(one, one.reason) for one in usual if one.reason]
    warnings = [
        about(one, text)
        for one, unforced in zip(forced, usual, strict=True)
        for text in one.warnings
        if text not in (unforced.reason or "")
    ]
    return list(dict.fromkeys(refusals)), list(dict.fromkeys(warnings))


def _raise_any_refusal(outcomes: list[Enrollment]) -> None:
    if refusal := next((one.reason for one in outcomes if one.reason), None):
        raise InvalidInputError(refusal)


def _save(entries: list[tuple[str, Portrait]], options: dict[str, Any], key: str) -> None:
    outcomes = list(backend.recognizer().enroll_many(entries, **options))
    _raise_any_refusal(outcomes)
    added = sum(outcome.status == "enrolled" for outcome in outcomes)
    st.session_state["enroll.round"] += 1
    for used in (key, f"{key}.faces", f"{key}.asked"):
        st.session_state.pop(used, None)
    st.query_params.clear()
    name = outcomes[0].name
    saved(f"Enrolled {name} with {counted(added, 'new photo')}" if added else f"{name} already has these photos")


def enroll_many(files: list[UploadedFile]) -> None:
    if not files:
        return
    recognizer, entries, unusable = backend.recognizer(), *_examined(files)
    planned = [*recognizer.enroll_many(entries, agreed=True, preview=True), *unusable]
    preview = st.empty()
    with preview.container():
        people = counted(len({one.name for one in planned}), "person", "people")
        st.markdown(f"**Preview** of {counted(len(files), 'photo')} of {people}: {_tally(planned, 'to enroll')}.")
        per_person = {name: Counter[str]() for name in dict.fromkeys(one.name for one in planned)}
        for one in planned:
            per_person[one.name][one.status] += 1
        titles = {"enrolled": "New photos", "already_enrolled": "Already enrolled", "rejected": "Refused"}
        rows = [
            {"Name": name} | {title: own[status] for status, title in titles.items()}
            for name, own in per_person.items()
        ]
        st.dataframe(rows, hide_index=True)
        _remarks(planned)
        warned = [(one.path, one.warnings) for one in planned if one.warnings]
        with_warned = bool(warned) and st.checkbox(
            f"Also enroll the {counted(len(warned), 'photo')} with a warning", key=f"enroll.warned.{warned}"
        )
        agreed = st.checkbox("All of them agreed to be enrolled")
        chosen = [
            entry
            for entry, one in zip(entries, planned, strict=False)
            if one.status == "enrolled" and (with_warned or not one.warnings)
        ]
        if not st.button("Enroll all", type="primary", disabled=not (agreed and chosen)):
            return
    update, outcomes = widgets.progress_bar("Enrolling"), []
    for outcome in recognizer.enroll_many(chosen, agreed=True):
        outcomes.append(outcome)
        update(len(outcomes), len(chosen))
    outcomes += [one for one in planned if one.status != "enrolled"]
    with preview.container():
        left_out = f" {counted(len(warned), 'photo')} with a warning left out." if warned and not with_warned else ""
        st.success(f"{_tally(outcomes, 'enrolled')}.{left_out}")
        _remarks(outcomes)


def _examined(files: list[UploadedFile]) -> tuple[list[tuple[str, Portrait]], list[Enrollment]]:
    """The faces that can be enrolled, and the results of the other photos. Each upload is embedded once."""
    key = (backend.recognizer().pack, *(file.file_id for file in files))
    if st.session_state.get("enroll.many", (None,))[0] != key:
        update, entries, unusable = widgets.progress_bar("Checking photos"), [], []
        found = backend.recognizer().portrait_many(file.getvalue() for file in files)
        for done, (file, face) in enumerate(zip(files, found, strict=True), 1):
            name = widgets.name_in_upload(file.name)
            if refusal := face if isinstance(face, PhotoError) else face.refusal:
                unusable.append(Enrollment(file.name, name, "rejected", str(refusal)))
            elif isinstance(face, Portrait):
                entries.append((name, replace(face, path=file.name)))
            update(done, len(files))
        st.session_state["enroll.many"] = key, (entries, unusable)
    examined: tuple[list[tuple[str, Portrait]], list[Enrollment]] = st.session_state["enroll.many"][1]
    return examined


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
