"""Whether two faces are one person."""

import math
from dataclasses import dataclass

import streamlit as st
from streamlit.typing import UploadedFile

from facesim.errors import NoFaceError, PhotoError
from facesim.gallery.person import Person
from facesim.recognition.drawing import Preview, preview_of
from facesim.recognition.results import SAME_PICTURE, Portrait, Verification
from facesim.ui import backend, deciding, uploads, widgets
from facesim.ui.faces import PREVIEW_PIXELS, face_picker, photo_with_face
from facesim.ui.navigation import this_visit
from facesim.ui.state import remembered
from facesim.ui.text import Container, details, explained, heading, plain

_TWO_PHOTOS, _A_PERSON = "Two photos", "An enrolled person"


@dataclass(frozen=True)
class _Examined:
    preview: Preview | None
    faces: list[Portrait]
    """The main one first."""
    trouble: str | None = None


def show() -> None:
    heading("Verify", "Compare two photos, or a photo with one enrolled person.")
    bar, draft = widgets.toolbar(), deciding.of_this_tab()
    with_person = widgets.switch(bar, "Compare", (_TWO_PHOTOS, _A_PERSON), "verify.mode") == _A_PERSON
    if not deciding.controls(bar, draft, 1):
        return
    verdict, (left, right) = st.container(), st.columns(2, gap="medium")
    titles = ["Photo"] if with_person else ["First photo", "Second photo"]
    with left:
        first = (
            widgets.choose_person("Person", "verify.person")
            if with_person
            else _photo(titles[0], "verify.a", verdict, draft)
        )
    with right:
        second = _photo(titles[-1], "verify.b", verdict, draft)
    if first is None or second is None:
        return
    result = None
    with verdict, explained():
        if isinstance(first, Person):
            result = backend.recognizer().verify_person(first.id, second, **draft.arguments)
        else:
            result = backend.recognizer().verify(first, second, **draft.arguments)
        _show_verdict(result, titles)
    if result:
        _show_score(result)


def _photo(title: str, key: str, problems: Container, draft: deciding.Draft) -> bytes | Portrait | None:
    """Take and show one side. It gives None until that has a face."""
    picture, file, recognizer = st.container(), uploads.photo(title, key), backend.recognizer()
    if file is None:
        return None
    examined = remembered(key, (file.file_id, recognizer.pack), lambda: _examine(file))
    chosen: int = this_visit().get(choice := f"{key}.face.{file.file_id}", 0)
    with picture:
        if examined.preview and len(examined.faces) > 1:
            clicked = face_picker(examined.preview, examined.faces, chosen, f"{key}.picker")
            st.caption("Click another face to compare that one.")
            if clicked not in (None, chosen):
                this_visit()[choice] = clicked
                st.rerun()
        elif examined.preview:
            photo_with_face(examined.preview, next(iter(examined.faces), None), f"{key}.picture")
    if examined.trouble:
        problems.error(f"**{title}:** {plain(examined.trouble)}", icon=":material/error:")
    if not chosen:
        return file.getvalue() if examined.faces else None
    if not (draft.checks_liveness or recognizer.cameras.asks_for_a_live_face()):
        return examined.faces[chosen]
    # The whole photo is searched anew for the check, which may put its faces in another order.
    checked, box = recognizer.all_portraits(file.getvalue(), liveness=True), examined.faces[chosen].box
    return min(checked, key=lambda face: math.dist(face.box, box), default=None)


def _examine(file: UploadedFile) -> _Examined:
    try:
        main = backend.recognizer().portrait(file.getvalue())
        found = backend.recognizer().all_portraits(file.getvalue())
    except NoFaceError:
        return _Examined(preview_of(file.getvalue(), PREVIEW_PIXELS), [], "No face was found in it.")
    except PhotoError as error:
        return _Examined(None, [], str(error))
    others = sorted(found, key=lambda face: math.dist(face.box, main.box))[1:]
    return _Examined(preview_of(file.getvalue(), PREVIEW_PIXELS, main.page), [main, *others])


def _show_verdict(result: Verification, titles: list[str]) -> None:
    if result.uncertain:
        st.warning("### Uncertain\nThis may be the same person. Look at the two faces yourself.")
    elif result.liveness_checked and not result.live:
        st.error("### Not accepted\nThe liveness check did not pass.")
    elif result.match and result.same_picture:
        st.warning(f"### Match, but the same picture\n{SAME_PICTURE}")
    elif result.match:
        st.success(f"### Match\nThis is the same person.{' The liveness check passed.' * result.liveness_checked}")
    else:
        st.error("### No match\nThese do not seem to be the same person.")
    if result.same_picture and not result.match:
        st.warning(SAME_PICTURE, icon=":material/warning:")
    for title, face in zip(titles, result.portraits, strict=True):
        for remark in _remarks_on(face):
            st.warning(f"**{title}:** {remark}", icon=":material/warning:")
    deciding.show_warnings(result.warnings)


def _remarks_on(face: Portrait) -> list[str]:
    remarks = [face.problem] if face.problem else []
    if face.faces > 1:
        remarks.append(f"It shows {face.faces} faces. The marked one was used.")
    if face.liveness in ("too_small", "spoof"):
        too_small = "The face is too small for the liveness check."
        remarks.append(too_small if face.live is None else "It looks like a printed photo or a screen.")
    return remarks


def _show_score(result: Verification) -> None:
    # Altair and pandas take a third of a second to load, which the app's start should not wait for.
    from facesim.ui import charts

    with details():
        st.markdown(
            f"The score is **{result.score:.3f}**, and a match takes {result.threshold:.3f}. "
            f"The Euclidean distance, which says the same, is {result.distance:.3f}."
        )
        charts.score_scale(result.score, result.threshold, match=result.match)
