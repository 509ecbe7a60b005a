"""A reviewer's decision on two photos. This module loads no database."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from facesim.roles import WITHOUT_A_KEY

Verdict = Literal["same", "different"]


@dataclass(frozen=True)
class Mark:
    """What somebody decided after looking at two photos."""

    verdict: Verdict
    by: str
    """The name that the reviewer gave, and the name of their key. Empty if they had neither."""
    time: datetime
    reason: str | None = None


def reviewer_in(by: str) -> str:
    """Return who made a mark, without the placeholder for a missing key, which is nobody's name."""
    if by == WITHOUT_A_KEY.name:
        return ""
    return by.removesuffix(f", with {WITHOUT_A_KEY.name}")
