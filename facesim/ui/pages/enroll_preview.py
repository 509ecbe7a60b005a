"""Enrolling many people at once: the preview of the check, the question of consent, and the outcome."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import streamlit as st

from facesim.person import Person
from facesim.recognition.results import Enrollment, Portrait
from facesim.ui import backend, widgets, workspace
from facesim.ui.jobs import Job, Progress
from facesim.ui.state import remembered
from facesim.ui.text import plain
from facesim.words import counted

Entry = tuple[str | Person, Portrait] | tuple[str, Portrait, dict[str, bool]]
_MAX_NAMES_LISTED = 10
_MAX_REMARKS_AS_TEXT = 10
_TITLES = {"enrolled": "New photos", "already_enrolled": "Already enrolled", "rejected": "Refused"}


@dataclass(frozen=True)
class Route:
    """What differs between the ways of enrolling many people."""

    job: str
    """The name of the workspace's job that saves."""
    advice: str
    """What to do about a refused photo."""
    keep: int | None = None
    has_group_photos: bool = False
    """Whether a remark must name the person, because the photo's path does not."""


@dataclass(frozen=True)
class Checked:
    entries: list[Entry]
    unusable: list[Enrollment]


@dataclass(frozen=True)
class Plan:
    judged: list[tuple[Entry, Enrollment]]
    """The entries with what would become of them, without those that `keep` leaves out."""
    unusable: list[Enrollment]

    @property
    def outcomes(self) -> list[Enrollment]:
        return [*(outcome for _, outcome in self.judged), *self.unusable]


@dataclass(frozen=True)
class Saved:
    outcomes: list[Enrollment]
    left_out: list[Enrollment]


def plan_for(route: Route, checked: Checked, inputs: object) -> Plan | None:
    """Return what saving would do to the gallery as it is now. Until that is known, draw a progress bar."""
    inputs_now = route, inputs, backend.people_and_settings()
    comparing = remembered("comparing", inputs_now, lambda: Job("Comparing faces", partial(_plan, route, checked)))
    return comparing.outcome()


def _plan(route: Route, checked: Checked, progress: Progress) -> Plan:
    outcomes = _enroll(route, checked.entries, progress, preview=True)
    judged = [(entry, outcome) for entry, outcome in zip(checked.entries, outcomes, strict=True) if not outcome.surplus]
    return Plan(judged, checked.unusable)


def _enroll(route: Route, entries: list[Entry], progress: Progress, *, preview: bool) -> list[Enrollment]:
    outcomes = []
    results = backend.recognizer().enroll_many(entries, keep=route.keep, agreed=True, preview=preview)
    for entry, outcome in zip(entries, results, strict=True):
        who = entry[0]
        # The label tells namesakes apart.
        outcomes.append(replace(outcome, name=who.label) if isinstance(who, Person) else outcome)
        progress(len(outcomes), len(entries))
    return outcomes


def show_totals(plan: Plan) -> None:
    planned = plan.outcomes
    people = counted(len({outcome.name for outcome in planned}), "person", "people")
    st.markdown(f"**Preview** of {counted(len(planned), 'photo')} of {people}: {_tally(planned, 'to enroll')}.")


def show_people(outcomes: list[Enrollment]) -> None:
    per_person: dict[str, Counter[str]] = defaultdict(Counter)
    for outcome in outcomes:
        per_person[outcome.name][outcome.status] += 1
    rows = []
    for name, counts in per_person.items():
        cells = {title: counts[status] for status, title in _TITLES.items()}
        rows.append({"Name": name, **cells})
    widgets.table(rows)


def offer(route: Route, plan: Plan, key: str) -> bool:
    """Draw the refusals, the warnings and the question of consent. Return whether saving has just been started."""
    planned = plan.outcomes
    _show_remarks(route, planned)
    warned = [outcome for outcome in planned if outcome.warnings]
    if warned:
        distinct_names = dict.fromkeys(outcome.name for outcome in warned)
        names = plain(", ".join(islice(distinct_names, _MAX_NAMES_LISTED)))
        if len(distinct_names) > _MAX_NAMES_LISTED:
            names += " and others"
        st.warning(f"Photos with a warning are left out unless you tick the box below. This affects {names}.")
    remarks = [(outcome.name, outcome.path, outcome.warnings) for outcome in warned]
    with_warned = bool(warned) and st.checkbox(
        f"Also enroll the {counted(len(warned), 'photo')} with a warning", key=f"{key}.warned.{remarks}"
    )
    agreed = st.checkbox("All of them agreed to be enrolled", key=f"{key}.consent")
    new = [(entry, outcome) for entry, outcome in plan.judged if outcome.status == "enrolled"]
    chosen = [entry for entry, outcome in new if with_warned or not outcome.warnings]
    may_save = agreed and bool(chosen)
    if not (st.button("Enroll all", type="primary", disabled=not may_save) and may_save):
        return False
    rest = [outcome for outcome in planned if outcome.status != "enrolled"]
    left_out = [] if with_warned else [outcome for _, outcome in new if outcome.warnings]

    def save(progress: Progress) -> Saved:
        return Saved([*_enroll(route, chosen, progress, preview=False), *rest], left_out)

    workspace.current().start(route.job, "Enrolling", save, saves=True)
    return True


def show_outcome(route: Route) -> Saved | None:
    """Draw the progress of saving, and then what was saved."""
    saved: Saved | None = workspace.current().jobs[route.job].outcome()
    if saved:
        left_out = saved.left_out
        rest = f" {counted(len(left_out), 'photo')} with a warning left out." if left_out else ""
        show_message = st.warning if left_out or any(outcome.reason for outcome in saved.outcomes) else st.success
        show_message(f"{_tally(saved.outcomes, 'enrolled')}.{rest}")
        _show_remarks(route, saved.outcomes, left_out)
    return saved


def _tally(outcomes: list[Enrollment], verb: str) -> str:
    counts = Counter(outcome.status for outcome in outcomes)
    rest = f"{counts['already_enrolled']:,} already enrolled, {counts['rejected']:,} refused"
    return f"{counted(counts['enrolled'], 'photo')} {verb}, {rest}"


def _show_remarks(route: Route, outcomes: list[Enrollment], left_out: Sequence[Enrollment] = ()) -> None:
    """List the refused photos and those with a warning. A long list is a table, which can be searched and saved."""

    def remark_on(outcome: Enrollment, result: str, why: str) -> dict[str, str]:
        photo = f"{outcome.name} in {outcome.path}" if route.has_group_photos else outcome.path
        return {"Photo": photo or "", "Result": result, "Why": why}

    remarks = []
    for outcome in outcomes:
        if outcome.error:
            remarks.append(remark_on(outcome, "Refused", outcome.error.without_flags))
        elif outcome.warnings:
            remarks.append(remark_on(outcome, "Warning", " ".join(outcome.warnings)))
    for outcome in left_out:
        remarks.append(remark_on(outcome, "Left out", " ".join(outcome.warnings)))

    if len(remarks) > _MAX_REMARKS_AS_TEXT:
        widgets.table(remarks)
    elif remarks:
        with st.container(border=True):
            for remark in remarks:
                colour = "red" if remark["Result"] == "Refused" else "orange"
                photo = plain(remark["Photo"])
                why = plain(remark["Why"])
                st.markdown(f":{colour}-badge[{remark['Result']}] **{photo}**  \n{why}")
    if any(outcome.error for outcome in outcomes):
        st.caption(route.advice)
