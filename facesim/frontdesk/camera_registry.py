"""The gallery's named cameras: `recognizer.cameras`."""

import threading
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Literal

from facesim.access_policy import Area
from facesim.errors import InvalidInputError, VideoError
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
        return {
            "up": f"Up, at {round(self.frame_rate or 0, 0 if (self.frame_rate or 0) > 3 else 1):g} frames a second",
            "down": f"Down. {self.trouble}",
            "connecting": "Connecting",
            "not_running": "No app is running it",
            "browser": "It works while a kiosk or a tab carries its name",
        }[self.state]


class Cameras:
    def __init__(self, context: Context, runners: dict[int, CameraRunner]) -> None:
        self._context, self._stored, self._runners = context, StoredCameras(context.store), runners

    def add(
        self,
        name: str,
        source: str | int,
        allow: Iterable[str] = (),
        *,
        liveness: bool | None = None,
        aspect: str | None = None,
    ) -> Camera:
        """`source` is a stream's address, a local camera's number, or "browser". It need not be up."""
        settings = {"allowed": _listed(allow) or None, "liveness": liveness, "aspect": aspect}
        return self._described(self._stored.add(name, _address_of(source), **settings))

    def allow(self, name: str, groups: Iterable[str]) -> Camera:
        """Let only these groups pass from now on or, with none, everybody."""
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
        """Change what is given. With a `source` or a `login`, even the same, a running app connects anew at once.

        `certificate` is one that the call of that name gave, and is trusted from now on. An empty user name or password
        in `login` stays as it is. `aspect` is such as "16:9", or "auto". `ignore` replaces the ignored areas.
        """
        edited = self._stored.edit(
            name,
            liveness=liveness,
            certificate=certificate.pem if certificate else None,
            direction=direction,
            source=None if source is None and login is None else self._address(name, source, login),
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
        """Connect once to a camera as `edit` would leave it, or to a new `source`. Nothing is saved."""
        self._context.caller.require("owner")
        stored = None if name is None else self._stored.get(name)
        if (address := self._address(name, source, login)) == BROWSER:
            raise InvalidInputError("A kiosk's camera is tested by opening the kiosk.")
        trusted = replace(Source.of(address), certificate=stored.certificate if stored else None)
        shape = aspect_of(stored.aspect if stored and aspect is None else aspect)
        with closing(open_video(trusted, shape)) as video, closing(video.live_frames()) as frames:
            for frame in frames:
                return preview_of(frame.pixels(), _PICTURE_SIDE)
        raise VideoError("It sends no pictures.")

    def keys_tied_to(self, name: str) -> list[str]:
        """The names of the keys that work only at this camera, and so stop working when it is removed."""
        return self._stored.keys_tied_to(name)

    def _address(self, name: str | None, source: str | int | None, login: tuple[str, str] | None) -> str:
        given = str(source)
        if source is None and name is not None:
            camera = self._stored.get(name)
            if camera.needs_address:
                raise InvalidInputError("Give its whole address: the backup that it came from held only a part.")
            given = camera.source
        return _address_of(with_login(given, *login) if login else given)

    def certificate(self, name: str, source: str | None = None) -> Certificate:
        """The one that the camera, or a new `source` for it, presents now. Its password is not sent."""
        self._context.caller.require("owner")
        return certificate_of(Source.of(self._address(name, source, None)))

    def asks_for_a_live_face(self, name: str | None = None) -> bool:
        """Without a name, it is about the camera that the caller's key is tied to."""
        return access_policy_of(self._context, name).liveness

    def remove(self, name: str) -> None:
        """Its password is erased from the files. Its visits stay in the log."""
        self._stored.remove(name)

    def get(self, name: str) -> Camera:
        return self._described(self._stored.get(name))

    def names(self) -> list[str]:
        return [camera.name for camera in self._stored.all()]

    def all(self) -> list[Camera]:
        return list(map(self._described, self._stored.all()))

    def picture(self, name: str, long_side: int = _PICTURE_SIDE) -> bytes | None:
        """The camera's last frame with its names, as a JPEG, if this process runs it and it is up."""
        runner = next((self._runners.get(camera.id) for camera in self._stored.all() if camera.name == name), None)
        sight = runner.processor.sight if runner else None
        return annotated_preview(sight.pixels, sight.faces, long_side) if sight else None

    def run(self, stopping: threading.Event) -> None:
        """Run the cameras that no other app runs, until `stopping` is set. The app calls it on a thread."""
        Supervisor(self._context, self._runners).run(stopping)

    def _described(self, camera: StoredCamera) -> Camera:
        described, notices = self._with_its_state(camera), []
        if camera.liveness and self._context.models.folder.missing([LIVENESS]):
            notices.append(without_liveness_model(camera.name))
        elif camera.liveness and camera.is_grey:
            notices.append(f"Everybody is uncertain here. {Reason.GREY_PICTURE.message}")
        if camera.allowed and not self._stored.has_members(camera.allowed):
            notices.append(f"Nobody can pass, because nobody is in the group {' or '.join(camera.allowed)} yet.")
        if camera.is_skipping and described.state == "up":
            notices.append(SKIPPING)
        notice = " ".join(one for one in notices if one != described.trouble) or None
        settings = {field: getattr(camera, field) for field in ("liveness", "direction", "aspect", "ignored")}
        return replace(described, notice=notice, **settings)

    def _with_its_state(self, camera: StoredCamera) -> Camera:
        if camera.source == BROWSER:
            return Camera(camera.name, BROWSER, camera.allowed, "browser")
        known = camera.name, Source.of(camera.source).shown, camera.allowed
        if camera.needs_address:
            return Camera(
                *known, "down", "Its address must be set again: the backup that it came from was not encrypted."
            )
        if runner := self._runners.get(camera.id):
            trouble, rate = runner.trouble, runner.feed.frame_rate
        else:
            with closing(self._context.store.locks()) as locks:
                if locks.hold(lock_of(camera.id)):
                    return Camera(*known, "not_running")
            trouble, rate = camera.trouble, camera.frame_rate
        return Camera(*known, "down" if trouble else "up" if rate else "connecting", trouble, None if trouble else rate)


def _address_of(source: str | int) -> str:
    if str(source).strip().lower() == BROWSER:
        return BROWSER
    if (parsed := Source.of(source)).kind == "file":
        raise InvalidInputError(
            "A camera is an address that begins with rtsp:// or http://, or the number of a local camera.",
            flags="For a kiosk's camera, give `browser`. For a file, use `facesim watch`.",
        )
    return parsed.address


def _listed(groups: Iterable[str]) -> list[str]:
    return [groups] if isinstance(groups, str) else list(groups)
