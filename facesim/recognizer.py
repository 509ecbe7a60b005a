"""The one entry that the library, the command line, the pages and the HTTP API all go through."""

import copy
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Self, Unpack

from facesim.config import Config
from facesim.errors import PhotoError
from facesim.matching.policy import Policy
from facesim.matching.thresholds import Rule, Threshold
from facesim.person import Details
from facesim.reasons import Reason
from facesim.recognition.context import Context
from facesim.recognition.models import Models
from facesim.recognition.results import Enrollment, Face, Identification, Portrait
from facesim.recognition.verification import Verification
from facesim.roles import Caller

# Methods import their modules when called, so that a command loads the models or the database only if it needs them.
if TYPE_CHECKING:
    from facesim.access.keys import Keys
    from facesim.access_policy import AccessPolicy
    from facesim.arrays import Floats
    from facesim.evaluation.calibration import Calibration
    from facesim.frontdesk.camera_registry import Cameras
    from facesim.frontdesk.delivery.dispatcher import Receivers
    from facesim.frontdesk.supervisor import CameraRunner
    from facesim.gallery.enrollees import Namesakes, Whom
    from facesim.gallery.store import Store
    from facesim.images.sources import PhotoSource
    from facesim.library.desk import Desk
    from facesim.library.gallery import Gallery
    from facesim.matching.decision import Outcome
    from facesim.person import Who
    from facesim.recognition.calibration import LabelledPhoto
    from facesim.recognition.context import Origin
    from facesim.recognition.enrollment import Entry
    from facesim.recognition.fitting import Fit
    from facesim.recognition.portraits import Probe
    from facesim.recognition.roster import Leavers, Member
    from facesim.recognition.syncing import SyncPlan
    from facesim.video.capture import GuidedCapture
    from facesim.video.certificates import Certificate
    from facesim.video.session import LiveSession
    from facesim.video.watching import Watch


class Recognizer:
    """Faces in, decisions out. Safe to share between threads.

    `gallery` is a folder, a PostgreSQL address, or None for one in memory. A photo is a path, bytes, a binary file, a
    Pillow image, a BGR array, `Rgb`, `WithBoxes` or `AlignedCrop`. `identify` and `verify` also take a `Portrait`
    or a vector. `fmr` or `threshold`, here or on a call, overrides what the gallery has saved.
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
        _config: Config | None = None,
    ) -> None:
        config = _config or Config.resolve(
            gallery,
            pack=pack,
            models=models,
            fmr=fmr,
            threshold=threshold,
            precision=precision,
            device=device,
            workers=workers,
        )
        self._context = Context.of(
            config, create=create, download=download, find_access_policy=_access_policy_of_a_camera
        )
        self._runners: dict[int, CameraRunner] = {}

    @classmethod
    def from_config(cls, config: Config, *, create: bool = True, download: bool = True) -> Self:
        return cls(create=create, download=download, _config=config)

    def acting_for(self, caller: Caller) -> Self:
        """The same recognizer, whose changes are held to the caller's role and recorded under their name."""
        view = copy.copy(self)
        vars(view)["_context"] = replace(self._context, caller=caller)
        return view

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._context.gallery.close()

    @property
    def config(self) -> Config:
        return self._context.config

    @property
    def models(self) -> Models:
        return self._context.models

    @property
    def gallery(self) -> "Gallery":
        from facesim.library.gallery import Gallery

        return Gallery(self._context)

    @property
    def desk(self) -> "Desk":
        from facesim.library.desk import Desk

        return Desk(self._context)

    @property
    def keys(self) -> "Keys":
        from facesim.access.keys import Keys

        return Keys(self._context.store)

    @property
    def cameras(self) -> "Cameras":
        from facesim.frontdesk.camera_registry import Cameras

        return Cameras(self._context, self._runners)

    @property
    def receivers(self) -> "Receivers":
        from facesim.frontdesk.delivery.dispatcher import Receivers

        return Receivers(self._context)

    @property
    def pack(self) -> str:
        return self.models.pack.name

    def check_health(self) -> None:
        """Raise the error that a recognition would meet now, if the gallery or the models do not answer."""
        self._context.models.run(lambda pipeline: self._context.store.search(pipeline.pack, [], 1))

    def outcome_counts(self) -> Counter[tuple["Origin", "Outcome"]]:
        """How many faces in photos, and arrivals at live cameras, have had each outcome since it was made."""
        return self._context.outcomes.so_far()

    def policy(self, *, fmr: float | None = None, threshold: float | None = None) -> Policy:
        """How strictly this recognizer decides now, for a caller who scores vectors itself."""
        return self._context.current_policy(Rule(fmr, threshold))

    def threshold(
        self, people: int | None = None, *, fmr: float | None = None, threshold: float | None = None
    ) -> Threshold:
        """What a score must reach among that many people; by default, among those who can be matched now."""
        policy = self.policy(fmr=fmr, threshold=threshold)
        if people is None:
            people = self._context.store.search(self._context.models.last_pack, [], 1).people
        return policy.threshold(people)

    def embed(self, photo: "PhotoSource") -> "Floats":
        """The unit vector of the main face."""
        from facesim.recognition.portraits import main_vector

        return main_vector(self._context.models.pipeline(), photo)

    def embed_many(self, photos: Iterable["PhotoSource"]) -> Iterator["Floats | PhotoError"]:
        """Embed photos on every core, in order. A photo that cannot be used gives its error in place of a vector."""
        from facesim.recognition.portraits import main_vectors

        return main_vectors(self._context, photos)

    def portrait(self, photo: "PhotoSource") -> Portrait:
        """The main face, with its crop and its quality."""
        from facesim.recognition.portraits import main_portrait

        return main_portrait(self._context, self._context.models.pipeline(), photo)

    def portrait_many(self, photos: Iterable["PhotoSource"]) -> Iterator[Portrait | PhotoError]:
        from facesim.recognition.portraits import main_portraits

        return main_portraits(self._context, photos)

    def all_portraits(self, photo: "PhotoSource", *, liveness: bool = False) -> list[Portrait]:
        """Describe every face of the photo, the main one first. Pass one to `enroll` to choose it.

        With `liveness`, each is checked, and can then stand in for the photo where a live face is asked for.
        """
        from facesim.recognition.portraits import all_portraits

        return all_portraits(self._context, photo, liveness=liveness)

    def all_portraits_many(
        self, photos: Iterable["PhotoSource"], *, liveness: bool = False
    ) -> Iterator[list[Portrait] | PhotoError]:
        from facesim.recognition.portraits import or_its_error

        all_portraits = partial(self.all_portraits, liveness=liveness)
        return self._context.on_every_core(partial(or_its_error, all_portraits), photos)

    def identify(
        self,
        photo: "Probe",
        *,
        top: int = 3,
        liveness: bool = False,
        fmr: float | None = None,
        threshold: float | None = None,
        camera: str | None = None,
    ) -> list[Face]:
        """Say who each face of the photo is, the main one first. With `camera`, its groups and liveness hold."""
        from facesim.recognition.identifying import identify

        return identify(self._context, photo, top, liveness, Rule(fmr, threshold), camera)

    def identify_many(
        self, photos: Iterable["PhotoSource"], *, top: int = 3, liveness: bool = False
    ) -> Iterator[Identification]:
        from facesim.recognition.identifying import identification

        return self._context.on_every_core(lambda photo: identification(self._context, photo, top, liveness), photos)

    def why_no_face(self, photo: "PhotoSource") -> Reason:
        """For a photo in which no face was found: `TOO_DARK` or `PHOTOCOPY` if that is the cause, or else `NO_FACE`."""
        from facesim.recognition.identifying import why_no_face

        return why_no_face(photo)

    def verify(
        self,
        a: "Probe",
        b: "Probe",
        *,
        liveness: bool = False,
        fmr: float | None = None,
        threshold: float | None = None,
        camera: str | None = None,
    ) -> Verification:
        """Whether the main faces of two photos are one person. With `liveness`, both must be live."""
        from facesim.recognition.verifying import verify

        return verify(self._context, a, b, liveness, Rule(fmr, threshold), camera)

    def verify_document(
        self,
        selfie: "Probe",
        document: "Probe",
        *,
        liveness: bool = True,
        fmr: float | None = None,
        threshold: float | None = None,
        camera: str | None = None,
    ) -> Verification:
        """Whether a selfie shows the holder of a document, such as an identity card.

        Each photo must show one person. The selfie must be live, unless `liveness` is False. The document is never
        checked for liveness, and nothing checks that it is genuine.
        """
        from facesim.recognition.verifying import verify_document

        return verify_document(self._context, selfie, document, liveness, Rule(fmr, threshold), camera)

    def verify_person(
        self,
        who: "Who",
        photo: "Probe",
        *,
        liveness: bool = False,
        fmr: float | None = None,
        threshold: float | None = None,
        camera: str | None = None,
    ) -> Verification:
        """Whether the main face is this enrolled person, given by name, id or `ExternalId`."""
        from facesim.recognition.verifying import verify_person

        return verify_person(self._context, who, photo, liveness, Rule(fmr, threshold), camera)

    def enroll(
        self,
        name: "Whom",
        photo: "PhotoSource | Portrait",
        *,
        force: bool = False,
        file_name: str | None = None,
        namesake: bool = False,
        **details: Unpack[Details],
    ) -> Enrollment:
        """Add the main face to this person, who is created if need be.

        `force` takes a poor face too and, from an owner, one that seems to be somebody else. `file_name` is recorded
        in place of the photo's own path. With `namesake`, a new `external_id` means a second person of this name.
        """
        from facesim.recognition.enrollment import Job, Options, enroll

        options = Options(force, namesakes="always" if namesake else "never", may_renew_consent=True)
        return enroll(self._context, Job(0, name, photo, dict(details), file_name), options)

    def enroll_many(
        self,
        entries: Iterable["Entry"],
        *,
        force: bool = False,
        keep: int | None = None,
        namesakes: "Namesakes" = "never",
        agreed: bool = False,
        preview: bool = False,
        may_renew_consent: bool = False,
        **details: Unpack[Details],
    ) -> Iterator[Enrollment]:
        """Enroll (name, photo) or (name, photo, external id) as the results are read. A bad one does not stop it.

        `agreed` records today as the day of consent of whoever has none. `preview` stores nothing. Somebody who
        withdrew their consent is refused, unless a human vouches for them with `may_renew_consent`.
        """
        from facesim.recognition.enrollment import Options, enroll_many

        options = Options(force, keep, namesakes, agreed, preview, may_renew_consent)
        return enroll_many(self._context, entries, options, dict(details))

    def plan_sync(
        self,
        members: Sequence["Member"],
        *,
        leavers: "Leavers" = "expire",
        force: bool = False,
        progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> "SyncPlan":
        """Work out what would make the gallery follow a roster. Nothing changes until the plan's `apply`."""
        from facesim.recognition.syncing import SyncPlan

        return SyncPlan(self._context, members, leavers, force, progress)

    def best_portraits(self, portraits: Sequence[Portrait], keep: int) -> list[Portrait]:
        """The `keep` portraits that best combine quality with variety."""
        from facesim.recognition.enrollment import best_of

        return best_of(portraits, keep)

    def guided_capture(self) -> "GuidedCapture":
        """Start a capture that leads one person through a few head poses, and says which frames to keep."""
        from facesim.video.capture import GuidedCapture

        return GuidedCapture(self._context)

    def live(
        self,
        *,
        liveness: bool | None = None,
        fmr: float | None = None,
        threshold: float | None = None,
        log: bool = True,
        camera: str | None = None,
        send: bool = False,
    ) -> "LiveSession":
        """Start a session that names the faces of one camera. `log=False` keeps it out of the check-in log.

        `camera` names one of `cameras`, whose rules then hold. `send` queues its events for the `receivers`.
        """
        from facesim.video.session import LiveSession

        session = LiveSession(self._context, Rule(fmr, threshold), liveness, camera)
        if log or send or camera:
            from facesim.frontdesk.subscriber import FrontDeskSubscriber

            session.subscribe_to_frames(FrontDeskSubscriber(self._context, log=log, send=send))
        return session

    def watch(
        self,
        source: str | int | os.PathLike[str] | BinaryIO,
        *,
        annotate: str | os.PathLike[str] | None = None,
        progress: Callable[[int, int], None] = lambda done, total: None,
        liveness: bool | None = None,
        fmr: float | None = None,
        threshold: float | None = None,
        certificate: "Certificate | None" = None,
        aspect: str | None = None,
    ) -> "Watch":
        """Open a video file, a stream or a local camera. Iterate over the result for its arrivals and departures.

        It never writes to the log, or sends events. For a recording, `progress` gets seconds, and `annotate` is an
        MP4 file to write with boxes and names. `certificate` is a camera's own, which is then the only one accepted.
        `aspect`, such as "16:9", is the shape of a picture that is squeezed and does not say so.
        """
        from facesim.video.watching import Watch

        session = self.live(liveness=liveness, fmr=fmr, threshold=threshold, log=False)
        return Watch(session, source, annotate, progress, certificate, aspect)

    def calibrate(
        self,
        entries: Iterable["LabelledPhoto"] | None = None,
        progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> "Calibration":
        """Measure the error rates on the gallery, or on (name, photo) or (name, photo, group) entries.

        `gallery.apply` saves the result.
        """
        from facesim.recognition import calibration

        return (
            calibration.on_gallery(self._context)
            if entries is None
            else calibration.on_photos(self._context, entries, progress)
        )

    def fit(
        self,
        labelled: Sequence[tuple[str, Path]],
        title: str,
        background: Sequence[Path] | None = None,
        progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> "Fit":
        """Measure the pack on (name, photo) entries, which `title` names, and on all kinds of faces without names."""
        from facesim.recognition.fitting import fit

        return fit(self._context, labelled, title, background, progress)


def _access_policy_of_a_camera(store: "Store", camera: str | None) -> "AccessPolicy":
    from facesim.frontdesk.stored_cameras import StoredCameras

    return StoredCameras(store).access_policy(camera)
