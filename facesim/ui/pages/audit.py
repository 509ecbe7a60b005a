"""The gallery page's audit tab."""

import streamlit as st

from facesim.gallery.person import Person
from facesim.gallery.records import Finding
from facesim.ui import backend, widgets
from facesim.ui.navigation import go_to
from facesim.ui.text import explained, saved
from facesim.words import counted

_FINDINGS_SHOWN, _CROPS_SHOWN = 20, 3
_TITLES = {
    "same_person": "One person, two names",
    "wrong_photo": "Wrong photo",
    "look_alike": "Look-alikes",
    "weak": "Weak enrollment",
}


def show() -> None:
    with st.spinner("Comparing everybody with everybody"):
        findings = backend.gallery().audit()
    if not findings:
        st.success(
            "No double names, misfiled photos, look-alikes or weak enrollments were found.",
            icon=":material/check_circle:",
        )
        return
    st.caption(f"{counted(len(findings), 'finding')}, the worst first")
    for finding in findings[:_FINDINGS_SHOWN]:
        with st.container(border=True):
            st.markdown(
                f"**{_TITLES[finding.kind]}** · {'quality' if finding.kind == 'weak' else 'score'} {finding.score:.2f}"
            )
            st.text(str(finding))
            _crops(finding)
            with st.container(horizontal=True):
                _fixes(finding, f"audit.{finding.kind}.{finding.photo_id}.{[person.id for person in finding.people]}")


def _crops(finding: Finding) -> None:
    photos = [backend.gallery().photos(person.id) for person in finding.people]
    groups = [("This photo", [photo for photo in photos[0] if photo.id == finding.photo_id])]
    groups += [
        (person.name, [p for p in own if p.id != finding.photo_id])
        for person, own in zip(finding.people, photos, strict=True)
    ]
    with st.container(horizontal=True, gap="large"):
        for title, own in filter(lambda group: group[1], groups):
            with st.container(width="content", gap="xsmall"):
                with st.container(horizontal=True, width="content", gap="xsmall"):
                    for photo in own[:_CROPS_SHOWN]:
                        widgets.crop(photo.crop)
                st.text(title)


@st.dialog("Merge")
def _merge(going: Person, staying: Person) -> None:
    with explained():
        st.text(f"The photos and visits of {going.label} go to {staying.label}.")
        for line in backend.gallery().preview_merge(going.id, staying.id).summary():
            st.text(line)
        if st.button("Merge for good", type="primary"):
            backend.gallery().merge(going.id, staying.id)
            saved(f"Merged into {staying.name}")


def _fixes(finding: Finding, key: str) -> None:
    gallery, owner, other = backend.gallery(), finding.people[0], finding.people[-1]
    if finding.kind == "same_person":
        for label, going, staying in (
            ("Merge under the first name", other, owner),
            ("Merge under the second", owner, other),
        ):
            if st.button(label, key=f"{key}.{label}", type="primary" if staying is owner else "secondary"):
                _merge(going, staying)
    elif finding.photo_id:
        if st.button("Remove the photo", key=f"{key}.remove", type="primary"):
            gallery.remove_photos(owner.id, finding.photo_id)
            saved("Removed the photo")
        if other is not owner and st.button("Move it to the other person", key=f"{key}.move"):
            gallery.move_photo(finding.photo_id, other.id)
            saved(f"Moved the photo to {other.name}")
    elif st.button("Add better photos", key=f"{key}.add", type="primary"):
        go_to("enroll", person=str(min(finding.people, key=lambda person: person.photos).id))
    if st.button("Dismiss for good", key=f"{key}.dismiss"):
        gallery.dismiss(finding)
        saved("Dismissed")
