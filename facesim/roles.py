"""Who is using a gallery, and what their role lets them do."""

from dataclasses import dataclass
from typing import Literal

from facesim.errors import ForbiddenError
from facesim.person import name_key

Role = Literal["owner", "desk", "identify", "kiosk"]
PURPOSES: dict[Role, str] = {
    "owner": "does everything",
    "desk": "checks in, enrolls, edits, renews and reads attendance, but cannot erase, export or change settings",
    "identify": "only asks who is in a photo or at a camera",
    "kiosk": "opens only the kiosk view and the live socket",
}
"""The roles, from the strongest down. Each role may do everything that the ones after it may."""


@dataclass(frozen=True)
class Caller:
    """The user or program on whose behalf a recognizer acts.

    Args:
        name: The name that the history records for their changes.
        role: What they may do: `owner`, `desk`, `identify` or `kiosk`.
        camera: The only camera at which they may work, if there is one.

    Example:
        >>> front_desk = recognizer.acting_for(Caller("Reception", "desk"))
    """

    name: str
    """The name of their key. The history records it."""
    role: Role
    camera: str | None = None
    """The camera that the key is tied to."""

    def has(self, role: Role) -> bool:
        """Return whether the caller has this role or a stronger one."""
        ranks = list(PURPOSES)
        return ranks.index(self.role) <= ranks.index(role)

    def require(self, role: Role) -> None:
        """Check that the caller has this role or a stronger one.

        Raises:
            ForbiddenError: The caller's role is weaker.
        """
        if not self.has(role):
            raise ForbiddenError(f"This key has the role {self.role}, which {PURPOSES[self.role]}.")

    @property
    def has_access_policy(self) -> bool:
        """Whether the caller is a kiosk or is tied to a camera, so that an access policy always applies."""
        return self.role == "kiosk" or self.camera is not None

    def at(self, camera: str | None) -> str | None:
        """Return the name of the camera whose access policy applies to a request.

        Args:
            camera: The camera that the request names, if any.

        Returns:
            The camera that the caller is tied to, or else `camera`.

        Raises:
            ForbiddenError: The caller is tied to a different camera.
        """
        if self.camera and camera and name_key(camera) != name_key(self.camera):
            raise ForbiddenError(f"This key works only at the camera {self.camera!r}.")
        return self.camera or camera


LOCAL = Caller("(command line or library)", "owner")
"""Whoever can open the gallery's own files or database needs no key."""
WITHOUT_A_KEY = Caller("(no key)", "owner")
"""Whoever reaches an app that has no FACESIM_TOKEN."""
TOKEN = Caller("FACESIM_TOKEN", "owner")
KIOSK_TOKEN = Caller("FACESIM_KIOSK_TOKEN", "kiosk")
