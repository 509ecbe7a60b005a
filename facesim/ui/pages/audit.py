"""The gallery page's audit tab."""

from functools import partial

import streamlit as st

from facesim.errors import FacesimError
from facesim.gallery.maintenance.audit import Finding
from facesim.gallery.sample import Sample
from facesim.ui import backend, dialogs, widgets
from facesim.ui.jobs import Job
from facesim.ui.navigation import address_of, go_to
from facesim.ui.pages import photo_actions
from facesim.ui.state import remembered
from facesim.ui.text import plain, tell
from facesim.words import counted

_FINDINGS_ON_A_PAGE, _CROPS_SHOWN = 10, 3
_OPEN, _DISMISSED = "To look at", "Dismissed"
_TITLES = {
    "same_person": "One person, two names",
    "wrong_photo": "Wrong photo",
    "look_alike": "Look-alikes",
    "weak": "Poor photos",
}


def _start_audit() -> Job[list[Finding]]:
    gallery = backend.gallery()
    return Job("Comparing everybody with everybody", lambda progress: gallery.audit(with_dismissed=True))


def show() -> None:
    bar = widgets.toolbar()
    wants_dismissed = widgets.switch(bar, "Show", (_OPEN, _DISMISSED), "audit.show") == _DISMISSED
    every = remembered("findings", backend.people_and_settings(), _start_audit).outcome()
    if every is None:
        return
    findings = [finding for finding in every if finding.dismissed == wants_dismissed]
    dismissed = sum(finding.dismissed for finding in every)
    bar.caption(f"{counted(len(every) - dismissed, 'finding')}, the worst first. {dismissed:,} dismissed.")
    if not findings and wants_dismissed:
        st.info("Findings that you dismiss are kept here, and can be brought back.")
    elif not findings:
        st.success(
            "No double names, misfiled photos, look-alikes or poor photos are left.", icon=":material/check_circle:"
        )
    cards = st.container()
    rows = widgets.page_of(len(findings), _FINDINGS_ON_A_PAGE, f"audit.page.{wants_dismissed}", st.container())
    for finding in findings[rows]:
        with cards.container(border=True):
            _show(finding, f"audit.{finding.kind}.{finding.photo_id}.{[person.id for person in finding.people]}")


def _show(finding: Finding, key: str) -> None:
    owner = finding.people[0]
    photos = [backend.gallery().photos(person.id) for person in finding.people]
    suspect = [photo for photo in photos[0] if photo.id == finding.photo_id]
    with st.container(gap=None):
        st.markdown(f"**{_TITLES[finding.kind]}**")
        st.text(str(finding))
    can_remove = bool(suspect) and not finding.dismissed
    with st.container(horizontal=True, gap="medium"):
        if suspect and not finding.is_either_photo:
            _crops("This photo", suspect, finding, key if can_remove else None)
        for person, own in zip(finding.people, photos, strict=True):
            rest = own if finding.is_either_photo else [photo for photo in own if photo not in suspect]
            # Of two photos, the one that the audit did not point at may be the wrong one as well.
            _crops(
                finding.label_of(person),
                rest,
                finding,
                key if can_remove and person is owner and len(own) == 2 else None,
            )
    with st.container(horizontal=True):
        if finding.dismissed:
            st.button("Bring back", key=f"{key}.restore", on_click=partial(_set_aside, finding, dismissed=False))
        else:
            _fixes(finding, suspect, key)
            dismiss = partial(_set_aside, finding, dismissed=True)
            st.button("Dismiss", key=f"{key}.dismiss", on_click=dismiss, help="It is fine as it is.")


def _crops(title: str, photos: list[Sample], finding: Finding, key_to_remove: str | None) -> None:
    with st.container(width=max(120 * len(shown := photos[:_CROPS_SHOWN]), 140), gap="xsmall"):
        with st.container(horizontal=True, gap="xsmall"):
            for photo in shown:
                with st.container(width=112, gap="xsmall"):
                    widgets.crop(photo.crop)
                    if key_to_remove:
                        photo_actions.remove_button(finding.people[0], photo, key_to_remove)
        st.text(title)


def _fixes(finding: Finding, suspect: list[Sample], key: str) -> None:
    owner, other = finding.people[0], finding.people[-1]
    if finding.kind == "same_person":
        for going, staying in ((other, owner), (owner, other)):
            if st.button(
                f"Merge into {plain(finding.label_of(staying))}",
                key=f"{key}.merge.{staying.id}",
                icon=":material/merge:",
            ):
                dialogs.show("Merge", partial(photo_actions.confirm_merge, going, staying))
    elif suspect:
        if other is not owner and st.button(f"Move it to {plain(finding.label_of(other))}", key=f"{key}.move"):
            dialogs.show("Move this photo", partial(photo_actions.confirm_move, owner, suspect[0], other))
    elif st.button("Add better photos", key=f"{key}.add", icon=":material/add_a_photo:"):
        go_to(address_of("add-photos", person=min(finding.people, key=lambda person: person.photos).id))


def _set_aside(finding: Finding, *, dismissed: bool) -> None:
    try:
        (backend.gallery().dismiss if dismissed else backend.gallery().restore)(finding)
    except FacesimError as error:
        tell(f"It was not {'dismissed' if dismissed else 'brought back'}. {error}", as_asked=False)
    else:
        tell(
            f"Dismissed. It can be brought back under “{_DISMISSED}”." if dismissed else f"It is back under “{_OPEN}”."
        )
