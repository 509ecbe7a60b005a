"""Embedding each photo of a batch once, and looking up the enrolled people that it names."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from facesim.batch.journal import BatchInput, Journal
from facesim.batch.reviews import UNUSABLE
from facesim.errors import ConflictError, NoPhotoError, NotFoundError, PhotoError
from facesim.images.photos import encode, load_photo
from facesim.recognition.results import Portrait
from facesim.recognizer import Recognizer
from facesim.tables.locating import Location, Photos


@dataclass(frozen=True)
class Examiner:
    recognizer: Recognizer
    photos: Photos
    progress: Callable[[int, int], None]
    journal: Journal | None

    def inputs_at(self, locations: list[Location], *, with_other_faces: bool) -> list[BatchInput]:
        found = self._main_faces(list(dict.fromkeys(filter(None, (one.key for one in locations)))))
        if with_other_faces:
            self._add_other_faces(found)
        return [
            replace(found[one.key] if one.key else BatchInput("missing"), remark=one.remark, key=one.key)
            for one in locations
        ]

    def enrolled(self, who: str, *, by_name: bool) -> BatchInput:
        gallery = self.recognizer.gallery
        try:
            person = gallery.person(who) if by_name else gallery.person_with(who)
            reference = gallery.reference(person.id)
        except NotFoundError:
            return BatchInput("unknown_person")
        except NoPhotoError:
            return BatchInput("unknown_person", remark="this person has no photo")
        except ConflictError:
            return BatchInput("unknown_person", remark="several people have this name; use external ids")
        return BatchInput(
            "ok",
            reference.template,
            expired=person.expired,
            norm=reference.norm,
            obscured=reference.obscured,
            person_id=person.id,
            anchor=reference.anchor,
        )

    def _main_faces(self, keys: list[str]) -> dict[str, BatchInput]:
        found = {key: side for key in keys if self.journal and (side := self.journal.recall(key))}
        pending = [key for key in keys if key not in found]
        for key, face in zip(pending, self.recognizer.portrait_many(map(self.photos.open, pending)), strict=True):
            found[key] = BatchInput(face.code) if isinstance(face, PhotoError) else _input_of(face)
            # What could not be read is tried again: a network drive may be back by then.
            if self.journal and found[key].status != "unreadable":
                self.journal.note(key, found[key])
            self.progress(len(found), len(keys))
        return found

    def _add_other_faces(self, found: dict[str, BatchInput]) -> None:
        pending = [key for key, side in found.items() if side.several_faces and side.other_faces is None]
        searched = self.recognizer.all_portraits_many(map(self.photos.open, pending))
        for done, (key, faces) in enumerate(zip(pending, searched, strict=True), 1):
            if isinstance(faces, list) and faces:
                others = np.array([face.vector for face in faces])[1:]
                found[key] = replace(found[key], other_faces=others, stands_out=faces[0].stands_out)
                if self.journal:
                    self.journal.note(key, found[key])
            self.progress(len(found) + done, len(found) + len(pending))


def _input_of(face: Portrait) -> BatchInput:
    return BatchInput(
        "ok", face.vector, face.faces > 1, bool(face.problem), face.content_hash, norm=face.norm, obscured=face.obscured
    )


def crop_of(recognizer: Recognizer, photos: Photos, side: BatchInput) -> bytes | str:
    """The face as a JPEG, or a few words on why there is none."""
    if side.status != "ok":
        return UNUSABLE[side.status].capitalize()
    try:
        if side.key:
            return encode(recognizer.portrait(photos.open(side.key)).crop, ".jpg")
    except PhotoError as error:
        return UNUSABLE[error.code].capitalize()
    stored = side.person_id and recognizer.gallery.crops([side.person_id]).get(side.person_id)
    return encode(load_photo(stored).pixels, ".jpg") if stored else "No picture"
