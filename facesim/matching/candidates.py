"""One line of a ranking."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Candidate:
    name: str
    id: int
    external_id: str | None
    score: float
    """The cosine between the face and this person's template."""
