"""The gallery page's audit tab."""

from functools import partial

import streamlit as st

from facesim.errors import FacesimError
from facesim.gallery.maintenance.audit import Finding
from facesim.gallery.sample import Sample
from facesim.person import Person
from facesim.ui import backend, dialogs, widgets
from facesim.ui.jobs import Job
from facesim.ui.navigation import address_of, go_to
from facesim.ui.pages import photo_actions
from facesim.ui.state import remembered
from facesim.ui.text import plain, queue_toast
from facesim.words import counted

_FINDINGS_ON_A_PAGE = 10
_CROPS_SHOWN = 3
_OPEN = "To review"
_DISMISSED = "Dismissed"
_TITLES = {
    "same_person": "One face under two names",
    "wrong_photo": "Wrong photo",
    "look_alike": "Look-alikes",
    "weak": "Poor photos",
}


def _start_audit() -> Job[list[Finding]]:
    gallery = backend.gallery()
    return Job("Checking the gallery", lambda progress: gallery.audit(with_dismissed=True))


def show() -> None:
    bar = widgets.toolbar()
    wants_dismissed = widgets.switch(bar, "Show", (_OPEN, _DISMISSED), "audit.show") == _DISMISSED
    job = remembered("findings", backend.people_and_settings(), _start_audit)
    all_findings = job.outcome()
    if all_findings is None:
        return
    findings = [finding for finding in all_findings if finding.dismissed == wants_dismissed]
    dismissed = sum(finding.dismissed for finding in all_findings)
    bar.caption(f"{counted(len(all_findings) - dismissed, 'finding')}, the worst first. {dismissed:,} dismissed.")
    if not findings and wants_dismissed:
        st.info("Findings that you dismiss are listed here. You can restore them at any time.")
    elif not findings:
        st.success(
            "No duplicates, wrong photos, look-alikes or poor photos are left to review.",
            icon=":material/check_circle:",
        )
    cards = st.container()
    rows = widgets.page_of(len(findings), _FINDINGS_ON_A_PAGE, f"audit.page.{wants_dismissed}", st.container())
    for finding in findings[rows]:
        person_ids = [person.id for person in finding.people]
        with cards.container(border=True):
            _show_finding(finding, f"audit.{finding.kind}.{finding.photo_id}.{person_ids}")


def _show_finding(finding: Finding, key: str) -> None:
    owner = finding.people[0]
    photos = [backend.gallery().photos(person.id) for person in finding.people]
    suspect = [photo for photo in photos[0] if photo.id == finding.photo_id]
    with st.container(gap=None):
        st.markdown(f"**{_TITLES[finding.kind]}**")
        st.text(str(finding))
    is_a_duplicate = finding.kind == "same_person"
    if is_a_duplicate and not finding.dismissed:
        st.caption("If they are one person, merge them. If a photo is under the wrong name, remove that photo.")
    with st.container(horizontal=True, gap="medium", vertical_alignment="bottom" if is_a_duplicate else "top"):
        if suspect and not finding.is_either_photo:
            _show_crops("This photo", owner, suspect, key, is_removable=not finding.dismissed)
        for person, person_photos in zip(finding.people, photos, strict=True):
            if finding.is_either_photo:
                shown = person_photos
            else:
                shown = [photo for photo in person_photos if photo not in suspect]
            # Of two photos, the one that the audit did not point at may be the wrong one as well.
            is_one_of_two = bool(suspect) and person is owner and len(person_photos) == 2
            is_removable = (is_a_duplicate or is_one_of_two) and not finding.dismissed
            _show_crops(finding.label_of(person), person, shown, key, is_removable=is_removable)
    with st.container(horizontal=True):
        if finding.dismissed:
            st.button("Restore", key=f"{key}.restore", on_click=partial(_set_dismissed, finding, dismissed=False))
        else:
            _offer_fixes(finding, suspect, key)
            dismiss = partial(_set_dismissed, finding, dismissed=True)
            st.button(
                "Dismiss", key=f"{key}.dismiss", on_click=dismiss, help="This is not a mistake. Hide the finding."
            )


def _show_crops(title: str, owner: Person, photos: list[Sample], key: str, *, is_removable: bool) -> None:
    shown = photos[:_CROPS_SHOWN]
    with st.container(width=max(120 * len(shown), 140), gap="xsmall"):
        st.text(title)
        with st.container(horizontal=True, gap="xsmall"):
            for photo in shown:
                with st.container(width=112, gap="xsmall"):
                    widgets.crop(photo.crop)
                    if is_removable:
                        photo_actions.remove_button(owner, photo, key)


def _offer_fixes(finding: Finding, suspect: list[Sample], key: str) -> None:
    owner = finding.people[0]
    other = finding.people[-1]
    if finding.kind == "same_person":
        for source, target in ((other, owner), (owner, other)):
            if st.button(
                f"Merge into {plain(finding.label_of(target))}",
                key=f"{key}.merge.{target.id}",
                icon=":material/merge:",
            ):
                dialogs.show("Merge", partial(photo_actions.confirm_merge, source, target))
    elif suspect:
        if other is not owner and st.button(f"Move it to {plain(finding.label_of(other))}", key=f"{key}.move"):
            dialogs.show("Move this photo", partial(photo_actions.confirm_move, owner, suspect[0], other))
    elif st.button("Add better photos", key=f"{key}.add", icon=":material/add_a_photo:"):
        with_fewest_photos = min(finding.people, key=lambda person: person.photos)
        go_to(address_of("add-photos", person=with_fewest_photos.id))


def _set_dismissed(finding: Finding, *, dismissed: bool) -> None:
    try:
        if dismissed:
            backend.gallery().dismiss(finding)
        else:
            backend.gallery().restore(finding)
    except FacesimError as error:
        action = "dismissed" if dismissed else "restored"
        queue_toast(f"The finding was not {action}. {error}", as_asked=False)
        return
    if dismissed:
        queue_toast(f"Dismissed. You can restore it under “{_DISMISSED}”.")
    else:
        queue_toast(f"Restored. The finding is under “{_OPEN}”.")
