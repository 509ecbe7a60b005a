"""The one entry that the library, the command line, the pages and the HTTP API all go through."""

import os
from collections.abc import Callable, Iterable, Iterator
from datetime import date
from typing import TYPE_CHECKING, Self

from facesim.engine import Engine
from facesim.engine.models import Models
from facesim.errors import PhotoError
from facesim.matching.thresholds import Rule, Threshold
from facesim.packs.folder import ModelFolder
from facesim.results import Enrollment, Face, Identification, Portrait, Verification

# The uses are imported when they are called, so that a command loads the models or the database only if it needs them.
if TYPE_CHECKING:
    from facesim.arrays import Floats
    from facesim.live.session import LiveSession
    from facesim.matching.calibration import Calibration
    from facesim.recognizer.enrollment import Entry
    from facesim.recognizer.gallery import Gallery
    from facesim.vision.photos import PhotoSource


class Recognizer:
    """Faces in, decisions out. Safe to share between threads.

    `gallery` is a folder, a PostgreSQL address, or None for one in memory. A photo is a path, bytes, a Pillow image
    or a BGR array. `fmr` or `threshold`, here or on a call, overrides what the gallery has saved.
    """

    def __init__(
        self,
        gallery: str | os.PathLike[str] | None = None,
        *,
        pack: str | None = None,
        models: str | os.PathLike[str] | None = None,
        fmr: float | None = None,
        threshold: float | None = None,
        precision: str | None = None,
        device: str = "cpu",
        workers: int | None = None,
        create: bool = True,
        download: bool = True,
    ) -> None:
        loaded = Models(ModelFolder(models), precision, device, download)
        self._engine = Engine(gallery, loaded, pack, Rule(fmr, threshold), workers, create)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._engine.close()

    @property
    def gallery(self) -> "Gallery":
        from facesim.recognizer.gallery import Gallery

        return Gallery(self._engine)

    @property
    def pack(self) -> str:
        return self._engine.pack(refresh=True).name

    def threshold(
        self, people: int | None = None, *, fmr: float | None = None, threshold: float | None = None
    ) -> Threshold:
        """What a score must reach among that many people; by default, among those who can be matched now."""
        engine, pack = self._engine, self._engine.pack(refresh=True)
        people = engine.search(pack, [], 1).people if people is None else people
        return engine.threshold(pack, engine.settings(pack), people, Rule(fmr, threshold))

    def embed(self, photo: "PhotoSource") -> "Floats":
        """The unit vector of the main face."""
        from facesim.recognizer.portraits import main_vector

        return main_vector(self._engine.models.pipeline(self._engine.pack()), photo)

    def embed_many(self, photos: Iterable["PhotoSource"]) -> Iterator["Floats | PhotoError"]:
        """In order, on every core. A photo that cannot be used gives its error in place of a vector."""
        from facesim.recognizer.portraits import cut_for_vector, of_each

        return of_each(self._engine, cut_for_vector, photos)

    def portrait(self, photo: "PhotoSource") -> Portrait:
        """The main face, with its crop and its quality."""
        from facesim.recognizer.portraits import main_portrait

        return main_portrait(self._engine, self._engine.models.pipeline(self._engine.pack()), photo)

    def portrait_many(self, photos: Iterable["PhotoSource"]) -> Iterator[Portrait | PhotoError]:
        from facesim.recognizer.portraits import cut_for_portrait, of_each

        return of_each(self._engine, cut_for_portrait, photos)

    def all_portraits(self, photo: "PhotoSource") -> list[Portrait]:
        """Every face, the main one first. Pass one to `enroll` to choose it."""
        from facesim.recognizer.portraits import all_portraits

        return all_portraits(self._engine.models.pipeline(self._engine.pack()), photo)

    def identify(
        self,
        photo: "PhotoSource",
        *,
        top: int = 3,
        liveness: bool = False,
        fmr: float | None = None,
        threshold: float | None = None,
    ) -> list[Face]:
        """Every face, the main one first."""
        from facesim.recognizer.recognition import identify

        return identify(self._engine, photo, top, liveness, Rule(fmr, threshold))

    def identify_many(
        self, photos: Iterable["PhotoSource"], *, top: int = 3, liveness: bool = False
    ) -> Iterator[Identification]:
        from facesim.recognizer.recognition import identification

        return self._engine.map(lambda photo: identification(self._engine, photo, top, liveness, Rule()), photos)

    def verify(
        self,
        a: "PhotoSource",
        b: "PhotoSource",
        *,
        liveness: bool = False,
        fmr: float | None = None,
        threshold: float | None = None,
    ) -> Verification:
        """Whether the main faces of two photos are one person."""
        from facesim.recognizer.recognition import verify

        return verify(self._engine, (a, b), liveness, Rule(fmr, threshold))

    def verify_person(
        self,
        who: str | int,
        photo: "PhotoSource",
        *,
        liveness: bool = False,
        fmr: float | None = None,
        threshold: float | None = None,
    ) -> Verification:
        """Whether the main face is this enrolled person, given by name or id."""
        from facesim.recognizer.recognition import verify_person

        return verify_person(self._engine, who, photo, liveness, Rule(fmr, threshold))

    def enroll(
        self,
        name: str,
        photo: "PhotoSource | Portrait",
        *,
        force: bool = False,
        external_id: str | None = None,
        note: str | None = None,
        consent: date | None = None,
        expiry: date | None = None,
    ) -> Enrollment:
        """Add the main face to this person, who is created if need be. `force` takes a poor or doubtful one too."""
        from facesim.recognizer.enrollment import enroll

        details = {"external_id": external_id, "note": note, "consent": consent, "expiry": expiry}
        return enroll(self._engine, name, photo, force, details)

    def enroll_many(
        self,
        entries: Iterable["Entry"],
        *,
        force: bool = False,
        keep: int | None = None,
        note: str | None = None,
        consent: date | None = None,
        expiry: date | None = None,
    ) -> Iterator[Enrollment]:
        """Enroll (name, photo) or (name, photo, external id) as the results are read. A bad one does not stop it."""
        from facesim.recognizer.enrollment import enroll_many

        return enroll_many(self._engine, entries, force, keep, {"note": note, "consent": consent, "expiry": expiry})

    def live(
        self, *, liveness: bool | None = None, fmr: float | None = None, threshold: float | None = None
    ) -> "LiveSession":
        """For one camera: names that hold steady from frame to frame."""
        from facesim.live.session import LiveSession

        return LiveSession(self._engine, Rule(fmr, threshold), liveness)

    def calibrate(
        self,
        entries: Iterable[tuple[str, "PhotoSource"]] | None = None,
        progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> "Calibration":
        """Measure the error rates on the gallery, or on (name, photo) entries. `gallery.apply` saves the result."""
        from facesim.recognizer import calibration

        return (
            calibration.on_gallery(self._engine)
            if entries is None
            else calibration.on_photos(self._engine, entries, progress)
        )


def engine_of(recognizer: Recognizer) -> Engine:
    """For facesim's own front ends, which also set up models and guide a capture. Not part of the library."""
    return recognizer._engine
