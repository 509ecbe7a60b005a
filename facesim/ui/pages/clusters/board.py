"""The browser component that shows clusters as rows of faces, and what its clicks do."""

import base64
import io
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import streamlit as st
from PIL import Image, ImageDraw

from facesim.errors import FacesimError, NotFoundError, SharedNameError
from facesim.person import Identity, Person, name_key, shown
from facesim.recognition.clusters import ClusteredFace
from facesim.recognition.drawing import preview_of
from facesim.recognition.naming import Cluster, Named, Naming, identity_of, meant_by
from facesim.ui import backend, dialogs
from facesim.ui.components import component
from facesim.ui.pages.clusters.state import Album
from facesim.ui.state import remembered
from facesim.words import counted

_FACES_AT_FIRST = 9
_MORE_FACES = 100
_MEMBERS_OFFERED = 30
_MEMBERS_READ = 200
_CROP_PIXELS = 112
_PHOTO_PIXELS = 1200
_MARK_COLOUR = "#2dffe0"


@dataclass
class View:
    """What one tab shows of the clusters."""

    search: str = ""
    merging: int | None = None
    """The cluster that waits for another to be merged with."""
    refusals: dict[int, str] = field(default_factory=dict)
    """Why the last change to a cluster was refused, by the cluster's number."""
    faces_shown: dict[int, int] = field(default_factory=dict)
    answered: str | None = None
    """The id of the browser's last action."""


@dataclass(frozen=True)
class Board:
    album: Album
    naming: Naming
    members: dict[int, Person]
    view: View

    def draw(self, clusters: list[Cluster], start: int, key: str) -> None:
        """Draw one page of clusters. `start` is the position of its first."""
        crops = backend.gallery().crops(who.id for cluster in clusters if (who := _pictured(cluster)))
        data = {
            "rows": [self._row(cluster, crops) for cluster in clusters],
            "start": start,
            "merging": self.view.merging,
            "answered": self.view.answered,
            "search": self.view.search,
            "options": self._options(),
        }

        def search() -> None:
            if asked := st.session_state[key]["search"]:
                self.view.search = asked["text"]

        draw = component("facesim.ui.pages.clusters", "clusters", "board.html", "board.css", "board.js")
        draw(
            key=key,
            data=data,
            on_action_change=lambda: self._act(st.session_state[key]["action"]),
            on_search_change=search,
        )

    def undo(self) -> None:
        self.view.refusals.clear()
        self.view.merging = None
        self.naming.undo()

    def _row(self, cluster: Cluster, crops: dict[int, bytes]) -> dict[str, Any]:
        number = cluster.number
        faces = cluster.faces[: self.view.faces_shown.get(number, _FACES_AT_FIRST)]
        pictured = _pictured(cluster)
        crop = crops.get(pictured.id) if pictured else None
        change = self.naming.last_change
        return {
            "number": number,
            "size": counted(len(cluster.faces), "face"),
            "faces": [
                {"photo": face.photo, "file": self.album.names[face.photo], "picture": _data_url(face.thumbnail)}
                for face in faces
            ],
            "hidden": len(cluster.faces) - len(faces),
            "name": self._label(cluster.who) if cluster.who else "",
            "status": self._status(cluster),
            "enrolledFace": _data_url(preview_of(crop, _CROP_PIXELS).jpeg) if crop else None,
            "isNamed": cluster.is_to_be_saved,
            "isSkipped": cluster.is_skipped,
            "isSingle": cluster.is_single,
            "change": change.description if change and change.number == number else None,
            "refusal": self.view.refusals.get(number),
        }

    def _label(self, who: Named) -> str:
        return who if isinstance(who, str) else self.members[who.id].label

    def _status(self, cluster: Cluster) -> str:
        if cluster.is_skipped:
            return "Skipped. Nothing of it is stored."
        if cluster.match:
            return f"Matches {self._label(cluster.match)}, who is enrolled."
        if isinstance(cluster.who, Identity):
            return f"Member, {_photos_of(self.members[cluster.who.id])}"
        if cluster.who is None:
            return ""
        if any(character.isdigit() for character in cluster.who):
            return "No member has this ID, so it would become a new person's name."
        return "New person"

    def _options(self) -> list[dict[str, Any]]:
        """Return the choices for the text in the name box. For an empty box, they are members who need a photo."""
        text = self.view.search.strip()

        def find() -> list[Person]:
            if text:
                return backend.gallery().people(text, limit=_MEMBERS_OFFERED)
            return backend.gallery().people(only="without_face", limit=_MEMBERS_READ)

        people = remembered(f"members {bool(text)}", (text, backend.people_and_settings()), find)
        named = self.naming.faces_by_person()
        if not text:
            chosen_ids = {who.id for who in named if isinstance(who, Identity)}
            people = [person for person in people if person.id not in chosen_ids and not person.refuses]
        options: list[dict[str, Any]] = []
        for person in people[:_MEMBERS_OFFERED]:
            detail = ", ".join(filter(None, [_photos_of(person), shown(person.groups)]))
            options.append({"id": person.id, "label": person.label, "detail": detail})
        if text:
            new_names = [who for who in named if isinstance(who, str) and name_key(text) in name_key(who)]
            taken = {name_key(name) for name in (*new_names, *(person.name for person in people))}
            if name_key(text) not in taken:
                new_names.append(text)
            options += [{"label": name, "detail": "new person"} for name in new_names[-_MEMBERS_OFFERED:]]
        return options

    def _act(self, action: dict[str, Any] | None) -> None:
        if not action:
            return
        self.view.answered = action["id"]
        self.view.refusals.pop(action["number"], None)
        try:
            self._apply(action)
        except FacesimError as error:
            self.view.refusals[action["number"]] = error.without_flags

    def _apply(self, action: dict[str, Any]) -> None:
        naming = self.naming
        view = self.view
        number = action["number"]
        match action["kind"]:
            case "name":
                view.search = ""
                naming.name(number, _who_is_meant(action.get("member"), action["text"]))
            case "skip":
                naming.skip(number, action["isSkipped"])
            case "split":
                naming.split_off(number, action["photo"])
            case "start merging":
                view.merging = number
            case "stop merging":
                view.merging = None
            case "merge" if view.merging is not None:
                other, view.merging = view.merging, None
                naming.merge(number, other)
            case "undo":
                self.undo()
            case "more":
                view.faces_shown[number] = view.faces_shown.get(number, _FACES_AT_FIRST) + _MORE_FACES
            case "view":
                face = naming.face(number, action["photo"])
                dialogs.show("The whole photo", partial(_show_photo, self.album, face), "medium")


def find_typed_members(naming: Naming) -> None:
    """Look up each typed name again. One that now fits several members stays as it was typed."""
    members = {}
    for text in naming.typed_names:
        with suppress(SharedNameError):
            who = _who_is_meant(None, text)
            if isinstance(who, Identity):
                members[text] = who
    naming.note_members(members)


def _who_is_meant(member_id: int | None, text: str) -> Named | None:
    gallery = backend.gallery()
    if member_id is not None:
        found = gallery.people_among([member_id])
        if not found:
            raise NotFoundError(f"{text} is no longer in the gallery.")
        return identity_of(found[0])
    if not text.strip():
        return None
    return meant_by(text, gallery.people(text, limit=_MEMBERS_OFFERED))


def _pictured(cluster: Cluster) -> Identity | None:
    """Return the member whose enrolled face is shown beside the cluster."""
    return cluster.match or (cluster.who if isinstance(cluster.who, Identity) else None)


def _photos_of(person: Person) -> str:
    return counted(person.photos, "photo") if person.photos else "no photo yet"


def _show_photo(album: Album, face: ClusteredFace) -> None:
    preview = preview_of(album.photos[face.photo], _PHOTO_PIXELS, face.page)
    picture = Image.open(io.BytesIO(preview.jpeg))
    zoom = picture.width / preview.size[0]
    left, top, right, bottom = (edge * zoom for edge in face.box)
    line = max(picture.width // 100, 2)
    frame = left - line, top - line, right + line, bottom + line
    ImageDraw.Draw(picture).rectangle(frame, outline=_MARK_COLOUR, width=line)
    st.image(picture, width="stretch")
    st.text(album.names[face.photo])


def _data_url(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
