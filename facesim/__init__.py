"""Face verification and identification at an error rate that you choose. What is exported here stays."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from facesim.errors import (
    ConflictError,
    FacesimError,
    ForbiddenError,
    GalleryError,
    InvalidInputError,
    ModelError,
    NoFaceError,
    NotFoundError,
    PhotoError,
    PoorPhotoError,
    UnreadablePhotoError,
    VideoError,
    WrongEmbedderError,
    WrongPersonError,
)
from facesim.version import VERSION

if TYPE_CHECKING:
    from facesim.cameras.events import Event
    from facesim.config import Config
    from facesim.gallery.callers import Caller
    from facesim.gallery.person import Candidate, ExternalId, Person
    from facesim.images.sources import AlignedCrop, Rgb, WithBoxes
    from facesim.matching.thresholds import Threshold
    from facesim.recognition.results import Enrollment, Face, Identification, Portrait, Verification, to_frame, to_json
    from facesim.recognition.roster import Member
    from facesim.recognizer import Recognizer

__version__ = VERSION
__all__ = [
    "AlignedCrop",
    "Caller",
    "Candidate",
    "Config",
    "ConflictError",
    "Enrollment",
    "Event",
    "ExternalId",
    "Face",
    "FacesimError",
    "ForbiddenError",
    "GalleryError",
    "Identification",
    "InvalidInputError",
    "Member",
    "ModelError",
    "NoFaceError",
    "NotFoundError",
    "Person",
    "PhotoError",
    "PoorPhotoError",
    "Portrait",
    "Recognizer",
    "Rgb",
    "Threshold",
    "UnreadablePhotoError",
    "Verification",
    "VideoError",
    "WithBoxes",
    "WrongEmbedderError",
    "WrongPersonError",
    "to_frame",
    "to_json",
]

# Loaded on first use, so that `facesim --help` does not wait for NumPy.
_HOMES = {
    "Caller": "gallery.callers",
    "Config": "config",
    "Event": "cameras.events",
    "ExternalId": "gallery.person",
    "Person": "gallery.person",
    "Candidate": "gallery.person",
    "Threshold": "matching.thresholds",
    "Member": "recognition.roster",
    "Recognizer": "recognizer",
    **dict.fromkeys(("AlignedCrop", "Rgb", "WithBoxes"), "images.sources"),
    **dict.fromkeys(("to_frame", "to_json"), "recognition.results"),
    **dict.fromkeys(("Enrollment", "Face", "Identification", "Portrait", "Verification"), "recognition.results"),
}

# A type checker must not see this, or it would accept any misspelled name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'facesim' has no attribute {name!r}")
        return getattr(import_module(f"facesim.{_HOMES[name]}"), name)
