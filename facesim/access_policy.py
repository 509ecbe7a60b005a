"""What is asked of a face at the place where a request comes from."""

from dataclasses import dataclass

Area = tuple[float, float, float, float]
"""Left, top, right and bottom, as fractions of a camera's picture."""


@dataclass(frozen=True)
class AccessPolicy:
    """The rules that hold for a request, whatever the request itself says. The default one asks for nothing."""

    camera: str | None = None
    """The name of the camera whose rules these are."""
    allowed: tuple[str, ...] = ()
    """The groups that may pass. With none, everybody may."""
    liveness: bool = False
    ignored: tuple[Area, ...] = ()
    """The parts of the picture in which no face counts."""
    is_exit: bool = False
