"""Enrolling a person, from a guided capture or from photos."""

from dataclasses import dataclass, field, replace
from typing import NoReturn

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
from facesim.ui.pages.enroll_forms import enrollment_form, member_form, still_enrolled
from facesim.ui.state import fresh_key, renew
from facesim.ui.text import heading, plain, queue_toast

_WEBCAM = "Webcam"
_PHOTOS = "Photos"
_MANY = "Many people"
_KEPT_FROM_A_CAPTURE = 5
_MAX_PHOTOS = 100


@dataclass(frozen=True)
class _Source:
    """One way to add a person within a mode. The label is that of the link that leads to it."""

    label: str
    icon: str


_GUIDED = _Source("Use the guided capture", "videocam")
_SNAPSHOT = _Source("Take a single snapshot", "photo_camera")
_FILES = _Source("Upload photos", "image")
_FOLDER = _Source("Upload a folder", "folder")
_NO_PHOTO = _Source("Add a member without a photo", "no_photography")


@dataclass
class _Capture:
    portraits: list[Portrait]
    unticked: set[str] = field(default_factory=set)
    """The hashes of the frames to leave out. A checkbox would forget that as soon as another mode is shown."""

    def note_tick(self, portrait: Portrait, checkbox_key: str) -> None:
        if st.session_state[checkbox_key]:
            self.unticked.discard(portrait.content_hash)
        else:
            self.unticked.add(portrait.content_hash)


@dataclass
class _Upload:
    faces: list[Portrait]
    trouble: str | None = None
    preview: Preview | None = None
    """The picture in which a face is picked. It is None unless the photo shows several faces."""
    chosen: int | None = None


def show() -> None:
    heading("Enroll", "Enroll only people who agree. facesim stores a small picture of the face, not the whole photo.")
    just_enrolled = backend.gallery().people_among([page_state().get("enrolled", 0)])
    if just_enrolled:
        _offer_next_steps(just_enrolled[0])
        return
    known = _person_in_the_address()
    modes = [_WEBCAM, _PHOTOS] if known else [_WEBCAM, _PHOTOS, _MANY]
    bar = widgets.toolbar()
    mode = bar.segmented_control(
        "Source",
        modes,
        default=_MANY if not known and _resumes_many_people() else _WEBCAM,
        required=True,
        key=f"enroll.mode.{len(modes)}",
        label_visibility="collapsed",
        persist_state="session",
        wrap=True,
    )
    if mode == _MANY or enroll_many.is_saving():
        enroll_many.show()
    elif mode == _WEBCAM:
        bar.caption(f"No webcam? Choose “{_PHOTOS}”.", width="content")
        _show_mode([_GUIDED, _SNAPSHOT], known)
    else:
        _show_mode([_FILES, _FOLDER] if known else [_FILES, _FOLDER, _NO_PHOTO], known)


def _resumes_many_people() -> bool:
    """Return whether this tab was opened or reloaded while unsorted photos were waiting to be named."""
    resumes: bool = st.session_state.setdefault("enroll.resumes", enroll_many.has_unfinished_work())
    return resumes


def _person_in_the_address() -> Person | None:
    if "person" not in st.query_params:
        return None
    try:
        person_id = int(st.query_params["person"])
    except ValueError:
        person_id = 0
    return still_enrolled(person_id)


def _show_mode(sources: list[_Source], known: Person | None) -> None:
    """Draw the chosen one of a mode's sources, with links to the others."""
    key = f"{fresh_key('enroll')}.{backend.recognizer().pack}"
    choice_key = f"enroll.source.{sources[0].icon}"
    chosen = next((source for source in sources if source.label == st.session_state.get(choice_key)), sources[0])

    def choose(source: _Source) -> None:
        st.session_state[choice_key] = source.label

    def draw_links() -> None:
        with st.container(horizontal=True, gap="medium"):
            for source in sources:
                if source != chosen:
                    icon = f":material/{source.icon}:"
                    st.button(source.label, type="tertiary", icon=icon, on_click=choose, args=(source,))

    if chosen == _NO_PHOTO:
        draw_links()
        with st.container(border=True, width=480):
            member_form(f"{key}.form", on_saved=_finish)
        return
    pictures, form = st.columns([7, 3], gap="medium")
    with pictures:
        portraits, how_to_begin = _portraits_from(chosen, key)
        draw_links()
    with form, st.container(border=True):
        enrollment_form(portraits, f"{key}.form", known=known, how_to_begin=how_to_begin, on_saved=_finish)


def _portraits_from(source: _Source, key: str) -> tuple[list[Portrait], str]:
    """Draw a source. Return its portraits, and what to tell the user while there are none."""
    if source == _GUIDED:
        capture_key = f"{key}.capture"
        if capture_key in page_state():
            return _ticked_frames(capture_key), "Tick at least one frame, or capture again."
        _capture(capture_key)
        return [], "First press “Start capture”, and follow the instructions in the picture."
    if source == _SNAPSHOT:
        snapshot = uploads.snapshot(f"{key}.snapshot")
        return _chosen_portraits([snapshot] if snapshot else [], title="Snapshot"), "First take a snapshot of the face."
    is_a_folder = source == _FOLDER
    label = "A folder with photos of one person" if is_a_folder else "Photos of one person"
    files = uploads.photos(label, key, folder=is_a_folder)
    return _chosen_portraits(files), "First add a photo. If it shows several faces, click the right one."


def _finish(person_id: int, message: str) -> NoReturn:
    queue_toast(message)
    page_state().clear()
    page_state()["enrolled"] = person_id
    renew("enroll")
    st.query_params.clear()
    st.rerun()


def _offer_next_steps(person: Person) -> None:
    with st.container(border=True, horizontal=True, vertical_alignment="center", gap="medium"):
        widgets.crop(backend.gallery().crops([person.id]).get(person.id))
        with st.container():
            if not person.photos:
                state = "is a member now. Without a photo, staff check them in by hand on the Desk page"
            elif person.expired:
                state = "has expired, and will not be recognised until they are renewed"
            else:
                state = "can be recognised now"
            st.markdown(f"**{plain(person.label)}** {state}.")
            if person.groups:
                st.caption(f"Groups: {plain(', '.join(person.groups))}")
            with st.container(horizontal=True):
                if person.photos and st.button("Try it", type="primary", icon=":material/familiar_face_and_zone:"):
                    go_to(address_of("identify"))
                st.button("Enroll somebody else", on_click=page_state().pop, args=("enrolled", None))
                if st.button("Open their page"):
                    go_to(address_of("person", id=person.id))


def _capture(key: str) -> None:
    frames = guided_capture()
    if not frames:
        return
    results = backend.recognizer().portrait_many(frames)
    found = [result for result in results if isinstance(result, Portrait)]
    good = [portrait for portrait in found if not portrait.problem]
    usable = good or found
    if not usable:
        st.warning("No face was found in the captured frames. Start the capture again.")
        return
    page_state()[key] = _Capture(backend.recognizer().best_portraits(usable, _KEPT_FROM_A_CAPTURE))
    st.rerun()


def _ticked_frames(key: str) -> list[Portrait]:
    capture: _Capture = page_state()[key]
    st.markdown("These are the best frames of the capture. Untick any that you do not want to keep.")
    with st.container(horizontal=True):
        for portrait in capture.portraits:
            with st.container(border=True, width=widgets.CARD_WIDTH):
                widgets.crop(portrait.crop)
                if portrait.problem:
                    widgets.badge("poor")
                checkbox_key = f"{key}.{portrait.content_hash}"
                is_ticked = portrait.content_hash not in capture.unticked
                st.checkbox("Keep", is_ticked, checkbox_key, on_change=capture.note_tick, args=(portrait, checkbox_key))
    st.button("Capture again", icon=":material/replay:", on_click=page_state().pop, args=(key, None))
    return [portrait for portrait in capture.portraits if portrait.content_hash not in capture.unticked]


def _chosen_portraits(files: list[UploadedFile], title: str | None = None) -> list[Portrait]:
    """Draw a card for each photo, under `title` or else its file's name, and return the faces to enroll."""
    if len(files) > _MAX_PHOTOS:
        st.error(f"You added {len(files):,} photos. Add at most {_MAX_PHOTOS} photos of one person at a time.")
        return []
    if not files:
        page_state().pop("uploads", None)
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
            st.text(title or file.name, wrap=False)
            portrait = _show_upload(upload, file)
            if portrait:
                chosen.append(replace(portrait, path=file.name))
    return chosen


def _examine(file: UploadedFile) -> _Upload:
    try:
        main = backend.recognizer().portrait(file.getvalue())
        faces = backend.recognizer().all_portraits(file.getvalue())
    except PhotoError as error:
        return _Upload([], error.without_flags)
    if len(faces) <= 1:
        # Every other way of enrolling looks for the main face only, and must judge this photo alike.
        return _Upload([main], chosen=0)
    preview = preview_of(file.getvalue(), PREVIEW_PIXELS, faces[0].page)
    return _Upload(faces, preview=preview, chosen=0 if faces[0].stands_out else None)


def _show_upload(upload: _Upload, file: UploadedFile) -> Portrait | None:
    if upload.trouble:
        st.warning(plain(upload.trouble))
    if upload.preview:
        st.markdown(
            "**Click the face to enroll.** Until then, this photo is left out."
            if upload.chosen is None
            else "If the wrong face is marked, click the right one."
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
