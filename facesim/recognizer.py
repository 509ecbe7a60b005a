"""The entry point that the library, the command line, the pages and the HTTP API all share."""

import copy
import dataclasses
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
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
    from facesim.recognition.clusters import ClusteredFaces
    from facesim.recognition.context import Origin
    from facesim.recognition.enrollment import Entry
    from facesim.recognition.fitting import Fit
    from facesim.recognition.pack_comparison import PackComparison
    from facesim.recognition.portraits import Probe
    from facesim.recognition.roster import Leavers, Member
    from facesim.recognition.strictness import ErrorRates
    from facesim.recognition.syncing import SyncPlan
    from facesim.video.certificates import Certificate
    from facesim.video.guided_capture import GuidedCapture
    from facesim.video.session import LiveSession
    from facesim.video.watching import Watch


class Recognizer:
    """Verify, identify and enroll faces against one gallery. A recognizer is safe to share between threads.

    A photo is a path, bytes, a binary file, a Pillow image, a BGR array, `Rgb`, `WithBoxes` or `AlignedCrop`.
    `identify` and the `verify` methods also take a `Portrait`, or a vector from the same pack.

    The models and the gallery are opened on first use. Any method that needs them can therefore raise `ModelError` or
    `GalleryError`, and the methods below do not list these two again.

    Args:
        gallery: A folder, a PostgreSQL URL, or None for a gallery in memory.
        pack: The name of the model pack. The default is the gallery's pack, or `sface` for a new gallery.
        models: The folder of the model files. The default is `FACESIM_MODELS`, then `./models` if it exists, and
            then the user's cache folder.
        fmr: The false match rate to decide at. It overrides what the gallery has saved.
        threshold: A fixed cosine threshold, to use instead of a false match rate.
        precision: "auto", "exact" or "int8". The default is `FACESIM_PRECISION`, or else "auto".
        device: "cpu" or "cuda".
        workers: How many cores the recognizer uses, for many photos or for the steps of one. The default is all.
        create: Whether to create the gallery if it does not exist.
        download: Whether to download missing model files.

    Raises:
        InvalidInputError: An option has an invalid value.

    Example:
        >>> with Recognizer("gallery") as recognizer:
        ...     recognizer.enroll("Ada Lovelace", "ada.jpg")
        ...     for face in recognizer.identify("door.jpg"):
        ...         print(face.label, face.score)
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
        """Create a recognizer from options that were resolved separately.

        Args:
            config: The result of `Config.resolve`.
            create: Whether to create the gallery if it does not exist.
            download: Whether to download missing model files.

        Returns:
            A new recognizer.
        """
        return cls(create=create, download=download, _config=config)

    def acting_for(self, caller: Caller) -> Self:
        """Return a view of this recognizer that acts on behalf of a caller.

        Args:
            caller: The name and the role of whoever makes the calls.

        Returns:
            A recognizer that shares this one's models and gallery. Its changes are recorded under the caller's name,
            and it raises `ForbiddenError` for those that the caller's role does not allow.
        """
        view = copy.copy(self)
        view._context = dataclasses.replace(self._context, caller=caller)  # noqa: SLF001
        return view

    def with_a_gallery_in_memory(self) -> Self:
        """Return a recognizer for trying things out, which stores nothing.

        Returns:
            A recognizer that shares this one's models and has its strictness. Its gallery is empty and in memory.
        """
        settings = self._context.store.settings(self.models.pack)
        trial = copy.copy(self)
        trial._context = self._context.with_a_gallery_in_memory()  # noqa: SLF001
        trial._runners = {}  # noqa: SLF001
        trial.gallery.configure(fmr=settings.fmr, threshold=settings.threshold, calibration=settings.calibration)
        return trial

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the gallery's connections. Leaving a `with` block does this too."""
        self._context.gallery.close()

    @property
    def config(self) -> Config:
        """The options of this recognizer, with environment variables and defaults filled in."""
        return self._context.config

    @property
    def models(self) -> Models:
        """The model pack in use, and methods that load its models ahead of their first use."""
        return self._context.models

    @property
    def gallery(self) -> "Gallery":
        """The enrolled people and their photos, the check-in log, the settings and the backups."""
        from facesim.library.gallery import Gallery

        return Gallery(self._context)

    @property
    def desk(self) -> "Desk":
        """The recent arrivals at this recognizer's cameras, and the faces that wait for review."""
        from facesim.library.desk import Desk

        return Desk(self._context)

    @property
    def keys(self) -> "Keys":
        """The access keys of the app and the HTTP API."""
        from facesim.access.keys import Keys

        return Keys(self._context.store)

    @property
    def cameras(self) -> "Cameras":
        """The named cameras and their access policies."""
        from facesim.frontdesk.camera_registry import Cameras

        return Cameras(self._context, self._runners)

    @property
    def receivers(self) -> "Receivers":
        """The destinations to which the app sends events."""
        from facesim.frontdesk.delivery.dispatcher import Receivers

        return Receivers(self._context)

    @property
    def pack(self) -> str:
        """The name of the model pack in use."""
        return self.models.pack.name

    def check_health(self) -> None:
        """Check that a recognition could run now.

        Raises:
            ModelError: The models cannot be loaded.
            GalleryError: The gallery cannot be searched.
        """
        self._context.models.run(lambda pipeline: self._context.store.search(pipeline.pack, [], 1))

    def outcome_counts(self) -> Counter[tuple["Origin", "Outcome"]]:
        """Count the outcomes since this recognizer was created.

        Returns:
            A count for each (origin, outcome). The origin "photo" counts faces in photos, and "live" counts arrivals
            at live cameras.
        """
        return self._context.outcomes.so_far()

    def policy(self, *, fmr: float | None = None, threshold: float | None = None) -> Policy:
        """Return the decision policy now in force, for a caller who scores vectors itself.

        Args:
            fmr: The false match rate to use instead of the recognizer's.
            threshold: A fixed cosine threshold to use instead of a rate.

        Returns:
            The policy, which holds the rule and the curve that turns a rate into a threshold.

        Raises:
            InvalidInputError: The rule is invalid, or it is a rate and the pack has no curve.
        """
        return self._context.current_policy(Rule(fmr, threshold))

    def threshold(
        self, people: int | None = None, *, fmr: float | None = None, threshold: float | None = None
    ) -> Threshold:
        """Return the threshold that a score must reach in a search among a number of people.

        Args:
            people: The size of the gallery. The default is the number of people who can be matched now.
            fmr: The false match rate to use instead of the recognizer's.
            threshold: A fixed cosine threshold to use instead of a rate.

        Returns:
            The cosine before any per-face offset, and the rate that it stands for.

        Raises:
            InvalidInputError: The rule is invalid, or it is a rate and the pack has no curve.
        """
        policy = self.policy(fmr=fmr, threshold=threshold)
        if people is None:
            people = self._context.store.search(self._context.models.last_pack, [], 1).people
        return policy.threshold(people)

    def error_rates(
        self, *, pairs: bool = False, fmr: float | None = None, threshold: float | None = None
    ) -> "ErrorRates":
        """Estimate both errors of a strictness: the strangers that it accepts, and the members that it misses.

        The misses are measured on the gallery's own photos if at least 30 people have two different ones. Otherwise
        they come from the pack's measurements on a public collection, if it has any.

        Args:
            pairs: Whether the figures are for comparing two photos. The default is a search of the whole gallery.
            fmr: The false match rate to use instead of the recognizer's.
            threshold: A fixed cosine threshold to use instead of a rate.

        Returns:
            The threshold with its false match rate, the share of members missed, and whose figure that is.

        Raises:
            InvalidInputError: The rule is invalid, or it is a rate and the pack has no curve.
        """
        from facesim.recognition.strictness import error_rates

        return error_rates(self._context, 1 if pairs else None, Rule(fmr, threshold))

    def embed(self, photo: "PhotoSource") -> "Floats":
        """Compute the embedding of a photo's main face.

        Args:
            photo: The photo.

        Returns:
            A unit vector.

        Raises:
            UnreadablePhotoError: A photo cannot be read.
            NoFaceError: A photo has no face.
        """
        from facesim.recognition.portraits import main_vector

        return self.models.run(lambda pipeline: main_vector(pipeline, photo))

    def embed_many(self, photos: Iterable["PhotoSource"]) -> Iterator["Floats | PhotoError"]:
        """Compute the embedding of each photo's main face, on every core.

        Args:
            photos: The photos, which are read as the results are consumed.

        Returns:
            An iterator of unit vectors in the order of `photos`. An unusable photo yields its error instead.
        """
        from facesim.recognition.portraits import main_vectors

        return main_vectors(self._context, photos)

    def portrait(self, photo: "PhotoSource") -> Portrait:
        """Detect and embed a photo's main face, without comparing it with anybody.

        Args:
            photo: The photo.

        Returns:
            The face's box, landmarks, aligned crop, quality and vector.

        Raises:
            UnreadablePhotoError: A photo cannot be read.
            NoFaceError: A photo has no face.
        """
        from facesim.recognition.portraits import main_portrait

        return self.models.run(lambda pipeline: main_portrait(self._context, pipeline, photo))

    def portrait_many(self, photos: Iterable["PhotoSource"]) -> Iterator[Portrait | PhotoError]:
        """Detect and embed each photo's main face, on every core.

        Args:
            photos: The photos, which are read as the results are consumed.

        Returns:
            An iterator of portraits in the order of `photos`. An unusable photo yields its error instead.
        """
        from facesim.recognition.portraits import main_portraits

        return main_portraits(self._context, photos)

    def all_portraits(self, photo: "PhotoSource", *, liveness: bool = False) -> list[Portrait]:
        """Detect and embed every face of a photo. Pass one of the results to `enroll` to choose that face.

        Args:
            photo: The photo.
            liveness: Whether to check each face for liveness. A checked portrait can replace the photo in calls that
                need a live face.

        Returns:
            A portrait of each face, the main one first. The list is empty if the photo has no face.

        Raises:
            UnreadablePhotoError: The photo cannot be read.
        """
        from facesim.recognition.portraits import all_portraits

        with self.models.working():
            return all_portraits(self._context, photo, liveness=liveness)

    def all_portraits_many(
        self, photos: Iterable["PhotoSource"], *, liveness: bool = False
    ) -> Iterator[list[Portrait] | PhotoError]:
        """Run `all_portraits` on many photos, on every core.

        Args:
            photos: The photos, which are read as the results are consumed.
            liveness: Whether to check each face for liveness.

        Returns:
            An iterator with a list of portraits for each photo, in order. An unusable photo yields its error instead.
        """
        from facesim.recognition.portraits import or_its_error

        all_portraits = partial(self.all_portraits, liveness=liveness)
        return self._context.on_every_core(partial(or_its_error, all_portraits), photos)

    def portraits_at(
        self,
        places: Sequence[tuple["PhotoSource", tuple[int, int, int, int]]],
        progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> list[Portrait | PhotoError]:
        """Find faces again by their boxes, on every core, so that they can be enrolled.

        Args:
            places: Tuples of (photo, box), with a box from `identify` or `cluster`.
            progress: Called with the number of faces done and their total.

        Returns:
            A portrait for each place, in order. An unreadable photo, or a box without a face, gives its error instead.
        """
        from facesim.recognition.portraits import portraits_at

        return portraits_at(self._context, places, progress)

    def cluster(
        self, photos: Iterable["PhotoSource"], progress: Callable[[int, int], None] = lambda done, total: None
    ) -> "ClusteredFaces":
        """Group the faces of unsorted photos by person, on every core. Nothing is stored.

        Two faces of one photo are never put together. About 1 in 100 strangers is wrongly put into a cluster, unless
        the recognizer was given its own `fmr` or `threshold`.

        Args:
            photos: The photos, with up to 100,000 faces in all.
            progress: Called with the number of photos done and their total. It may raise to stop the run.

        Returns:
            A list with a `ClusteredFace` for each face. Its `clusters` holds them by person, and its `unusable` has
            the errors of the photos that could not be read or have no face.

        Raises:
            InvalidInputError: There are too many faces.

        Example:
            >>> for face in recognizer.cluster(["party1.jpg", "party2.jpg"]):
            ...     print(face.path, face.box, face.cluster, face.name)
        """
        from facesim.recognition.clustering import cluster

        return cluster(self._context, photos, progress)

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
        """Search the gallery for each face of a photo (1:N).

        Args:
            photo: A photo, a `Portrait` or a vector.
            top: How many candidates to list for each face, from 1 to 1,000.
            liveness: Whether a face must pass the liveness check to be named. The check needs a whole photo.
            fmr: The false match rate to use instead of the recognizer's.
            threshold: A fixed cosine threshold to use instead of a rate.
            camera: The name of a camera whose allowed groups and liveness setting apply.

        Returns:
            A `Face` for each face, the main one first. Strangers are included, so use `any(faces)` to ask whether
            somebody was recognised. The list is empty if the photo has no face.

        Raises:
            UnreadablePhotoError: The photo cannot be read.
            InvalidInputError: An option or a vector is invalid, or liveness cannot be checked on this input.
            NotFoundError: There is no such camera.

        Example:
            >>> for face in recognizer.identify("door.jpg"):
            ...     print(face.name or face.outcome, face.score, face.box)
        """
        from facesim.recognition.identifying import identify

        return identify(self._context, photo, top, liveness, Rule(fmr, threshold), camera)

    def identify_many(
        self, photos: Iterable["PhotoSource"], *, top: int = 3, liveness: bool = False
    ) -> Iterator[Identification]:
        """Run `identify` on many photos, on every core.

        Args:
            photos: The photos, which are read as the results are consumed.
            top: How many candidates to list for each face, from 1 to 1,000.
            liveness: Whether a face must pass the liveness check to be named.

        Returns:
            An iterator with a result for each photo, in order. An unreadable photo, or one without a face, does not
            stop it: the result's `status` says so.
        """
        from facesim.recognition.identifying import identify_many

        return identify_many(self._context, photos, top, liveness)

    def identify_portraits(
        self,
        portraits: Sequence[Portrait],
        *,
        top: int = 3,
        liveness: bool = False,
        fmr: float | None = None,
        threshold: float | None = None,
    ) -> list[Face]:
        """Run `identify` on the faces of one photo that are embedded already, such as after the gallery has changed.

        Args:
            portraits: What `all_portraits` returned for the photo.
            top: How many candidates to list for each face, from 1 to 1,000.
            liveness: Whether a face must have passed the liveness check to be named.
            fmr: The false match rate to use instead of the recognizer's.
            threshold: A fixed cosine threshold to use instead of a rate.

        Returns:
            A `Face` for each portrait, in order, as `identify` gives them for the photo.

        Raises:
            InvalidInputError: An option is invalid, or liveness is asked for and the portraits were not checked.
        """
        from facesim.recognition.identifying import identify_portraits

        return identify_portraits(self._context, portraits, top, liveness, Rule(fmr, threshold))

    def why_no_face(self, photo: "PhotoSource") -> Reason:
        """Give the likely reason why no face was found in a photo.

        Args:
            photo: A photo in which no face was found.

        Returns:
            `Reason.TOO_DARK` or `Reason.PHOTOCOPY` if that is the cause, and otherwise `Reason.NO_FACE`.

        Raises:
            UnreadablePhotoError: The photo cannot be read.
        """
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
        """Decide whether the main faces of two photos are the same person (1:1).

        Args:
            a: A photo, a `Portrait` or a vector.
            b: The photo, `Portrait` or vector to compare it with.
            liveness: Whether both faces must pass the liveness check. The check needs whole photos.
            fmr: The false match rate to use instead of the recognizer's.
            threshold: A fixed cosine threshold to use instead of a rate.
            camera: The name of a camera whose liveness setting applies.

        Returns:
            The result, which is true only for a match. Otherwise its `reason` and `advice` say why not.

        Raises:
            UnreadablePhotoError: A photo cannot be read.
            NoFaceError: A photo has no face.
            InvalidInputError: An option or a vector is invalid, or liveness cannot be checked on this input.
            NotFoundError: There is no such camera.

        Example:
            >>> result = recognizer.verify("ada.jpg", "door.jpg", fmr=0.0001)
            >>> print("Same person" if result else result.advice)
        """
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
        """Decide whether a selfie shows the holder of a document, such as an identity card.

        Each photo must show only one person. The document is never checked for liveness, and nothing checks that it is
        genuine.

        Args:
            selfie: The photo of the person.
            document: The photo or scan of the document.
            liveness: Whether the selfie must pass the liveness check. Unlike in `verify`, it is on by default.
            fmr: The false match rate to use instead of the recognizer's.
            threshold: A fixed cosine threshold to use instead of a rate.
            camera: The name of a camera whose liveness setting applies.

        Returns:
            The result, which is true only for a match. Its `photos` report on the selfie and then on the document.

        Raises:
            UnreadablePhotoError: A photo cannot be read.
            NoFaceError: A photo has no face.
            InvalidInputError: An option or a vector is invalid, or liveness cannot be checked on this input.
            NotFoundError: There is no such camera.

        Example:
            >>> result = recognizer.verify_document("selfie.jpg", "passport.jpg")
            >>> print(result.match, result.live, result.reason)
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
        """Decide whether a photo's main face is one particular enrolled person (1:1).

        Args:
            who: The person's name, id or `ExternalId`.
            photo: A photo, a `Portrait` or a vector.
            liveness: Whether the face must pass the liveness check. The check needs a whole photo.
            fmr: The false match rate to use instead of the recognizer's.
            threshold: A fixed cosine threshold to use instead of a rate.
            camera: The name of a camera whose allowed groups and liveness setting apply.

        Returns:
            The result, which is true only for a match.

        Raises:
            NotFoundError: There is no such person or camera.
            ConflictError: The name is ambiguous, or the person has no photo, has expired, or may not pass the camera.
            UnreadablePhotoError: A photo cannot be read.
            NoFaceError: A photo has no face.
            InvalidInputError: An option or a vector is invalid, or liveness cannot be checked on this input.

        Example:
            >>> if recognizer.verify_person(ExternalId("1001"), "door.jpg", liveness=True):
            ...     print("Welcome")
        """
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
        replace: bool = False,
        **details: Unpack[Details],
    ) -> Enrollment:
        """Add a photo's main face to a person, and create the person if they are new.

        Args:
            name: The person's name. An `ExternalId` or a `Person` means somebody who is already in the gallery.
            photo: A photo, or a `Portrait` from `all_portraits` to choose one face among several.
            force: Whether to accept a poor photo. An owner can also force a face that seems to be somebody else.
            file_name: The name to record instead of the photo's own path.
            namesake: Whether a new `external_id` means a second person with this name.
            replace: Whether to erase the person's other photos for good. They stay if this photo is refused.
            **details: The person's `external_id`, `note`, `consent`, `expiry` and `groups`.

        Returns:
            The result, with the status "enrolled" or "already_enrolled", and any `warnings` to review.

        Raises:
            UnreadablePhotoError: A photo cannot be read.
            NoFaceError: A photo has no face.
            PoorPhotoError: The face is poor, or no face is clearly the main one.
            WrongPersonError: The face does not match this person's other photos.
            InvalidInputError: The name or a detail is invalid.
            ConflictError: The name is ambiguous, or the external id belongs to somebody else.
            NotFoundError: The given `ExternalId` or `Person` is not in the gallery.
            ForbiddenError: `replace` is set, and the caller is not an owner.

        Example:
            >>> recognizer.enroll("Ada Lovelace", "ada.jpg", external_id="1001", groups=["staff"])
        """
        from facesim.recognition.enrollment import Job, Options, enroll

        options = Options(force, namesakes="always" if namesake else "never", may_renew_consent=True, replace=replace)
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
        replace: bool = False,
        **details: Unpack[Details],
    ) -> Iterator[Enrollment]:
        """Enroll many photos, on every core. The photos are stored only as the results are consumed.

        Args:
            entries: Tuples of (name, photo) or (name, photo, external id). A dict of details can replace the id.
            force: Whether to accept poor photos, as in `enroll`.
            keep: Store at most this many of each person's entries, chosen for quality and variety.
            namesakes: When a taken name with a new external id means another person: "never", "if_ids_differ" or
                "always".
            agreed: Whether to record today as the date of consent of everybody who has none.
            preview: Whether to check the photos without storing anything.
            may_renew_consent: Whether to enroll people who withdrew their consent. Set it only if a human confirms
                that they agree again.
            replace: Whether each person's accepted photos take the place of their earlier ones, which are erased for
                good. Somebody whose new photos are all refused keeps the earlier ones.
            **details: Details for every person, as in `enroll`: `note`, `consent`, `expiry` and `groups`.

        Returns:
            An iterator with a result for each entry, in order. A bad entry does not stop it, and has the status
            "rejected" and a `reason`. If a new person's photos are not mostly of one person, none is stored, and the
            `error` is a `NotOnePersonError`.

        Raises:
            InvalidInputError: `keep` is less than 1, or one of `details` is invalid.
            ForbiddenError: `replace` is set, and the caller is not an owner.

        Example:
            >>> for result in recognizer.enroll_many([("Ada", "ada.jpg"), ("Alan", "alan.jpg")]):
            ...     print(result.name, result.status)
        """
        from facesim.recognition.enrollment import Options, enroll_many

        options = Options(force, keep, namesakes, agreed, preview, may_renew_consent, replace)
        return enroll_many(self._context, entries, options, dict(details))

    def plan_sync(
        self,
        members: Sequence["Member"],
        *,
        leavers: "Leavers" = "expire",
        force: bool = False,
        progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> "SyncPlan":
        """Plan the changes that would make the gallery follow a roster. Nothing is saved yet.

        Args:
            members: The roster. Members are matched with the gallery's people by external id.
            leavers: What happens to people who are no longer on the roster: "expire", "keep" or "remove".
            force: Whether to accept poor photos, as in `enroll`.
            progress: Called with the number of photos done and their total.

        Returns:
            The plan. Read its `changes`, and iterate over its `apply()` to save them.

        Raises:
            InvalidInputError: `leavers` is invalid, no member has an external id, two members share one, or an id
                differs from a leaver's only in its leading zeros or its case.

        Example:
            >>> plan = recognizer.plan_sync([Member("1001", {"name": "Ada"}, [("ada.jpg", "photos/ada.jpg")])])
            >>> saved = list(plan.apply())
        """
        from facesim.recognition.syncing import SyncPlan

        return SyncPlan(self._context, members, leavers, force, progress)

    def best_portraits(self, portraits: Sequence[Portrait], keep: int) -> list[Portrait]:
        """Choose the portraits of one person that best combine quality with variety.

        Args:
            portraits: The portraits to choose from. Duplicates count once.
            keep: How many to choose at most.

        Returns:
            The chosen portraits.
        """
        from facesim.recognition.enrollment import best_of

        return best_of(portraits, keep)

    def guided_capture(self) -> "GuidedCapture":
        """Start a capture that leads one person through a few head poses.

        Returns:
            A guide for one camera. Its `process` gives the next prompt, and says whether to keep the frame.
        """
        from facesim.video.guided_capture import GuidedCapture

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
        """Start a session that tracks and names the faces in the frames of one camera.

        Args:
            liveness: Whether a face must pass the liveness check. None follows the settings of the camera or gallery.
                False cannot turn off a check that the camera requires.
            fmr: The false match rate to use instead of the recognizer's.
            threshold: A fixed cosine threshold to use instead of a rate.
            log: Whether arrivals are written to the check-in log, if the gallery keeps one.
            camera: The name of one of `cameras`, whose access policy then applies.
            send: Whether events are queued for the `receivers`.

        Returns:
            The session. Pass it each frame with `process`, and `subscribe` to its arrivals and departures.

        Example:
            >>> with recognizer.live(log=False) as session:
            ...     for frame in frames:
            ...         print([face.label for face in session.process(frame)])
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
        """Recognise the faces in a video file, a stream or a local camera.

        This never writes to the check-in log, and never sends events to the `receivers`.

        Args:
            source: A path, a binary file, the URL of a stream, or the number of a local camera.
            annotate: For a recording, an MP4 file to write with boxes and names.
            progress: For a recording, called with the seconds done and their total.
            liveness: Whether a face must pass the liveness check. None follows the gallery's settings.
            fmr: The false match rate to use instead of the recognizer's.
            threshold: A fixed cosine threshold to use instead of a rate.
            certificate: The camera's own TLS certificate, which is then the only one accepted.
            aspect: The true aspect ratio, such as "16:9", of a picture that is squeezed and does not declare it.

        Returns:
            An iterable of arrival and departure events, which is also a context manager.

        Raises:
            VideoError: The source cannot be opened.

        Example:
            >>> with recognizer.watch("door.mp4") as watch:
            ...     for event in watch:
            ...         print(event.type, event.name, event.time)
        """
        from facesim.video.watching import Watch

        session = self.live(liveness=liveness, fmr=fmr, threshold=threshold, log=False)
        return Watch(session, source, annotate, progress, certificate, aspect)

    def calibrate(
        self,
        entries: Iterable["LabelledPhoto"] | None = None,
        progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> "Calibration":
        """Measure the error rates on your own people. Nothing is saved until `gallery.apply` gets the result.

        Args:
            entries: Tuples of (name, photo) or (name, photo, group). The default is the gallery's own photos.
            progress: With `entries`, called with the number of photos done and their total.

        Returns:
            The measured rates, and the photos or people that seem to be mislabelled.

        Raises:
            InvalidInputError: There is too little data to measure, or there are more than 100 groups.
        """
        from facesim.recognition import calibration

        if entries is None:
            return calibration.on_gallery(self._context)
        return calibration.on_photos(self._context, entries, progress)

    def compare_pack(
        self, name: str, progress: Callable[[int, int], None] = lambda done, total: None
    ) -> "PackComparison":
        """Compare another pack with the gallery's own, on a sample of the stored crops. Nothing is saved.

        Args:
            name: The name of the other pack. Its models are unloaded again afterwards.
            progress: Called with the number of photos done and their total. Raise from it to stop.

        Returns:
            The share of members that each pack misses at an equal stranger rate, its time for a face, and a verdict.

        Raises:
            InvalidInputError: The gallery already uses this pack.
            ForbiddenError: The caller is not an owner.

        Example:
            >>> if recognizer.compare_pack("mine").verdict == "better":
            ...     print(recognizer.gallery.plan_switch("mine").promise)
        """
        from facesim.recognition.pack_comparison import compare_pack

        return compare_pack(self._context, name, progress)

    def fit(
        self,
        labelled: Sequence[tuple[str, Path]],
        title: str,
        background: Sequence[Path] | None = None,
        progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> "Fit":
        """Fit the pack's curve, which turns a false match rate into a threshold. Nothing is saved.

        Args:
            labelled: Tuples of (name, photo).
            title: The name of the labelled data set, which is recorded with the curve.
            background: Unlabelled photos of all kinds of faces. With these, an impostor model is fitted too.
            progress: Called with the number of photos done and their total.

        Returns:
            The fitted pack, and counts of the data that was used.

        Raises:
            InvalidInputError: There are too few people or background faces.
        """
        from facesim.recognition.fitting import fit

        return fit(self._context, labelled, title, background, progress)


def _access_policy_of_a_camera(store: "Store", camera: str | None) -> "AccessPolicy":
    from facesim.frontdesk.stored_cameras import StoredCameras

    return StoredCameras(store).access_policy(camera)
