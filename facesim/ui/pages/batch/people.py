"""The faces of the people who appear more than once in a folder."""

import streamlit as st

from facesim.batch.examining import crops_of
from facesim.ui import backend, widgets
from facesim.ui.pages.batch.state import BatchState, Run
from facesim.ui.text import plain
from facesim.words import counted

# Each face is found again in its photo, so a page shows only a few dozen.
_PEOPLE_AT_ONCE = 5
_FACES_SHOWN = 8
_OTHER_PHOTOS_NAMED = 100
_FACE_WIDTH = 96
_LIST = "people"


def show(run: Run, batch: BatchState) -> None:
    people = run.result.repeated_faces
    if not people:
        st.caption("Nobody appears more than once.")
        return
    last_start = (len(people) - 1) // _PEOPLE_AT_ONCE * _PEOPLE_AT_ONCE
    start = min(batch.positions.get(_LIST, 0), last_start)
    shown = people[start : start + _PEOPLE_AT_ONCE]
    if last_start:
        _offer_pages(batch, start, len(shown), len(people))

    places = [place for faces in shown for _, place in faces[:_FACES_SHOWN]]
    uncropped = {place: run.result.inputs[place] for place in places if place not in run.crops}
    run.crops.update(crops_of(backend.recognizer(), run.photos, uncropped))
    for number, faces in enumerate(shown, start + 1):
        with st.container(border=True):
            _show_person(run, number, faces)


def _offer_pages(batch: BatchState, start: int, shown: int, total: int) -> None:
    def go(target: int) -> None:
        batch.positions[_LIST] = target

    with st.container(horizontal=True, vertical_alignment="center"):
        for label, target in (("Previous", start - _PEOPLE_AT_ONCE), ("Next", start + _PEOPLE_AT_ONCE)):
            st.button(label, f"batch.people.{label}", on_click=go, args=(target,), disabled=not 0 <= target < total)
        st.markdown(f"**{start + 1:,} to {start + shown:,} of {total:,} people.**", width="stretch")


def _show_person(run: Run, number: int, faces: list[tuple[str, int]]) -> None:
    st.markdown(f"**Person {number:,}** · {counted(len(faces), 'photo')}")
    with st.container(horizontal=True):
        for path, place in faces[:_FACES_SHOWN]:
            with st.container(width=_FACE_WIDTH, gap="xxsmall"):
                widgets.crop(run.crops[place], _FACE_WIDTH)
                st.caption(plain(path))
    if other_paths := [path for path, _ in faces[_FACES_SHOWN:]]:
        named = ", ".join(other_paths[:_OTHER_PHOTOS_NAMED])
        rest = " The report lists all." if len(other_paths) > _OTHER_PHOTOS_NAMED else ""
        st.caption(plain(f"Also in {named}.{rest}"))
