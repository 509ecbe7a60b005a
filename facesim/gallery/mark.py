"""A reviewer's decision on two photos. This module loads no database."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

Verdict = Literal["same", "different"]


@dataclass(frozen=True)
class Mark:
    """What somebody decided after looking at two photos."""

    verdict: Verdict
    by: str
    time: datetime
    reason: str | None = None
