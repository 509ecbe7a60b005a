"""Many photos in memory, which are embedded once and then compared with the gallery as often as needed."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from facesim.errors import PhotoError
from facesim.person import Person
from facesim.reasons import Reason
from facesim.recognition.by_person import PhotosByPerson, in_no_photo
from facesim.recognition.results import Identification, Portrait
from facesim.recognizer import Recognizer

Progress = Callable[[int, int], None]
_THUMBNAIL_QUALITY = 80
_NO_CROP = np.empty((0, 0, 3), np.uint8)


@dataclass(frozen=True)
class _Embedded:
    portraits: list[Portrait] = field(default_factory=list)
    """Without their crops, which would take ten times the memory of the thumbnails."""
    thumbnails: list[bytes] = field(default_factory=list)
    failure: Identification | None = None
    """The result of a photo that is unreadable or has no face."""


EmbeddedPhotos = dict[bytes, _Embedded]
"""By the content of the photo, so that copies are embedded once."""


@dataclass(frozen=True)
class AlbumResult:
    photos: list[Identification]
    """A result for each file, copies included."""
    by_person: PhotosByPerson
    copies: list[tuple[str, str]]
    """The name of each file that repeats an earlier one, and the name of that one. Copies are not in `by_person`."""
    in_no_photo: list[Person]


class Album:
    def __init__(self, photos: Iterable[tuple[str, bytes]]) -> None:
        """Take the name and the content of each file."""
        self.photos = list(photos)
        self._embedded: dict[tuple[str, bool], EmbeddedPhotos] = {}

    @cached_property
    def _distinct(self) -> list[bytes]:
        return list(dict.fromkeys(content for _, content in self.photos))

    def embed(self, recognizer: Recognizer, liveness: bool, progress: Progress) -> EmbeddedPhotos:
        """Find and embed all faces. If `progress` raises, the next call goes on from that photo."""
        pack = recognizer.pack
        self._embedded = {key: photos for key, photos in self._embedded.items() if key[0] == pack}
        embedded = self._embedded.setdefault((pack, liveness), {})
        waiting = [content for content in self._distinct if content not in embedded]
        progress(len(embedded), len(self._distinct))
        for content, found in zip(waiting, recognizer.all_portraits_many(waiting, liveness=liveness), strict=True):
            embedded[content] = _embedded_photo(recognizer, content, found)
            progress(len(embedded), len(self._distinct))
        return embedded

    def identify(
        self, recognizer: Recognizer, embedded: EmbeddedPhotos, options: Mapping[str, Any], progress: Progress
    ) -> AlbumResult:
        """Compare the faces with the gallery as it is now. `options` are those of `identify_portraits`."""
        results = []
        by_person = PhotosByPerson()
        copies = []
        originals: dict[bytes, Identification] = {}
        for name, content in self.photos:
            photo = embedded[content]
            result = originals.get(content)
            if result is None:
                result = _identified(recognizer, name, photo, options)
                originals[content] = result
                by_person.add(result, photo.thumbnails)
            else:
                copies.append((name, result.path or ""))
            results.append(replace(result, path=name))
            progress(len(results), len(self.photos))
        missing = in_no_photo(recognizer.gallery.people(), by_person.named)
        return AlbumResult(results, by_person, copies, missing)


def _embedded_photo(recognizer: Recognizer, content: bytes, found: list[Portrait] | PhotoError) -> _Embedded:
    if isinstance(found, PhotoError):
        return _Embedded(failure=Identification(None, "unreadable", [], str(found)))
    if not found:
        cause = recognizer.why_no_face(content)
        reason = None if cause is Reason.NO_FACE else cause.message
        return _Embedded(failure=Identification(None, "no_face", [], reason))
    portraits = [replace(portrait, crop=_NO_CROP) for portrait in found]
    thumbnails = [_thumbnail_of(portrait) for portrait in found]
    return _Embedded(portraits, thumbnails)


def _thumbnail_of(portrait: Portrait) -> bytes:
    _, jpeg = cv2.imencode(".jpg", portrait.crop, [cv2.IMWRITE_JPEG_QUALITY, _THUMBNAIL_QUALITY])
    return jpeg.tobytes()


def _identified(recognizer: Recognizer, name: str, photo: _Embedded, options: Mapping[str, Any]) -> Identification:
    if photo.failure is not None:
        return replace(photo.failure, path=name)
    return Identification(name, "ok", recognizer.identify_portraits(photo.portraits, top=1, **options))
