"""The form that enrolls one person. A doubtful photo is saved only after a warning and a second click."""

from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import Any

import streamlit as st

from facesim.errors import InvalidInputError, NotFoundError
from facesim.person import DETAILS, Person
from facesim.recognition.results import Enrollment, Portrait
from facesim.ui import backend, fields
from facesim.ui.navigation import page_state
from facesim.ui.state import renew
from facesim.ui.text import plain, queue_toast
from facesim.words import counted

_Entries = list[tuple[str | Person, Portrait]]
_NO_NAME_YET = "this person"


def add_without_a_photo(key: str) -> None:
    st.caption("For a member who has no photo yet, or wants none. They are checked in by hand.")
    name, details, namesake = _fields(None, key)
    if st.button("Add the member", type="primary", icon=":material/person_add:", width="stretch"):
        fields.check_finished(details)
        added = backend.gallery().add(name, namesake=namesake, **details)
        queue_toast(f"Added {added.name}, without a photo")
        _go_on_with(added.id)


def _fields(known: Person | None, key: str) -> tuple[str, dict[str, Any], bool]:
    """Draw the fields, and return the name, the details, and whether this is a namesake."""
    name = known.name if known else st.text_input("Name", st.query_params.get("name", ""), key=f"{key}.name")
    with st.expander("Id, groups, last day and note"):
        # The day of consent is not typed in: a box records it.
        given = {"external_id": known.external_id if known else None}
        details = {
            field: fields.detail_input(field, given.get(field), f"{key}.detail.{field}", earliest=date.today())
            for field in DETAILS
            if field != "consent"
        }
        namesake = False if known else fields.namesake_box(f"{key}.namesake")
        return name, details, namesake


def enroll_one(portraits: list[Portrait], key: str, how_to_begin: str) -> None:
    known = _person_asked_for()
    if known:
        st.text(f"More photos of {known.label}")
    name, details, namesake = _fields(known, key)
    agreed = st.checkbox("This person agreed to be enrolled", key=f"{key}.consent")
    has_poor = any(portrait.problem for portrait in portraits)
    with_poor = has_poor and st.checkbox("Enroll the poor photos too", key=f"{key}.force")
    accepted = [portrait for portrait in portraits if with_poor or not portrait.problem]
    entries: _Entries = [(known or name, replace(portrait, problem=None)) for portrait in accepted]
    options: dict[str, Any] = {
        "agreed": True,
        "namesakes": "always" if namesake else "never",
        **details,
        "may_renew_consent": True,
    }
    is_clicked = st.button(
        "Enroll", type="primary", icon=":material/person_add:", disabled=not entries, width="stretch"
    )
    if is_clicked and not agreed:
        raise InvalidInputError("Confirm that this person agreed.")
    page_state()["asked"] = is_clicked or page_state().get("asked", False)
    is_submitted = page_state()["asked"] and agreed
    if not entries:
        st.caption("Take a better photo, or tick the box for poor ones." if portraits else how_to_begin)
        return
    if is_submitted:
        fields.check_finished(details)
    else:
        options |= {field: None for field, detail in DETAILS.items() if detail.kind == "day"}
    if not (is_submitted or name.strip()):
        # A placeholder name lets the preview report a face that is already enrolled before a name is typed.
        entries = [(_NO_NAME_YET, portrait) for _, portrait in entries]
        options = {}
    refusals, warnings = _objections(entries, options)
    if is_clicked and not (refusals or warnings):
        _save(entries, options)
    for refusal in refusals:
        st.error(
            plain(refusal.replace("Force it if it is right all the same.", "Nothing is saved yet.")),
            icon=":material/block:",
        )
    for warning in warnings:
        st.warning(plain(warning), icon=":material/warning:")
    if not is_submitted:
        return
    # The keys hold the objections, so that a click cannot confirm others than those that were on the page.
    objections_key = f"{key}.{name}.{refusals}.{warnings}"
    force = bool(refusals) and st.checkbox("It is the right person all the same", key=f"{objections_key}.force")
    may_override = force if refusals else bool(warnings)
    if may_override and st.button("Enroll anyway", key=f"{objections_key}.anyway", width="stretch"):
        _save(entries, options | {"force": force})


def _person_asked_for() -> Person | None:
    if "person" not in st.query_params:
        return None
    with suppress(NotFoundError, ValueError):
        return backend.gallery().person(int(st.query_params["person"]))
    raise NotFoundError("This person was deleted or merged into another, so no photo can be added to them.")


def _objections(entries: _Entries, options: dict[str, Any]) -> tuple[list[str], list[str]]:
    """Return the refusals that force would override, and the warnings. Raise any other refusal."""
    forced = list(backend.recognizer().enroll_many(entries, force=True, preview=True, **options))
    unforced = list(backend.recognizer().enroll_many(entries, force=False, preview=True, **options))
    _raise_any_refusal(forced)

    def with_path(outcome: Enrollment, text: str) -> str:
        return f"{outcome.path}: {text}" if len(entries) > 1 and outcome.path else text

    refusals = [with_path(outcome, outcome.reason) for outcome in unforced if outcome.reason]
    warnings = []
    for forced_outcome, unforced_outcome in zip(forced, unforced, strict=True):
        refusal = unforced_outcome.reason or ""
        for warning in forced_outcome.warnings:
            if warning not in refusal:
                warnings.append(with_path(forced_outcome, warning))
    warnings += _replacements(forced[0].id, options)
    return list(dict.fromkeys(refusals)), list(dict.fromkeys(warnings))


def _replacements(person_id: int | None, typed: dict[str, Any]) -> list[str]:
    """Return a warning for each value of an enrolled person that the typed details would replace."""
    warnings = []
    for person in backend.gallery().people_among([person_id or 0]):
        for field, stored in (("note", person.note), ("expiry", person.expiry)):
            is_changed = typed.get(field) and typed[field] != stored
            # Having no last day means never expiring, so that is worth a warning too.
            if is_changed and (stored or field == "expiry"):
                old = f"“{stored}”" if stored else "none"
                warnings.append(
                    f"{DETAILS[field].title}: {person.name} has {old}. This replaces it with “{typed[field]}”."
                )
    return warnings


def _raise_any_refusal(outcomes: list[Enrollment]) -> None:
    for outcome in outcomes:
        if outcome.reason:
            raise InvalidInputError(outcome.reason)


def _save(entries: _Entries, options: dict[str, Any]) -> None:
    outcomes = list(backend.recognizer().enroll_many(entries, **options))
    stored = [outcome for outcome in outcomes if not outcome.reason]
    if not stored:
        _raise_any_refusal(outcomes)
    name = stored[0].name
    added = sum(outcome.status == "enrolled" for outcome in stored)
    # Another tab may have changed the gallery since these photos were checked.
    refused = "".join(f". Refused: {outcome.reason}" for outcome in outcomes if outcome.reason)
    done = f"Enrolled {name} with {counted(added, 'new photo')}" if added else f"{name} already has these photos"
    queue_toast(f"{done}{refused}", as_asked=not refused)
    _go_on_with(stored[0].id)


def _go_on_with(person_id: int | None) -> None:
    page_state().clear()
    page_state()["enrolled"] = person_id
    renew("enroll")
    st.query_params.clear()
    st.rerun()
