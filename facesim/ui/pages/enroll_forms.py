"""The forms that enroll one person. A doubtful photo is saved only after a warning and a second click."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, NoReturn

import streamlit as st

from facesim.errors import (
    FacesimError,
    InvalidInputError,
    NameTakenError,
    NotFoundError,
    NotOnePersonError,
    SharedNameError,
)
from facesim.person import DETAILS, Person
from facesim.recognition.results import Enrollment, Portrait
from facesim.ui import backend, fields
from facesim.ui.navigation import page_state
from facesim.ui.state import fresh_key, renew
from facesim.ui.text import errors_on_page, plain
from facesim.words import counted

_Entries = list[tuple[str | Person, Portrait]]
_NO_NAME_YET = "this person"
_DETAILS_TITLE = "ID, groups, last day and note"
_KINDS_IN_ORDER = ("line", "groups", "day", "paragraph")
_POOR_PHOTOS_LABEL = "Enroll poor photos too"
_ADVICE: dict[type[FacesimError], str] = {
    NameTakenError: f"Correct the external id, or tick “{fields.NAMESAKE_LABEL}”.",
    NotOnePersonError: "Keep only one person's photos. To sort them by person, choose “Many people”.",
    SharedNameError: f"Type this person's external id under “{_DETAILS_TITLE}”.",
}
"""What the form's own controls can do about a refusal."""


@dataclass(frozen=True)
class _Typed:
    name: str
    details: dict[str, Any]
    is_a_namesake: bool


@dataclass(frozen=True)
class _Objections:
    """What a preview of the enrollment found."""

    refusals: list[str]
    can_be_forced: bool
    warnings: list[str]
    person_id: int | None
    """The enrolled person who would get the photos, or None for somebody new."""


def enrollment_form(
    portraits: list[Portrait],
    key: str,
    *,
    known: Person | None,
    how_to_begin: str = "",
    on_saved: Callable[[int, str], NoReturn],
) -> None:
    """Draw the form that enrolls these portraits, with consent and through the enrollment check. It fits a dialog too.

    Args:
        portraits: The faces to enroll.
        key: The key under which the form keeps all its state. The form is empty again after saving.
        known: The person who gets the portraits. With None, the form asks for a name.
        how_to_begin: What to tell the user while there are no portraits.
        on_saved: Called after saving, with the person's id and a message that says what was stored.
    """
    with errors_on_page():
        if known:
            known = still_enrolled(known.id)
        # What was typed or agreed to for one person must not carry over to another.
        person_key = f"{fresh_key(key)}.{known.id if known else 'new'}"
        saved = _draw_and_enroll(portraits, person_key, known, how_to_begin)
        if saved:
            person_id, message = saved
            renew(key)
            on_saved(person_id, message)


def member_form(key: str, *, on_saved: Callable[[int, str], NoReturn]) -> None:
    """Draw the form that adds a member without a photo. It shares its fields with `enrollment_form` of the same key."""
    st.markdown("**Add a member without a photo**")
    st.caption("The camera cannot recognise them, so staff check them in by hand. You can add photos later.")
    typed = _draw_fields(None, f"{fresh_key(key)}.new")
    if not st.button("Add the member", type="primary", icon=":material/person_add:", width="stretch"):
        return
    try:
        fields.check_finished(typed.details)
        added = backend.gallery().add(typed.name, namesake=typed.is_a_namesake, **typed.details)
    except FacesimError as error:
        st.error(plain(_with_advice(error)), icon=":material/error:")
        return
    renew(key)
    on_saved(added.id, f"Added {added.label} without a photo")


def still_enrolled(person_id: int) -> Person:
    """Return the person whom photos are to be added to, as they are now."""
    found = backend.gallery().people_among([person_id])
    if not found:
        raise NotFoundError("This person was deleted or merged with somebody else, so no photo can be added to them.")
    return found[0]


def _draw_fields(known: Person | None, key: str) -> _Typed:
    if known:
        st.markdown(f"More photos of **{plain(known.label)}**")
        name = known.name
    else:
        name = st.text_input("Name", key=f"{key}.name")
    # The day of consent is not typed in: a box records it. An enrollment never replaces an external id.
    left_out = ("consent", "external_id") if known and known.external_id else ("consent",)
    with st.expander("Groups, last day and note" if "external_id" in left_out else _DETAILS_TITLE):
        details = {
            field: fields.detail_input(field, None, f"{key}.detail.{field}", earliest=date.today())
            for field in sorted(DETAILS, key=lambda field: _KINDS_IN_ORDER.index(DETAILS[field].kind))
            if field not in left_out
        }
        is_a_namesake = False if known else fields.namesake_box(f"{key}.namesake")
    return _Typed(name, details, is_a_namesake)


def _draw_and_enroll(
    portraits: list[Portrait], key: str, known: Person | None, how_to_begin: str
) -> tuple[int, str] | None:
    """Draw the form. Once it has saved, return the person's id and a message."""
    typed = _draw_fields(known, key)
    is_replacing = _asks_to_replace(known, key)
    agreed = st.checkbox("This person agreed to be enrolled", key=f"{key}.consent")
    has_poor = any(portrait.problem for portrait in portraits)
    with_poor = has_poor and st.checkbox(_POOR_PHOTOS_LABEL, key=f"{key}.force")
    accepted = [replace(portrait, problem=None) for portrait in portraits if with_poor or not portrait.problem]
    is_clicked = st.button(
        "Enroll", f"{key}.enroll", type="primary", icon=":material/person_add:", disabled=not accepted, width="stretch"
    )
    if not accepted:
        advice = f"Use a better photo, or tick “{_POOR_PHOTOS_LABEL}”." if portraits else how_to_begin
        if advice:
            st.caption(advice)
        return None
    if is_clicked and not agreed:
        raise InvalidInputError("Confirm that this person agreed, by ticking the box above.")
    if is_clicked:
        page_state()[f"{key}.was_clicked"] = True
    is_submitted = agreed and f"{key}.was_clicked" in page_state()

    entries, options = _request(accepted, known, typed, is_submitted=is_submitted)
    options["replace"] = is_replacing
    objections = _check(entries, options)
    if is_clicked and not (objections.refusals or objections.warnings):
        return _save(entries, options)
    for refusal in objections.refusals:
        st.error(plain(refusal), icon=":material/block:")
    for warning in objections.warnings:
        st.warning(plain(warning), icon=":material/warning:")
    if is_submitted and _is_overruled(objections, f"{key}.{typed.name}", is_replacing=is_replacing):
        return _save(entries, options | {"force": bool(objections.refusals)})
    if objections.person_id and not (known or typed.is_a_namesake):
        st.caption(
            "This name is already in the gallery, so the photos are added to that person. If this is somebody else, "
            f"give them their own external id and tick “{fields.NAMESAKE_LABEL}”."
        )
    return None


def _asks_to_replace(known: Person | None, key: str) -> bool:
    """Draw the box that replaces the person's photos, for a user who may erase them. Return whether it is ticked."""
    if not (known and known.photos and backend.is_owner()):
        return False
    return st.checkbox("Replace their earlier photos", key=f"{key}.replace")


def _request(
    portraits: list[Portrait], known: Person | None, typed: _Typed, *, is_submitted: bool
) -> tuple[_Entries, dict[str, Any]]:
    """Return the arguments of `enroll_many`. Until the form is submitted, unfinished fields are left out of them."""
    if not (is_submitted or typed.name.strip()):
        # A placeholder name lets the preview report a face that is already enrolled before a name is typed.
        return [(_NO_NAME_YET, portrait) for portrait in portraits], {}
    if not typed.name.strip():
        raise InvalidInputError("Type the person's name.")
    options: dict[str, Any] = {
        "agreed": True,
        "namesakes": "always" if typed.is_a_namesake else "never",
        "may_renew_consent": True,
        **typed.details,
    }
    if is_submitted:
        fields.check_finished(typed.details)
    else:
        options |= {field: None for field, detail in DETAILS.items() if detail.kind == "day"}
    return [(known or typed.name, portrait) for portrait in portraits], options


def _check(entries: _Entries, options: dict[str, Any]) -> _Objections:
    def preview(*, force: bool) -> list[Enrollment]:
        return list(backend.recognizer().enroll_many(entries, force=force, preview=True, **options))

    unforced = preview(force=False)
    forced = unforced if all(unforced) else preview(force=True)
    can_be_forced = all(forced)
    refused = unforced if can_be_forced else forced
    refusals = [[_with_advice(outcome.error)] if outcome.error else [] for outcome in refused]
    # Force turns a refusal into a warning, which need not be shown again.
    warnings = [
        [warning for warning in outcome.warnings if not any(refusal.startswith(warning) for refusal in of_photo)]
        for outcome, of_photo in zip(forced, refusals, strict=True)
    ]
    paths = [outcome.path for outcome in forced]
    return _Objections(_listed(refusals, paths), can_be_forced, _listed(warnings, paths), forced[0].id)


def _with_advice(error: FacesimError) -> str:
    advice = _ADVICE.get(type(error))
    return f"{error.without_flags} {advice}" if advice else error.without_flags


def _listed(messages_by_photo: list[list[str]], paths: list[str | None]) -> list[str]:
    """Return each message once. One that does not apply to all the photos begins with their names."""
    paths_by_message: dict[str, list[str | None]] = defaultdict(list)
    for messages, path in zip(messages_by_photo, paths, strict=True):
        for message in messages:
            paths_by_message[message].append(path)
    listed = []
    for message, own_paths in paths_by_message.items():
        names = ", ".join(path for path in own_paths if path)
        listed.append(f"{names}: {message}" if names and len(own_paths) < len(paths) else message)
    return listed


def _is_overruled(objections: _Objections, key: str, *, is_replacing: bool) -> bool:
    """Draw the controls that save in spite of the objections, and return whether they were used."""
    if not objections.can_be_forced or not (objections.refusals or objections.warnings):
        return False
    st.caption("Nothing is saved yet.")
    # The keys hold the objections, so that a click cannot confirm others than those that were on the page.
    key = f"{key}.{objections}"
    if objections.refusals and not st.checkbox("I am sure that this is the right person", key=f"{key}.force"):
        return False
    return st.button("Replace for good" if is_replacing else "Enroll anyway", key=f"{key}.anyway", width="stretch")


def _save(entries: _Entries, options: dict[str, Any]) -> tuple[int, str]:
    """Enroll the photos, and return the person's id and a message that says what was stored."""
    outcomes = list(backend.recognizer().enroll_many(entries, **options))
    # Another tab may have changed the gallery since these photos were checked.
    refusals = list(dict.fromkeys(_with_advice(outcome.error) for outcome in outcomes if outcome.error))
    person_id = next((outcome.id for outcome in outcomes if outcome.id), None)
    if person_id is None:
        raise InvalidInputError(" ".join(refusals))
    person = still_enrolled(person_id)
    name = person.label
    added = sum(outcome.status == "enrolled" for outcome in outcomes)
    if options["replace"] and not refusals:
        message = f"{name} now has only the {counted(person.photos, 'photo')} that you chose"
    elif options["replace"] and added:
        message = f"Replaced the earlier photos of {name} with {counted(added, 'new photo')}"
    elif not added:
        message = f"{name} already has these photos"
    elif added < person.photos:
        message = f"Added {counted(added, 'new photo')} to {name}"
    else:
        message = f"Enrolled {name} with {counted(added, 'new photo')}"
    if refusals:
        message += f". The other photos were refused: {' '.join(refusals)}"
    return person_id, message
