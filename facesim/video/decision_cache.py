"""Saving work on video: a face that keeps its vector gives the same comparison, and so the same decision, again."""

from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from facesim.matching.comparisons import Liveness
from facesim.matching.decision import Decision
from facesim.matching.policy import Policy
from facesim.recognition.comparing import Comparison

MAX_DECISIONS = 100


class DecisionCache:
    """Remembers recent decisions by everything that they depend on, so it never changes one."""

    def __init__(self) -> None:
        self._policy: Policy | None = None
        self._decisions: dict[object, Decision] = {}

    def decide(self, comparison: Comparison, policy: Policy, liveness: Liveness | None) -> Decision:
        if policy != self._policy or len(self._decisions) >= MAX_DECISIONS:
            self._policy = policy
            self._decisions.clear()
        # The liveness score differs from frame to frame, but a decision goes only by the reason.
        reason = liveness.reason if liveness else None
        key = (_numbers_in(comparison), reason)
        if key not in self._decisions:
            self._decisions[key] = comparison.decide(policy, liveness)
        return self._decisions[key]


def _numbers_in(record: Any) -> tuple[object, ...]:
    """Return the bytes of each field of a dataclass, and of the dataclasses in it."""
    values = (getattr(record, field.name) for field in fields(record))
    return tuple(_numbers_in(value) if is_dataclass(value) else np.asarray(value).tobytes() for value in values)
