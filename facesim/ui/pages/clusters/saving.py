"""Saving the named clusters, through the same preview as a folder of named photos."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import streamlit as st

from facesim.errors import PhotoError
from facesim.person import Person
from facesim.recognition.clusters import PHOTOS_KEPT, ClusteredFace, faces_to_enroll
from facesim.recognition.naming import Naming, label_of
from facesim.recognition.results import Enrollment, Portrait
from facesim.ui import backend, widgets, workspace
from facesim.ui.jobs import Job, Progress
from facesim.ui.navigation import address_of, go_to, page_state
from facesim.ui.pages import enroll_preview, identify_many
from facesim.ui.pages.clusters.state import Album
from facesim.ui.pages.enroll_preview import Checked, Plan, Route, Saved
from facesim.ui.state import remembered
from facesim.words import counted

ROUTE = Route(
    job="enroll clusters",
    advice="If a face was refused, go back to the clusters, and check its name or split the face off.",
    keep=PHOTOS_KEPT,
    has_group_photos=True,
)
_PEOPLE_ON_A_PAGE = 12
_FACE_WIDTH = 60
_Faces = list[tuple[str | Person, list[ClusteredFace]]]


def show_preview(album: Album, naming: Naming, members: dict[int, Person]) -> None:
    def go_back() -> None:
        album.is_in_preview = False
        page_state().pop("choosing", None)
        page_state().pop("comparing", None)

    st.button("Back to the clusters", icon=":material/arrow_back:", on_click=go_back)
    named = naming.faces_by_person()
    if not named:
        st.info("No cluster has a name, so there is nothing to save.")
        return
    faces: _Faces = [(who if isinstance(who, str) else members[who.id], named[who]) for who in named]
    inputs = backend.recognizer().pack, album.id, naming.edition
    choosing = remembered("choosing", inputs, lambda: Job("Choosing the best faces", partial(_choose, album, faces)))
    checked = choosing.outcome()
    if not checked:
        return
    plan = enroll_preview.plan_for(ROUTE, checked, inputs)
    if not plan:
        return
    enroll_preview.show_totals(plan)
    st.caption(f"Up to {PHOTOS_KEPT} good and varied faces of each person are stored, and not the whole photos.")
    if naming.count_unnamed():
        st.caption(f"Left out: {counted(naming.count_unnamed(), 'cluster')} without a name.")
    _show_faces(plan, f"clusters.{album.id}.preview")
    if enroll_preview.offer(ROUTE, plan, key=f"clusters.{inputs}"):
        st.rerun()


def _choose(album: Album, faces: _Faces, progress: Progress) -> Checked:
    recognizer = backend.recognizer()
    pack = recognizer.pack
    chosen = [(who, (pack, face.photo, face.box)) for who, of_person in faces for face in faces_to_enroll(of_person)]
    earlier = album.portraits
    portraits = {place: earlier[place] for _, place in chosen if place in earlier}
    missing = [place for _, place in chosen if place not in earlier]
    found = recognizer.portraits_at([(album.photos[photo], box) for _, photo, box in missing], progress)
    portraits.update(zip(missing, found, strict=True))
    album.portraits = portraits

    checked = Checked(entries=[], unusable=[])
    for who, place in chosen:
        _, photo, _ = place
        path = album.names[photo]
        portrait = portraits[place]
        if isinstance(portrait, PhotoError):
            checked.unusable.append(Enrollment(path, label_of(who), "rejected", str(portrait), error=portrait))
        else:
            checked.entries.append((who, replace(portrait, path=path)))
    return checked


def _show_faces(plan: Plan, key: str) -> None:
    """Draw the faces that would be stored. People with a refusal or a warning come first."""
    by_person: dict[str, list[tuple[Portrait, Enrollment]]] = {}
    for entry, outcome in plan.judged:
        portrait = entry[1]
        if isinstance(portrait, Portrait):
            by_person.setdefault(outcome.name, []).append((portrait, outcome))
    doubtful = {outcome.name for outcome in plan.outcomes if outcome.error or outcome.warnings}
    names = sorted(by_person, key=lambda name: name not in doubtful)
    cards = st.container(horizontal=True)
    for name in names[widgets.page_of(len(names), _PEOPLE_ON_A_PAGE, key, st.container())]:
        with cards.container(border=True, width=360, gap="xsmall"):
            st.text(name)
            crops = [portrait.crop for portrait, _ in by_person[name]]
            captions = [_caption_of(outcome) for _, outcome in by_person[name]]
            st.image(crops, captions, width=_FACE_WIDTH, channels="BGR")


def _caption_of(outcome: Enrollment) -> str:
    if outcome.error:
        return ":red[Refused]"
    if outcome.warnings:
        return ":orange[Warning]"
    return "New" if outcome.status == "enrolled" else "Stored"


def show_outcome(album: Album, naming: Naming, on_finished: Callable[[], None]) -> None:
    work = workspace.current()
    job = work.jobs[ROUTE.job]

    def go_back() -> None:
        saved: Saved | None = None if job.has_failed else job.outcome()
        if saved:
            naming.note_saved({outcome.name: outcome.id for outcome in saved.outcomes if outcome.id})
        album.is_in_preview = False
        work.end(ROUTE.job)

    summary = st.container()
    if not job.is_running:
        with st.container(horizontal=True):
            if st.button("List each member's photos", type="primary"):
                identify_many.take(zip(album.names, album.photos, strict=True))
                go_to(address_of("identify", source="many"))
            st.button("Back to the clusters", on_click=go_back)
            st.button("Finish, and discard the uploads", on_click=on_finished)
    with summary:
        saved = enroll_preview.show_outcome(ROUTE)
    if saved:
        enroll_preview.show_people(saved.outcomes)
