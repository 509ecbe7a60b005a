"""One line of a ranking, and the person behind it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Candidate:
    name: str
    id: int
    external_id: str | None
    score: float
    """The cosine between the face and this person's template."""


@dataclass(frozen=True)
class Identity:
    """Who somebody is, whether or not they may pass."""

    name: str
    id: int
    external_id: str | None
