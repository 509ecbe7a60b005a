"""The unsorted photos that a browser is working on. They stay in memory, and are never written to disk."""

from dataclasses import dataclass, field
from uuid import uuid4

from facesim.errors import PhotoError
from facesim.recognition.naming import Naming
from facesim.recognition.results import Portrait
from facesim.vision.faces import Box

Place = tuple[str, int, Box]
"""A pack, a photo's position, and a face's box."""


@dataclass
class Album:
    names: list[str] = field(default_factory=list)
    photos: list[bytes] = field(default_factory=list)
    id: str = field(default_factory=lambda: uuid4().hex)
    is_in_preview: bool = False
    portraits: dict[Place, Portrait | PhotoError] = field(default_factory=dict)
    """The faces of the last preview, so that the next one need not find them again."""


@dataclass(frozen=True)
class Clustered:
    naming: Naming
    unusable: dict[int, PhotoError]
    copies: int
