"""Enrolling many people: the choice between named and unsorted photos, and the way for named ones."""

from dataclasses import dataclass, replace
from functools import partial

import streamlit as st
from streamlit.typing import UploadedFile

from facesim.errors import NotOnePersonError, PhotoError
from facesim.recognition.results import Enrollment
from facesim.ui import backend, uploads, workspace
from facesim.ui.jobs import Job, Progress
from facesim.ui.navigation import go_to
from facesim.ui.pages import clusters, enroll_preview
from facesim.ui.pages.enroll_preview import Checked, Route
from facesim.ui.state import bound_to, fresh_key, remembered, renew

_ROUTE = Route(
    job="enroll many",
    advice=(
        "If a photo was refused, enroll that person under “Photos”. There you can pick a face in a group "
        "photo, accept a poor photo, or type an external id."
    ),
)
_NAMED = "Named photos"
_UNSORTED = "Unsorted photos"
_KINDS = {
    _NAMED: "Each file or folder has its person's name.",
    _UNSORTED: "Any photos, also of groups. You name the faces here.",
}


@dataclass
class _Choice:
    kind: str = _NAMED

    def choose(self, kind: str) -> None:
        self.kind = kind


def is_saving() -> bool:
    return workspace.current().is_running(_ROUTE.job) or clusters.is_saving()


def has_unfinished_work() -> bool:
    return workspace.current().kept(_Choice).kind == _UNSORTED and clusters.has_photos()


def show() -> None:
    choice = workspace.current().kept(_Choice)
    kinds = list(_KINDS)
    st.radio(
        "Your photos",
        kinds,
        kinds.index(choice.kind),
        captions=list(_KINDS.values()),
        horizontal=True,
        disabled=is_saving(),
        label_visibility="collapsed",
        **bound_to("enroll.kind", choice.kind, choice.choose),
    )
    if choice.kind == _UNSORTED:
        clusters.show()
    elif _ROUTE.job in workspace.current().jobs:
        _show_outcome()
    else:
        _show_named_photos()


def _show_named_photos() -> None:
    files = uploads.photos("A folder with photos of many people", fresh_key("enroll.many"), folder=True)
    st.caption(
        "Name each photo after its person, as in “Ada Lovelace.jpg”, or give each person a folder, as in "
        "“Ada Lovelace/1.jpg”. You see a preview before anything is saved."
    )
    if not files:
        return
    inputs = backend.recognizer().pack, [file.file_id for file in files]
    checking = remembered("checking", inputs, lambda: Job("Checking photos", partial(_check, files)))
    checked = checking.outcome()
    if not checked:
        return
    plan = enroll_preview.plan_for(_ROUTE, checked, inputs)
    if not plan:
        return
    if any(isinstance(outcome.error, NotOnePersonError) for outcome in plan.outcomes):
        _offer_clustering(files)
    enroll_preview.show_totals(plan)
    enroll_preview.show_people(plan.outcomes)
    if enroll_preview.offer(_ROUTE, plan, key=f"enroll.many.{hash(str(inputs))}"):
        renew("enroll.many")
        st.rerun()


def _check(files: list[UploadedFile], progress: Progress) -> Checked:
    checked = Checked(entries=[], unusable=[])
    found = backend.recognizer().portrait_many(file.getvalue() for file in files)
    for done, (file, face) in enumerate(zip(files, found, strict=True), 1):
        name = uploads.name_in_folder(file.name)
        if isinstance(face, PhotoError):
            checked.unusable.append(Enrollment(file.name, name, "rejected", str(face), error=face))
        else:
            # The check needs the group photos and the poor ones too, to notice a folder that is not one person's.
            checked.entries.append((name, replace(face, path=file.name), {"chosen": False}))
        progress(done, len(files))
    return checked


def _offer_clustering(files: list[UploadedFile]) -> None:
    with st.container(border=True):
        st.markdown(
            "**Some folders show more than one person.** If the photos are not sorted by person, facesim can group "
            "their faces for you to name."
        )
        if clusters.has_photos():
            st.caption(f"This discards the photos and names that are now under “{_UNSORTED}”.")
        if st.button("Group these photos by face", icon=":material/groups:"):
            clusters.start(files)
            workspace.current().kept(_Choice).choose(_UNSORTED)
            renew("enroll.many")
            st.rerun()


def _show_outcome() -> None:
    work = workspace.current()
    summary = st.container()
    if not work.is_running(_ROUTE.job):
        with st.container(horizontal=True):
            if st.button("Open the gallery", type="primary"):
                work.end(_ROUTE.job)
                go_to("/gallery")
            st.button("Enroll another folder", on_click=work.end, args=(_ROUTE.job,))
    with summary:
        enroll_preview.show_outcome(_ROUTE)
