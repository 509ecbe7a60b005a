"""Components in which a face is the button: a list of people, and a photo with its faces marked."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import streamlit as st

from facesim.person import Person, shown
from facesim.recognition.drawing import Preview, preview_of
from facesim.recognition.results import Portrait
from facesim.ui import backend
from facesim.ui.components import component
from facesim.ui.navigation import address_of
from facesim.words import counted

Layout = Literal["cards", "list", "compact"]
PREVIEW_PIXELS = 900
_CROP_PIXELS = 112
_SMALL_FACE = 0.3
"""A face is small if its height is less than this share of the photo's."""


@dataclass
class Selection:
    ids: set[int] = field(default_factory=set)
    edition: int = 0
    """A counter that rises when the page changes the selection. The browser must then give up its own."""

    def replace(self, ids: set[int]) -> None:
        self.ids = ids
        self.edition += 1


def people_list(people: Sequence[Person], key: str, layout: Layout, selection: Selection | None = None) -> int | None:
    """Draw the people, and return the id of the person who was just clicked."""
    crops = backend.gallery().crops(person.id for person in people)
    rows = [
        {
            "id": person.id,
            "address": address_of("person", id=person.id),
            "picture": _data_url(preview_of(crops[person.id], _CROP_PIXELS)) if person.id in crops else None,
            "name": person.name,
            "externalId": person.external_id or "",
            "groups": shown(person.groups),
            "photos": counted(person.photos, "photo"),
            "lastDay": shown(person.expiry),
            "expired": person.expired,
        }
        for person in people
    ]

    def take_selection() -> None:
        reported = st.session_state[key]["selection"]
        if selection and reported and reported["edition"] == selection.edition:
            selection.ids = set(reported["ids"])

    chosen = {"ids": list(selection.ids), "edition": selection.edition} if selection else None
    draw = component(__name__, "people", "people.html", "people.css", "people.js")
    result = draw(
        key=key,
        data={"people": rows, "layout": layout, "selection": chosen},
        on_opened_change=lambda: None,
        on_selection_change=take_selection,
    )
    opened: int | None = result.opened
    return opened


def photo_with_face(preview: Preview, face: Portrait | None, key: str) -> None:
    """Mark the face that was used. A small one is also shown enlarged."""
    is_small = face is not None and face.box[3] - face.box[1] < _SMALL_FACE * preview.size[1]
    inset = _data_url(preview_of(face.crop, _CROP_PIXELS)) if face and is_small else None
    _photo(preview, [face] if face else [], key, {"chosen": 0, "inset": inset})


def face_picker(preview: Preview, faces: Sequence[Portrait], chosen: int | None, key: str) -> int | None:
    """Draw the photo with its faces marked, and return the index of the face that was just clicked."""
    return _photo(preview, faces, key, {"chosen": chosen, "clickable": True})


def _photo(preview: Preview, faces: Sequence[Portrait], key: str, options: dict[str, object]) -> int | None:
    boxes = [_relative_box(face, preview) for face in faces]
    data = {"picture": _data_url(preview), "size": preview.size, "boxes": boxes, **options}
    draw = component(__name__, "photo", "photo.html", "photo.css", "photo.js")
    clicked: int | None = draw(key=key, data=data, on_clicked_change=lambda: None).clicked
    return clicked


def _relative_box(face: Portrait, preview: Preview) -> list[float]:
    width, height = preview.size
    x1, y1, x2, y2 = face.box
    return [x1 / width, y1 / height, x2 / width, y2 / height]


def _data_url(preview: Preview) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(preview.jpeg).decode()}"
