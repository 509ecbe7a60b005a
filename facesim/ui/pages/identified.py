"""The result for one photo on the Identify page: each face, who it is or who comes closest, and why."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

import streamlit as st

from facesim.errors import NoFaceError, PhotoError
from facesim.person import Candidate
from facesim.recognition.drawing import annotated_jpeg
from facesim.recognition.results import Face, label_of
from facesim.recognizer import Recognizer
from facesim.ui import backend, dialogs, strictness, widgets
from facesim.ui.pages.enroll_forms import enrollment_form
from facesim.ui.score import score_chart
from facesim.ui.text import plain

_FACES_PER_PAGE = 8
_PICTURE_PIXELS = 1200
_SMALLEST_PICTURE = 440
_CANDIDATE_WIDTH = 84
_CANDIDATE_TITLES = ("Closest", "Second")
_ENROLLED = "Somebody enrolled"
_NEW = "A new person"


@dataclass(frozen=True)
class Identified:
    faces: list[Face]
    picture: bytes
    """The photo with its faces marked, or the photo itself if it has none."""
    crops: dict[int, bytes]
    """The enrolled face of each candidate, by their id."""
    no_face: str | None = None


def identify(recognizer: Recognizer, photo: bytes, arguments: dict[str, Any]) -> Identified:
    # From left to right, the cards keep their order when a change of the photo makes another face the main one.
    faces = sorted(recognizer.identify(photo, **arguments), key=lambda face: face.box[0])
    picture = annotated_jpeg(photo, faces, enough=_PICTURE_PIXELS, at_least=_SMALLEST_PICTURE)
    if not faces:
        error = NoFaceError("No face was found in the photo.", reason=recognizer.why_no_face(photo))
        return Identified([], picture, {}, str(error))
    people = [person for face in faces for person in [face.identity, *face.candidates] if person]
    return Identified(faces, picture, recognizer.gallery.crops({person.id for person in people}))


def show_faces(result: Identified, key: str, correct: Callable[[Face], None] | None = None) -> None:
    """Draw a card for each face. With `correct`, a face that has no name gets a button that calls it."""
    if result.no_face:
        st.warning(result.no_face, icon=":material/search_off:")
    cards = st.container()
    shown = widgets.page_of(len(result.faces), _FACES_PER_PAGE, f"{key}.page", st.container())
    for number, face in list(enumerate(result.faces))[shown]:
        with cards, st.container(border=True, gap="xsmall"):
            _show_face(face, result.crops, f"{key}.{number}", correct)


def _show_face(face: Face, crops: dict[int, bytes], key: str, correct: Callable[[Face], None] | None) -> None:
    identity = face.identity
    with st.container(horizontal=True, vertical_alignment="center"):
        widgets.badge("match" if face.name else label_of(face.outcome, None))
        if identity:
            label = f"May be {identity.label}" if face.outcome == "uncertain" else identity.label
            st.text(label, width="stretch")
        else:
            st.space("stretch")
        may_be_corrected = face.outcome in ("unknown", "uncertain")
        if correct and may_be_corrected and st.button("This is…", f"{key}.correct", icon=":material/person_add:"):
            correct(face)
    with st.container(horizontal=True, gap="small"):
        widgets.captioned_crop(face.crop, "In the photo")
        if identity and face.outcome != "uncertain":
            widgets.captioned_crop(crops.get(identity.id), "Enrolled")
        else:
            for title, candidate in zip(_CANDIDATE_TITLES, face.candidates, strict=False):
                _show_candidate(title, candidate, crops)
    if face.explanation:
        score_chart(face.explanation, key)
    elif face.outcome == "unknown" and face.reason:
        st.caption(face.reason.message)
    strictness.show_warnings(face.explanations)


def _show_candidate(title: str, candidate: Candidate, crops: dict[int, bytes]) -> None:
    caption = f"{title}:  \n{plain(candidate.name)}  \nScore {candidate.score:z.2f}"
    widgets.captioned_crop(crops.get(candidate.id), caption, _CANDIDATE_WIDTH)


def ask_who_it_is(photo: bytes, file_name: str, face: Face) -> None:
    """Open the dialog that adds this face of the photo to somebody."""
    [found] = backend.recognizer().portraits_at([(photo, face.box)])
    if isinstance(found, PhotoError):
        raise found
    portrait = found.chosen(file_name)

    def finish(person_id: int, message: str) -> NoReturn:
        dialogs.finish(message)

    def body() -> None:
        with st.container(horizontal=True, vertical_alignment="center"):
            widgets.crop(portrait.crop)
            has_members = bool(backend.gallery().people(limit=1))
            options = (_ENROLLED, _NEW) if has_members else (_NEW,)
            choice = st.radio("This face is", options, key=dialogs.key("choice"))
        if choice == _NEW:
            enrollment_form([portrait], dialogs.key("new"), known=None, on_saved=finish)
            return
        st.caption("The face is added to that person's photos. Nothing is stored until you confirm.")
        person = widgets.choose_person("Who is it?", dialogs.key("person"), first=face.candidates)
        if person:
            enrollment_form([portrait], dialogs.key(f"add.{person.id}"), known=person, on_saved=finish)

    dialogs.show("This is…", body, "medium")
