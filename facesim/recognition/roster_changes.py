"""Describing to the user what a roster's step changes."""

from datetime import date
from functools import partial
from typing import Literal

from facesim.person import TITLES, Person, has_expired, shown
from facesim.recognition.results import Portrait
from facesim.recognition.roster import Change
from facesim.recognition.roster_steps import Step
from facesim.words import counted


def foreseen_change(step: Step) -> Change | None:
    """Return the change that a step will make, or None if only the enrollment check can tell."""
    member = step.member
    if step.has_left and step.person is None and not member.problem:
        return Change(member.external_id, step.name, "unchanged")
    if member.problem and not step.expires and not step.stops_being_matched:
        return Change(member.external_id, step.name, "rejected", member.problem)
    if step.person and not step.portraits:
        return change_without_photos(step)
    return None


def change_without_photos(step: Step) -> Change:
    return change_of(step, step.person, [], [], step.unusable)


def _describe_edits(step: Step, person: Person | None) -> list[str]:
    """Write a sentence on each changed field. For a joiner, the name and empty fields are left out."""
    sentences = []
    for key, value in step.edits.items():
        if person is None and (not value or key == "name"):
            continue
        sentence = f"{TITLES[key]}: {shown(value) or 'none'}"
        before = shown(getattr(person, key)) if person else None
        sentences.append(f"{sentence} (was {before})." if before else f"{sentence}.")
    return sentences


def change_of(
    step: Step, person: Person | None, new: list[Portrait], warnings: list[str], refusals: list[str]
) -> Change:
    """Describe what a step changes. `person` is as they were before it, and `new` holds the added portraits."""
    edits = _describe_edits(step, person)
    if person is None and has_expired(step.fields["expiry"]):
        warnings = [*warnings, "Their last day has passed, so they are not recognised until renewed."]
    if step.declines and person and person.photos:
        edits.append("They do not agree, so they are no longer recognised. You can erase their photos on their page.")
    elif step.declines and person:
        edits.append("They do not agree to be enrolled.")
    elif step.agrees_again:
        edits.append("They agree again.")
    if new:
        edits.append(f"{counted(len(new), 'new photo')}.")
    elif person is None:
        edits.append("No photo, so they must be checked in by hand.")
    remarks = edits + refusals + step.remarks + step.member.missing_photos
    change = partial(
        Change,
        step.member.external_id,
        step.name_or_that_of(person),
        reason=" ".join(remarks) or None,
        warnings=warnings,
        refused_photos=len(refusals),
        needs_consent=bool(new) and not (person and (person.photos or person.consent)),
    )
    if person is None:
        lacking = 0 if new or not step.takes_photos else len(step.member.missing_photos)
        return change("added", without_photo=not new, refused_photos=len(refusals) + lacking)
    if step.expires:
        return change("left", reason=" ".join(["The roster says that they have left.", *remarks]))
    gains = _gain_of(person, step.fields["expiry"])
    if edits:
        return change("updated", gains=gains)
    if refusals:
        return change("rejected", gains=gains)
    return change("unchanged", gains=gains)


def _gain_of(person: Person, expiry: date | None) -> Literal["access", "no_last_day"] | None:
    if person.expired and not has_expired(expiry):
        return "access"
    if person.expiry and expiry is None:
        return "no_last_day"
    return None
