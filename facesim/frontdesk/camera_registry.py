"""The gallery's named cameras: `recognizer.cameras`."""

import threading
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from facesim.access_policy import Area
from facesim.errors import InvalidInputError, VideoError
from facesim.frontdesk.ignored_areas import draw_ignored_areas
from facesim.frontdesk.stored_cameras import StoredCamera, StoredCameras
from facesim.frontdesk.supervisor import CameraRunner, Supervisor, lock_of
from facesim.frontdesk.visit import Direction
from facesim.packs.catalog import LIVENESS
from facesim.reasons import Reason
from facesim.recognition.admission import access_policy_of, without_liveness_model
from facesim.recognition.context import Context
from facesim.recognition.drawing import Preview, annotated_preview, preview_of
from facesim.records import Record
from facesim.video.addresses import BROWSER, Source, aspect_of, with_login
from facesim.video.certificates import CHANGED, UNTRUSTED, Certificate, certificate_of
from facesim.video.feed import SKIPPING
from facesim.video.sources import open_video

State = Literal["up", "down", "connecting", "not_running", "browser"]
_PICTURE_SIDE = 640


@dataclass(frozen=True)
class Camera(Record):
    name: str
    source: str
    """Without its password."""
    allowed: tuple[str, ...]
    """The groups that may pass. With none, everybody may."""
    state: State
    trouble: str | None = None
    """Why it is down."""
    frame_rate: float | None = None
    liveness: bool = True
    """Whether it asks for a live face."""
    notice: str | None = None
    """Why members may not be named there, and what to do."""
    direction: Direction | None = None
    """Whether people come in there, or go out."""
    aspect: str | None = None
    """The shape that its picture is stretched to, if one is set."""
    ignored: tuple[Area, ...] = ()
    """Where no face counts: left, top, right and bottom, as fractions of the picture."""

    @property
    def awaits_trust(self) -> bool:
        """Whether it is down because of a certificate that the owner has not trusted."""
        return self.trouble in (UNTRUSTED, CHANGED)

    @property
    def condition(self) -> str:
        """The state in words."""
        frame_rate = self.frame_rate or 0
        decimals = 0 if frame_rate > 3 else 1
        return {
            "up": f"Up, at {round(frame_rate, decimals):g} frames a second",
            "down": f"Down. {self.trouble}",
            "connecting": "Connecting",
            "not_running": "No app is running it",
            "browser": "Runs while a kiosk or a browser tab is open for this camera",
        }[self.state]


class Cameras:
    """The gallery's named cameras, available as `recognizer.cameras`.

    Example:
        >>> recognizer.cameras.add("Front door", "rtsp://192.168.1.20/stream", allow=["staff"])
        >>> recognizer.cameras.edit("Front door", direction="in")
    """

    def __init__(self, context: Context, runners: dict[int, CameraRunner]) -> None:
        self._context = context
        self._stored = StoredCameras(context.store)
        self._runners = runners

    def add(
        self,
        name: str,
        source: str | int,
        allow: Iterable[str] = (),
        *,
        liveness: bool | None = None,
        aspect: str | None = None,
    ) -> Camera:
        """Add a camera. It does not have to be up.

        Args:
            name: A name for the camera.
            source: A stream's address, a local camera's number, or "browser" for a kiosk.
            allow: The groups that may pass. With none, everybody may.
            liveness: Whether a face must be live. None follows the gallery's setting.
            aspect: The aspect ratio to stretch the picture to, such as "16:9".

        Returns:
            The new camera.

        Raises:
            InvalidInputError: The name, the source or a setting is not valid.
            ConflictError: The name is taken.
            ForbiddenError: The caller is not an owner.
        """
        settings = {"allowed": _listed(allow) or None, "liveness": liveness, "aspect": aspect}
        return self._described(self._stored.add(name, _address_of(source), **settings))

    def allow(self, name: str, groups: Iterable[str]) -> Camera:
        """Set who may pass at a camera.

        Args:
            name: The camera's name.
            groups: The groups that may pass from now on. With none, everybody may.

        Returns:
            The changed camera.

        Raises:
            InvalidInputError: A group's name is not valid.
            NotFoundError: There is no such camera.
            ForbiddenError: The caller is not an owner.
        """
        return self._described(self._stored.edit(name, allowed=_listed(groups)))

    def edit(
        self,
        name: str,
        *,
        liveness: bool | None = None,
        certificate: Certificate | None = None,
        direction: Direction | Literal["none"] | None = None,
        source: str | int | None = None,
        login: tuple[str, str] | None = None,
        aspect: str | None = None,
        ignore: Iterable[Iterable[float]] | None = None,
        new_name: str | None = None,
    ) -> Camera:
        """Change a camera's settings. A setting that is None stays as it is.

        With a `source` or a `login`, even an unchanged one, a running app reconnects at once.

        Args:
            name: The camera's name.
            liveness: Whether a face must be live.
            certificate: A certificate from `Cameras.certificate`, to be trusted from now on.
            direction: Whether people come "in" or go "out" there, or "none".
            source: A stream's address, a local camera's number, or "browser".
            login: The user name and the password. An empty one stays as it is.
            aspect: The aspect ratio to stretch the picture to, such as "16:9", or "auto".
            ignore: The areas in which faces are ignored, which replace the current ones. Each is (x1, y1, x2, y2),
                in fractions of the picture.
            new_name: A new name. The camera keeps its keys and its visits.

        Returns:
            The changed camera.

        Raises:
            InvalidInputError: A setting is not valid.
            NotFoundError: There is no such camera.
            ConflictError: The new name is taken.
            ForbiddenError: The caller is not an owner.
        """
        address = None
        if source is not None or login is not None:
            address = self._address(name, source, login)
        edited = self._stored.edit(
            name,
            liveness=liveness,
            certificate=certificate.pem if certificate else None,
            direction=direction,
            source=address,
            aspect=aspect,
            ignored=ignore,
            new_name=new_name,
        )
        return self._described(edited)

    def test(
        self,
        name: str | None = None,
        *,
        source: str | int | None = None,
        login: tuple[str, str] | None = None,
        aspect: str | None = None,
    ) -> Preview:
        """Connect to a camera once and take a picture. Nothing is saved.

        Args:
            name: The camera's name, or None to try a `source` that has not been added.
            source: An address or a local camera's number to try instead of the stored one.
            login: A user name and a password to try.
            aspect: An aspect ratio to try.

        Returns:
            A preview of the first frame.

        Raises:
            InvalidInputError: The source is not valid, or is a kiosk's camera.
            NotFoundError: There is no such camera.
            VideoError: The camera cannot be reached, or sends no pictures.
            ForbiddenError: The caller is not an owner.
        """
        self._context.caller.require("owner")
        stored = None if name is None else self._stored.get(name)
        address = self._address(name, source, login)
        if address == BROWSER:
            raise InvalidInputError("A kiosk's camera is tested by opening the kiosk.")
        trusted = replace(Source.of(address), certificate=stored.certificate if stored else None)
        if stored and aspect is None:
            aspect = stored.aspect
        with closing(open_video(trusted, aspect_of(aspect))) as video, closing(video.live_frames()) as frames:
            for frame in frames:
                return preview_of(frame.pixels(), _PICTURE_SIDE)
        raise VideoError("It sends no pictures.")

    def keys_tied_to(self, name: str) -> list[str]:
        """Return the names of the keys that work only at this camera, and so are revoked when it is removed."""
        return self._stored.keys_tied_to(name)

    def _address(self, name: str | None, source: str | int | None, login: tuple[str, str] | None) -> str:
        """Return `source`, or else the camera's stored address, with the login put in."""
        given = str(source)
        if source is None and name is not None:
            camera = self._stored.get(name)
            if camera.needs_address:
                raise InvalidInputError("Give its whole address: the backup that it came from held only a part.")
            given = camera.source
        return _address_of(with_login(given, *login) if login else given)

    def certificate(self, name: str, source: str | None = None) -> Certificate:
        """Fetch the TLS certificate that a camera presents now. The camera's password is not sent.

        Args:
            name: The camera's name.
            source: An address to ask instead of the stored one.

        Returns:
            The certificate. Check its `fingerprint`, and pass it to `edit` to trust it.

        Raises:
            InvalidInputError: The address does not begin with https:// or rtsps://.
            NotFoundError: There is no such camera, and no `source` was given.
            VideoError: The camera cannot be reached, or does not speak TLS.
            ForbiddenError: The caller is not an owner.
        """
        self._context.caller.require("owner")
        return certificate_of(Source.of(self._address(name, source, None)))

    def asks_for_a_live_face(self, name: str | None = None) -> bool:
        """Return whether a camera checks liveness. The default is the camera that the caller's key is tied to."""
        return access_policy_of(self._context, name).liveness

    def remove(self, name: str) -> None:
        """Remove a camera, erase its password from the files and revoke its keys. Its visits stay in the log.

        Raises:
            NotFoundError: There is no such camera.
            ForbiddenError: The caller is not an owner.
        """
        self._stored.remove(name)

    def get(self, name: str) -> Camera:
        """Return the camera with this name, and its current state.

        Raises:
            NotFoundError: There is no such camera.
        """
        return self._described(self._stored.get(name))

    def names(self) -> list[str]:
        """Return the cameras' names, sorted."""
        return [camera.name for camera in self._stored.all()]

    def all(self) -> list[Camera]:
        """Return all cameras with their current states, sorted by name."""
        return [self._described(camera) for camera in self._stored.all()]

    def picture(self, name: str, long_side: int = _PICTURE_SIDE, *, with_areas: bool = True) -> bytes | None:
        """Return a camera's last frame, annotated with names.

        Args:
            name: The camera's exact name.
            long_side: The size of the picture's longer side, in pixels.
            with_areas: Whether to shade the camera's ignored areas.

        Returns:
            A JPEG, or None unless this process runs the camera and it is up.
        """
        camera = next((camera for camera in self._stored.all() if camera.name == name), None)
        runner = self._runners.get(camera.id) if camera else None
        sight = runner.processor.sight if runner else None
        if camera is None or sight is None:
            return None
        pixels = draw_ignored_areas(sight.pixels, camera.ignored) if with_areas else sight.pixels
        return annotated_preview(pixels, sight.faces, long_side)

    def run(self, stopping: threading.Event) -> None:
        """Run the cameras that no other app runs, until `stopping` is set. The app calls it on a thread."""
        Supervisor(self._context, self._runners).run(stopping)

    def _described(self, camera: StoredCamera) -> Camera:
        described = self._with_its_state(camera)
        notices = []
        if camera.liveness and self._context.models.folder.missing([LIVENESS]):
            notices.append(without_liveness_model(camera.name))
        elif camera.liveness and camera.is_grey:
            notices.append(f"Everybody is uncertain here. {Reason.GREY_PICTURE.message}")
        if camera.allowed and not self._stored.has_members(camera.allowed):
            notices.append(f"Nobody can pass, because nobody is in the group {' or '.join(camera.allowed)} yet.")
        if camera.is_skipping and described.state == "up":
            notices.append(SKIPPING)
        notice = " ".join(text for text in notices if text != described.trouble)
        return replace(
            described,
            notice=notice or None,
            liveness=camera.liveness,
            direction=camera.direction,
            aspect=camera.aspect,
            ignored=camera.ignored,
        )

    def _with_its_state(self, camera: StoredCamera) -> Camera:
        if camera.source == BROWSER:
            return Camera(camera.name, BROWSER, camera.allowed, "browser")
        camera_with = partial(Camera, camera.name, Source.of(camera.source).shown, camera.allowed)
        if camera.needs_address:
            return camera_with("down", "Its address must be set again: the backup that it came from was not encrypted.")
        if runner := self._runners.get(camera.id):
            trouble = runner.trouble
            frame_rate = runner.feed.frame_rate
        else:
            # If the lock is free, no app runs the camera. Otherwise, the app that does has stored its state.
            with closing(self._context.store.locks()) as locks:
                if locks.hold(lock_of(camera.id)):
                    return camera_with("not_running")
            trouble = camera.trouble
            frame_rate = camera.frame_rate
        if trouble:
            return camera_with("down", trouble)
        return camera_with("up" if frame_rate else "connecting", trouble, frame_rate)


def _address_of(source: str | int) -> str:
    if str(source).strip().lower() == BROWSER:
        return BROWSER
    parsed = Source.of(source)
    if parsed.kind == "file":
        raise InvalidInputError(
            "A camera is an address that begins with rtsp:// or http://, or the number of a local camera.",
            flags="For a kiosk's camera, give `browser`. For a file, use `facesim watch`.",
        )
    return parsed.address


def _listed(groups: Iterable[str]) -> list[str]:
    return [groups] if isinstance(groups, str) else list(groups)
