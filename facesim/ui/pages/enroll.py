"""Enrolling a person, from a guided capture or from photos."""

from dataclasses import dataclass, replace

import streamlit as st
from streamlit.typing import UploadedFile

from facesim.errors import PhotoError
from facesim.person import Person
from facesim.recognition.drawing import Preview, preview_of
from facesim.recognition.results import Portrait
from facesim.ui import backend, uploads, widgets
from facesim.ui.camera import guided_capture
from facesim.ui.faces import PREVIEW_PIXELS, face_picker
from facesim.ui.navigation import address_of, go_to, page_state
from facesim.ui.pages import enroll_many
from facesim.ui.pages.enroll_forms import add_without_a_photo, enroll_one
from facesim.ui.state import fresh_key
from facesim.ui.text import errors_on_page, heading, plain

_WEBCAM = "Webcam"
_PHOTOS = "Photos"
_SNAPSHOT = "Snapshot"
_FOLDER = "Folder"
_MANY = "Many people"
_NO_PHOTO = "No photo"
_KEPT_FROM_A_CAPTURE = 5
_MAX_PHOTOS = 100


@dataclass
class _Upload:
    faces: list[Portrait]
    trouble: str | None = None
    preview: Preview | None = None
    """The picture in which a face is picked. It is None unless the photo shows several faces."""
    chosen: int | None = None


def show() -> None:
    heading("Enroll", "Only people who agree. facesim keeps a small picture of the face, and not the photo.")
    just_enrolled = backend.gallery().people_among([page_state().get("enrolled", 0)])
    if just_enrolled:
        _offer_next_steps(just_enrolled[0])
        return
    key = f"{fresh_key('enroll')}.{backend.recognizer().pack}"
    sources = [_WEBCAM, _PHOTOS, _SNAPSHOT, _FOLDER]
    if "person" not in st.query_params:
        sources += [_MANY, _NO_PHOTO]
    source = widgets.switch(widgets.toolbar(), "Source", sources, f"enroll.source.{len(sources)}")
    if source == _MANY or enroll_many.is_saving():
        enroll_many.show()
        return
    if source == _NO_PHOTO:
        with st.container(border=True, width=480), errors_on_page():
            add_without_a_photo(key)
        return
    pictures, form = st.columns([7, 3], gap="medium")
    with pictures:
        if source == _WEBCAM:
            portraits = _captured_portraits(key)
        elif source == _SNAPSHOT:
            snapshot = uploads.snapshot(f"{key}.snapshot")
            portraits = _chosen_portraits([snapshot] if snapshot else [])
        else:
            label = "A folder with photos of one person" if source == _FOLDER else "Photos of one person"
            portraits = _chosen_portraits(uploads.photos(label, key, folder=source == _FOLDER))
    if source == _WEBCAM:
        how_to_begin = "You can enroll once the capture is finished."
    else:
        how_to_begin = "Add a photo with a face, and in a group click the face."
    with form, st.container(border=True), errors_on_page():
        enroll_one(portraits, key, how_to_begin)


def _offer_next_steps(person: Person) -> None:
    with st.container(border=True, horizontal=True, vertical_alignment="center", gap="medium"):
        widgets.crop(backend.gallery().crops([person.id]).get(person.id))
        with st.container():
            if not person.photos:
                state = "is a member now, and is checked in by hand at the desk"
            elif person.expired:
                state = "has expired, and is not recognised until renewed"
            else:
                state = "can be recognised now"
            st.markdown(f"**{plain(person.label)}** {state}.")
            with st.container(horizontal=True):
                if person.photos and st.button("Try it", type="primary", icon=":material/familiar_face_and_zone:"):
                    go_to(address_of("identify"))
                st.button("Enroll somebody else", on_click=page_state().pop, args=("enrolled", None))
                if st.button("Open their page"):
                    go_to(address_of("person", id=person.id))


def _captured_portraits(key: str) -> list[Portrait]:
    if key not in page_state():
        frames = guided_capture()
        if frames:
            results = backend.recognizer().portrait_many(frames)
            found = [result for result in results if isinstance(result, Portrait)]
            good = [portrait for portrait in found if not portrait.problem]
            usable = good or found
            page_state()[key] = backend.recognizer().best_portraits(usable, _KEPT_FROM_A_CAPTURE)
            st.rerun()
        return []
    st.markdown("These are the best and most varied frames. Untick any that should not be kept.")
    kept = []
    with st.container(horizontal=True):
        for portrait in page_state()[key]:
            with st.container(border=True, width=widgets.CARD_WIDTH):
                widgets.crop(portrait.crop)
                if st.checkbox("Keep", True, key=f"{key}.{portrait.content_hash}"):
                    kept.append(portrait)
    if st.button("Capture again", icon=":material/replay:"):
        del page_state()[key]
        st.rerun()
    return kept


def _chosen_portraits(files: list[UploadedFile]) -> list[Portrait]:
    if len(files) > _MAX_PHOTOS:
        st.error(f"That is {len(files):,} photos. One person takes up to {_MAX_PHOTOS}. For more, choose “{_MANY}”.")
        return []
    earlier = page_state().get("uploads", {})
    examined = {file.file_id: earlier.get(file.file_id) or _examine(file) for file in files}
    page_state()["uploads"] = examined
    chosen = []
    rows = st.container()
    cards = st.container(horizontal=True)
    for file in files:
        upload = examined[file.file_id]
        needs_a_look = upload.preview or upload.trouble or upload.faces[0].problem
        if needs_a_look:
            container = rows.container(border=True)
        else:
            container = cards.container(border=True, width=widgets.CARD_WIDTH)
        with container:
            portrait = _show_upload(upload, file)
            if portrait:
                chosen.append(replace(portrait, path=file.name))
    return chosen


def _examine(file: UploadedFile) -> _Upload:
    try:
        main = backend.recognizer().portrait(file.getvalue())
        faces = backend.recognizer().all_portraits(file.getvalue())
    except PhotoError as error:
        return _Upload([], str(error))
    if len(faces) <= 1:
        # Every other way of enrolling looks for the main face only, and must judge this photo alike.
        return _Upload([main], chosen=0)
    preview = preview_of(file.getvalue(), PREVIEW_PIXELS, faces[0].page)
    return _Upload(faces, preview=preview, chosen=0 if faces[0].stands_out else None)


def _show_upload(upload: _Upload, file: UploadedFile) -> Portrait | None:
    st.text(file.name, wrap=False)
    if upload.trouble:
        st.warning(plain(upload.trouble))
    if upload.preview:
        st.markdown(
            "**Click the face to enroll.** Until then, this photo is left out."
            if upload.chosen is None
            else "Click another face to change."
        )
        clicked = face_picker(upload.preview, upload.faces, upload.chosen, f"enroll.{file.file_id}")
        if clicked not in (None, upload.chosen):
            upload.chosen = clicked
            st.rerun()
    if upload.chosen is None:
        return None
    face = upload.faces[upload.chosen]
    widgets.crop(face.crop)
    if face.problem:
        widgets.badge("poor")
        st.caption(face.problem)
    return face
