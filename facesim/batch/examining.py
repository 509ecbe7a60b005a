"""Embedding each photo of a batch once, and looking up the enrolled people that it names."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from facesim.batch.journal import BatchInput, Journal
from facesim.batch.reviews import UNUSABLE
from facesim.errors import ConflictError, NoFaceError, NoPhotoError, NotFoundError, PhotoError
from facesim.images.photos import content_hash, encode, load_photo
from facesim.images.sources import PhotoSource
from facesim.recognition.portraits import or_its_error
from facesim.recognition.results import Portrait
from facesim.recognizer import Recognizer
from facesim.tables.locating import Location, Photos
from facesim.vision.copies import thumbnail_of_crop

_Search = Callable[[Iterable[PhotoSource]], Iterator[Portrait | list[Portrait] | PhotoError]]


@dataclass(frozen=True)
class Examiner:
    recognizer: Recognizer
    photos: Photos
    progress: Callable[[int, int], None]
    journal: Journal | None

    def inputs_at(
        self, locations: list[Location], *, every_face: bool, selfies: Iterable[Location] = ()
    ) -> list[BatchInput]:
        """Return the input at each location, embedding only the photos that the journal lacks.

        Without `every_face`, a photo is searched for further faces only if it is known to have some.
        The `selfies` among the locations are checked for liveness.
        """
        keys = _keys_of(locations)
        found = self._recalled(keys)

        unchecked = [key for key in _keys_of(selfies) if key not in found or found[key].liveness is None]
        # The check may choose another main face, so nothing that is known of these photos is kept.
        for key in unchecked:
            found.pop(key, None)
        with_liveness = partial(self.recognizer.all_portraits_many, liveness=True)
        self._examine(found, unchecked, with_liveness, done=len(found))

        if not every_face:
            pending = [key for key in keys if key not in found]
            self._examine(found, pending, self.recognizer.portrait_many, done=len(found))

        pending = [key for key in keys if key not in found or _lacks_its_other_faces(found[key], every_face=every_face)]
        self._examine(found, pending, self.recognizer.all_portraits_many, done=len(found))

        inputs = []
        for location in locations:
            side = found[location.key] if location.key else BatchInput("missing")
            inputs.append(replace(side, remark=location.remark, key=location.key))
        return inputs

    def enrolled(self, who: str, *, by_name: bool) -> BatchInput:
        gallery = self.recognizer.gallery
        try:
            person = gallery.person(who) if by_name else gallery.person_with(who)
            reference = gallery.reference(person.id)
            crop_hash = gallery.first_crop_hash(person.id)
        except NotFoundError:
            return BatchInput("unknown_person")
        except NoPhotoError:
            return BatchInput(
                "unknown_person",
                remark="this person has no photo" if not person.photos else "this person does not agree",
            )
        except ConflictError:
            return BatchInput("unknown_person", remark="several people have this name, so use external ids")
        return BatchInput(
            "ok",
            reference.template,
            expired=person.expired,
            norm=reference.norm,
            obscured=reference.obscured,
            person_id=person.id,
            person_label=f"{person.name} · ID {person.external_id}" if person.external_id else person.name,
            anchor=reference.anchor,
            content_hash=crop_hash or hashlib.sha256(reference.template.tobytes()).hexdigest(),
        )

    def _recalled(self, keys: list[str]) -> dict[str, BatchInput]:
        if not self.journal:
            return {}
        recalled = {key: self.journal.recall(key) for key in keys}
        return {key: side for key, side in recalled.items() if side}

    def _examine(self, found: dict[str, BatchInput], keys: list[str], search: _Search, *, done: int) -> None:
        """Run `search` on the photos, and record each result in `found` and in the journal."""
        results = search(map(self.photos.open, keys))
        for count, (key, faces) in enumerate(zip(keys, results, strict=True), 1):
            if isinstance(faces, Portrait):
                found[key] = _input_of(faces)
            elif faces and isinstance(faces, list):
                found[key] = _with_others(found.get(key) or _input_of(faces[0]), faces)
            elif key not in found:
                found[key] = self._without_a_face(key, faces.code if isinstance(faces, PhotoError) else "no_face")
            # What could not be read is tried again: a network drive may be back by then.
            if self.journal and found[key].status != "unreadable":
                self.journal.note(key, found[key])
            self.progress(done + count, done + len(keys))

    def _without_a_face(self, key: str, status: str) -> BatchInput:
        """Return a faceless photo's input. It gets a hash, as a reviewer may see a face and mark the pair."""
        digest = or_its_error(content_hash, self.photos.open(key)) if status == "no_face" else None
        return BatchInput(status, content_hash=digest if isinstance(digest, str) else None)


def _keys_of(locations: Iterable[Location]) -> list[str]:
    return list(dict.fromkeys(location.key for location in locations if location.key))


def _lacks_its_other_faces(side: BatchInput, *, every_face: bool) -> bool:
    return side.vector is not None and side.other_faces is None and (every_face or side.several_faces)


def _input_of(face: Portrait) -> BatchInput:
    return BatchInput(
        "ok",
        face.vector,
        several_faces=face.faces > 1,
        poor=bool(face.problem),
        content_hash=face.content_hash,
        norm=face.norm,
        obscured=face.obscured,
        sketch=thumbnail_of_crop(face.crop),
        flaw=face.flaw,
        liveness=face.liveness,
    )


def _with_others(main: BatchInput, faces: list[Portrait]) -> BatchInput:
    first, *others = faces
    return replace(
        main,
        other_faces=np.array([face.vector for face in faces])[1:],
        other_norms=[0 if face.obscured else face.norm for face in others],
        other_sizes=[first.size_of(face.box) for face in others],
        stands_out=first.stands_out,
    )


def other_faces_in(photo: BatchInput, same_person: float) -> list[BatchInput]:
    """Return an input for each face beside the main one that is worth searching for.

    A face that scores `same_person` against the main one is left out, such as the faint second portrait of an ID card.
    """
    if photo.vector is None or photo.other_faces is None:
        return []
    return [
        BatchInput(
            "ok",
            vector,
            content_hash=hashlib.sha256(f"{photo.content_hash} {face}".encode()).hexdigest(),
            norm=norm,
            remark="not the photo's main face",
            key=photo.key,
            face=face,
        )
        for face, (vector, norm) in enumerate(zip(photo.other_faces, photo.other_norms, strict=True), 1)
        if norm and vector @ photo.vector < same_person
    ]


def portrait_at(recognizer: Recognizer, photos: Photos, key: str, face: int) -> Portrait:
    if not face:
        return recognizer.portrait(photos.open(key))
    faces = recognizer.all_portraits(photos.open(key))
    if face >= len(faces):
        raise NoFaceError("The photo has changed.")
    return faces[face]


def crop_of(recognizer: Recognizer, photos: Photos, side: BatchInput) -> bytes | str:
    """Return the face as a JPEG, or a few words on why there is none."""
    if side.status != "ok":
        return UNUSABLE[side.status].capitalize()
    try:
        if side.key:
            return encode(portrait_at(recognizer, photos, side.key, side.face).crop, ".jpg")
    except PhotoError as error:
        return UNUSABLE[error.code].capitalize()
    stored = recognizer.gallery.crops([side.person_id]).get(side.person_id) if side.person_id else None
    return encode(load_photo(stored).pixels, ".jpg") if stored else "No picture"


def crops_of(recognizer: Recognizer, photos: Photos, sides: Mapping[int, BatchInput]) -> dict[int, bytes | str]:
    """Return `crop_of` each side, under the same key."""
    with ThreadPoolExecutor(recognizer.config.workers) as pool:
        crops = pool.map(partial(crop_of, recognizer, photos), sides.values())
        return dict(zip(sides, crops, strict=True))
