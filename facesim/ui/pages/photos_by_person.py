"""The result for many photos on the Identify page: the photos of each person, and then all the others."""

from collections.abc import Sequence
from typing import BinaryIO

import streamlit as st

from facesim.batch.album import AlbumResult
from facesim.person import Identity, Person
from facesim.recognition.by_person import FaceInPhoto, PhotosByPerson
from facesim.recognition.results import Identification
from facesim.tables.identifications import HEADINGS, HEADINGS_BY_PERSON, rows_by_person, rows_of
from facesim.tables.writing import write_table
from facesim.ui import backend, widgets
from facesim.ui.text import Container, plain
from facesim.ui.tiles import Tile, face_tiles
from facesim.words import counted

_TABLE = "faces.csv"
_LIST = "photos-by-member.csv"
_PEOPLE_PER_PAGE = 10
_FACES_PER_PAGE = 24
_LINES_PER_PAGE = 15
_NAMES_PER_PAGE = 60
_ENROLLED_WIDTH = 64


def show(result: AlbumResult, toolbar: Container, key: str) -> None:
    def write(file: BinaryIO) -> None:
        write_table(file, _TABLE, HEADINGS, (row for photo in result.photos for row in rows_of(photo)))

    def write_by_member(file: BinaryIO) -> None:
        write_table(file, _LIST, HEADINGS_BY_PERSON, rows_by_person(grouped))

    grouped = result.by_person
    with toolbar:
        widgets.download_button("Download list by member", _LIST, write_by_member)
        widgets.download_button("Download table", _TABLE, write)
    st.markdown(_summary(result))
    _show_people(grouped, f"{key}.people")
    _show_faces("Uncertain faces", "They do not count as anybody's photo.", grouped.uncertain, f"{key}.uncertain")
    _show_faces(
        "Refused faces",
        "These faces get no name because the person has expired or may not pass, or because of the liveness check.",
        grouped.refused,
        f"{key}.refused",
    )
    _show_faces(
        "Photos with only unknown faces", "Each is shown by its main face.", grouped.only_unknown, f"{key}.unknown"
    )
    _show_lines("Photos without a face", _with_reasons(grouped.without_a_face), f"{key}.faceless")
    _show_lines("Unreadable files", _with_reasons(grouped.unreadable), f"{key}.unreadable")
    copies = [f"{copy} is the same file as {original}" for copy, original in result.copies]
    _show_lines("Copies, counted once", copies, f"{key}.copies")
    _show_missing_members(result, f"{key}.missing")


def _summary(result: AlbumResult) -> str:
    grouped = result.by_person
    named = counted(len(grouped.named), "member is", "members are")
    sentences = [f"{named} in these photos."]
    if result.in_no_photo:
        sentences.append(f"{counted(len(result.in_no_photo), 'member is', 'members are')} in none.")
    rest: list[tuple[Sequence[object], str, str]] = [
        (grouped.uncertain, "uncertain face", "uncertain faces"),
        (grouped.refused, "refused face", "refused faces"),
        (grouped.only_unknown, "photo with only unknown faces", "photos with only unknown faces"),
        (grouped.without_a_face, "photo without a face", "photos without a face"),
        (grouped.unreadable, "unreadable file", "unreadable files"),
        (result.copies, "copy", "copies"),
    ]
    counts = [counted(len(items), singular, plural) for items, singular, plural in rest if items]
    if counts:
        sentences.append(f"Also listed below: {', '.join(counts)}.")
    return " ".join(sentences)


def _show_people(grouped: PhotosByPerson, key: str) -> None:
    people = grouped.people()
    cards = st.container()
    shown = people[widgets.page_of(len(people), _PEOPLE_PER_PAGE, f"{key}.page", st.container())]
    crops = backend.gallery().crops(person.id for person in shown)
    for person in shown:
        with cards, st.container(border=True):
            _show_person(person, crops.get(person.id), grouped.named[person], f"{key}.{person.id}")


def _show_person(person: Identity, crop: bytes | None, faces: Sequence[FaceInPhoto], key: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        widgets.crop(crop, _ENROLLED_WIDTH)
        st.markdown(f"**{plain(person.label)}**  \n{counted(len(faces), 'photo')}", width="stretch")
    _show_tiles(faces, key)


def _show_faces(title: str, caption: str, faces: Sequence[FaceInPhoto], key: str) -> None:
    if faces:
        _title(title, len(faces))
        st.caption(caption)
        _show_tiles(faces, key)


def _show_tiles(faces: Sequence[FaceInPhoto], key: str) -> None:
    grid = st.container()
    shown = faces[_page_of(len(faces), _FACES_PER_PAGE, key)]
    with grid:
        face_tiles(map(_tile, shown), key)


def _tile(found: FaceInPhoto) -> Tile:
    face = found.face
    if face.outcome in ("named", "unknown"):
        title = ""
    elif face.outcome == "uncertain" and face.person:
        title = f"May be {face.person.label}"
    else:
        title = face.label
    score = "" if face.score is None else f"Score {face.score:z.2f}."
    hint = " ".join([score, *face.explanations])
    return Tile(found.thumbnail, found.path or "", title, hint)


def _with_reasons(photos: Sequence[Identification]) -> list[str]:
    return [f"{photo.path}: {photo.reason}" if photo.reason else f"{photo.path}" for photo in photos]


def _show_lines(title: str, lines: Sequence[str], key: str) -> None:
    if lines:
        _title(title, len(lines))
        text = st.container()
        text.text("\n".join(lines[_page_of(len(lines), _LINES_PER_PAGE, key)]))


def _show_missing_members(result: AlbumResult, key: str) -> None:
    members = result.in_no_photo
    if not members:
        return
    may_be_there = {found.face.person.id for found in result.by_person.uncertain if found.face.person}

    def described(member: Person) -> str:
        if not member.photos:
            return f"{member.label} (no face enrolled)"
        if member.id in may_be_there:
            return f"{member.label} (may be an uncertain face)"
        return member.label

    _title("Members in no photo", len(members))
    text = st.container()
    shown = members[_page_of(len(members), _NAMES_PER_PAGE, key)]
    text.text(" · ".join(map(described, shown)))


def _title(title: str, number: int) -> None:
    st.subheader(f"{title} ({number:,})", anchor=False)


def _page_of(items: int, per_page: int, key: str) -> slice:
    if items <= per_page:
        return slice(None)
    return widgets.page_of(items, per_page, f"{key}.page", st.container())
