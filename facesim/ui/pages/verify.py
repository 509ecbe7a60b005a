"""The Verify page: whether two faces are the same person."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import streamlit as st
from streamlit.typing import UploadedFile

from facesim.errors import NoFaceError, PhotoError
from facesim.example import NAMES, STRANGER, photo_of, probe_of
from facesim.reasons import Reason
from facesim.recognition.drawing import Preview, preview_of
from facesim.recognition.results import Portrait
from facesim.recognition.verification import SAME_PICTURE, Verification
from facesim.ui import backend, strictness, uploads, widgets
from facesim.ui.faces import PREVIEW_PIXELS, face_picker, photo_with_face
from facesim.ui.navigation import page_state
from facesim.ui.pages import example
from facesim.ui.score import score_chart
from facesim.ui.state import remembered
from facesim.ui.text import Container, details, errors_on_page, heading, plain
from facesim.words import one_in, strangers_who_score_as_high

_TWO_PHOTOS = "Two photos"
_A_DOCUMENT = "Selfie and document"
_A_PERSON = "An enrolled person"
_WEBCAM = "Webcam"
_UPLOAD = "Upload"
_SAME_PERSON = "With an altered copy"
_SOMEBODY_ELSE = "With somebody else"
_TITLES = ["First photo", "Second photo"]
# Above this false match rate, a match is too weak to be stated as a fact.
_MAX_FMR_OF_A_STRONG_MATCH = 0.002


@dataclass(frozen=True)
class _Examined:
    preview: Preview | None
    faces: list[Portrait]
    """The faces in the photo, with the main face first."""
    trouble: str | None = None


def show() -> None:
    heading("Verify", "Compare two photos, a selfie with a document, or a photo with one enrolled person.")
    draft = strictness.of_this_tab()
    if example.is_open():
        _show_the_example(draft)
        return
    bar = widgets.toolbar()
    mode = widgets.switch(bar, "Compare", (_TWO_PHOTOS, _A_DOCUMENT, _A_PERSON), "verify.mode")
    if mode == _A_DOCUMENT:
        _selfie_and_document(bar, draft)
    elif strictness.controls(draft, 1):
        compare = _photo_and_person if mode == _A_PERSON else _two_photos
        compare(draft)
    if example.is_offered():
        with bar:
            example.button()


def _show_the_example(draft: strictness.Draft) -> None:
    example.banner("Compare a sample photo with an altered copy of it, or with somebody else.")
    recognizer = example.recognizer()
    strictness.controls(draft, 1, liveness=False, recognizer=recognizer)
    verdict_area = st.container()
    controls, photos = st.columns(2, gap="medium")
    with controls:
        shows = widgets.switch(st.container(), "Second photo", (_SAME_PERSON, _SOMEBODY_ELSE), "verify.example.who")
        alteration = example.alteration("verify.example")
    first = photo_of(NAMES[0])
    second = probe_of(NAMES[0] if shows == _SAME_PERSON else STRANGER, alteration)
    with photos, st.grid(2, min_column_width=120):
        for title, photo in zip(_TITLES, (first, second), strict=True):
            st.image(photo, title, width="stretch", output_format="JPEG")
    _decide(partial(recognizer.verify, first, second, **vars(draft.rule)), verdict_area, _TITLES, draft)


def _two_photos(draft: strictness.Draft) -> None:
    verdict_area = st.container()
    left, right = st.columns(2, gap="medium")
    with left:
        first = _uploaded(_TITLES[0], "verify.a", verdict_area, liveness=draft.checks_liveness)
    with right:
        second = _uploaded(_TITLES[1], "verify.b", verdict_area, liveness=draft.checks_liveness)
    if first and second:
        verify = partial(backend.recognizer().verify, first, second, **draft.arguments)
        _decide(verify, verdict_area, _TITLES, draft)


def _photo_and_person(draft: strictness.Draft) -> None:
    verdict_area = st.container()
    left, right = st.columns(2, gap="medium")
    with left:
        person = widgets.choose_person("Person", "verify.person")
    with right:
        photo = _uploaded("Photo", "verify.b", verdict_area, liveness=draft.checks_liveness)
    if person and photo:
        verify = partial(backend.recognizer().verify_person, person.id, photo, **draft.arguments)
        _decide(verify, verdict_area, ["Photo"], draft)


def _selfie_and_document(bar: Container, draft: strictness.Draft) -> None:
    is_required_by_policy = backend.recognizer().cameras.asks_for_a_live_face()
    liveness = is_required_by_policy or bar.toggle("The selfie must be live", True, key="verify.liveness")
    if not strictness.controls(draft, 1, liveness=liveness):
        return
    verdict_area = st.container()
    left, right = st.columns(2, gap="medium")
    selfie: bytes | Portrait | None
    # Each photo must show one person, so there is no face to pick.
    with left:
        if widgets.switch(st.container(), "Selfie from", (_WEBCAM, _UPLOAD), "verify.source") == _WEBCAM:
            selfie = _from_the_webcam("Selfie", "verify.webcam", verdict_area)
        else:
            selfie = _uploaded("Selfie", "verify.selfie", verdict_area, liveness=liveness, may_pick=False)
    with right:
        document = _uploaded("Document", "verify.document", verdict_area, liveness=False, may_pick=False)
    if selfie and document:
        verify = partial(backend.recognizer().verify_document, selfie, document, liveness=liveness, **vars(draft.rule))
        _decide(verify, verdict_area, ["Selfie", "Document"], draft)


def _uploaded(
    title: str, key: str, error_area: Container, *, liveness: bool, may_pick: bool = True
) -> bytes | Portrait | None:
    """Take and show one photo.

    Return its bytes, or the portrait of the face that the user picked, or None until there is a photo with a face.
    """
    picture_area = st.container()
    file = uploads.photo(title, key)
    if file is None:
        return None
    examined = _examine_cached(file, title, key, error_area)
    choice_key = f"{key}.face.{file.file_id}"
    picked: int | None = page_state().get(choice_key)
    with picture_area:
        if examined.preview and may_pick and len(examined.faces) > 1:
            clicked = face_picker(examined.preview, examined.faces, picked or 0, f"{key}.picker")
            st.caption("Click a face to compare that one.")
            if clicked not in (None, picked):
                page_state()[choice_key] = clicked
                st.rerun()
        elif examined.preview:
            main_face = examined.faces[0] if examined.faces else None
            photo_with_face(examined.preview, main_face, f"{key}.picture")
    if picked is None:
        return file.getvalue() if examined.faces else None
    face = examined.faces[picked]
    if liveness or backend.recognizer().cameras.asks_for_a_live_face():
        # The whole photo is searched anew for the check, which may put its faces in another order.
        checked = backend.recognizer().all_portraits(file.getvalue(), liveness=True)
        face = min(checked, key=lambda other: math.dist(other.box, face.box), default=face)
    # The user has said which face is meant, so no other one counts.
    return face.beside([])


def _from_the_webcam(title: str, key: str, error_area: Container) -> bytes | None:
    file = uploads.snapshot(key, title)
    if file is None or not _examine_cached(file, title, key, error_area).faces:
        return None
    return file.getvalue()


def _examine_cached(file: UploadedFile, title: str, key: str, error_area: Container) -> _Examined:
    examined = remembered(key, (file.file_id, backend.recognizer().pack), lambda: _examine(file))
    if examined.trouble:
        error_area.error(f"**{title}:** {plain(examined.trouble)}", icon=":material/error:")
    return examined


def _examine(file: UploadedFile) -> _Examined:
    try:
        main = backend.recognizer().portrait(file.getvalue())
        found = backend.recognizer().all_portraits(file.getvalue())
    except NoFaceError as error:
        return _Examined(preview_of(file.getvalue(), PREVIEW_PIXELS), [], str(error))
    except PhotoError as error:
        return _Examined(None, [], str(error))
    # The face that is nearest to the main one is the main one itself.
    others = sorted(found, key=lambda face: math.dist(face.box, main.box))[1:]
    return _Examined(preview_of(file.getvalue(), PREVIEW_PIXELS, main.page), [main, *others])


def _decide(
    verify: Callable[[], Verification], verdict_area: Container, titles: list[str], draft: strictness.Draft
) -> None:
    with verdict_area, errors_on_page():
        result = verify()
        threshold = backend.recognizer().threshold(1, **vars(draft.rule))
        verdict, chart = st.columns(2, gap="medium")
        with verdict:
            _show_verdict(result, threshold.fmr)
            _show_reasons(result, titles)
        if result.explanation:
            with chart:
                score_chart(result.explanation, "verify")
                with details():
                    st.caption(
                        f"The score is the cosine between the two faces' vectors, {result.score:.3f}. "
                        f"Their Euclidean distance is {result.distance:.3f}."
                    )


def _show_verdict(result: Verification, fmr: float | None) -> None:
    """Show the verdict. `fmr` is the false match rate at the current strictness, if that is known."""
    if result.uncertain:
        st.warning("### Uncertain\nThese photos do not allow a reliable answer.")
    elif result.reason is Reason.NOT_LIVE:
        st.error("### Not accepted\nThe liveness check did not pass.")
    elif result.reason is Reason.LOW_SCORE:
        st.error(f"### No match\nThese do not seem to be the same person. {result.advice}")
    elif not result.match:
        st.error("### No match\nThese do not seem to be the same person, but a poor photo can be the cause.")
    elif result.same_picture:
        st.warning(f"### Match, but the same picture\n{SAME_PICTURE}")
    else:
        sentences = [_strength_of_a_match(fmr)]
        if result.score_fmr is not None:
            sentences.append(strangers_who_score_as_high(result.score_fmr))
        if result.liveness_checked:
            sentences.append("The liveness check passed.")
        st.success(f"### Match\n{' '.join(sentences)}")


def _strength_of_a_match(fmr: float | None) -> str:
    if fmr is None:
        return "The score reaches the threshold. How often a stranger reaches it has not been measured for this model."
    if fmr > _MAX_FMR_OF_A_STRONG_MATCH:
        return f"This may be the same person. At this strictness, about {one_in(fmr)} strangers match too."
    return "This is very likely the same person."


def _show_reasons(result: Verification, titles: list[str]) -> None:
    remarks = [SAME_PICTURE] if result.same_picture and not result.match else []
    for title, photo in zip(titles, result.photos, strict=True):
        about_the_photo = [photo.reason.message if photo.reason else None, photo.problem]
        if photo.faces > 1 and not photo.other_boxes:
            about_the_photo.append(f"It shows {photo.faces} faces. The main one, or the one that you picked, was used.")
        remarks += [f"**{title}:** {remark}" for remark in dict.fromkeys(about_the_photo) if remark]
    remarks += [reason.message for reason in result.reasons_of_the_pair if reason is not Reason.LOW_SCORE]
    strictness.show_warnings(remarks)
