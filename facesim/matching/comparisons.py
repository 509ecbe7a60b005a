"""The inputs of `match`, besides the scores and the policy.

A field holds an array with a value for each comparison, or one value for them all. None has a default, so that no
caller can turn a threshold offset off by leaving something out.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from facesim.arrays import Floats, Integers
from facesim.reasons import Reason

PASS_MARK = 0.3
"""A photo whose quality, from 0 to 1, is below this is refused for enrollment and counts as obscured."""
COHORT_SIZE = 11
"""How many scores after the best one tell what impostors score against a face."""


@dataclass(frozen=True)
class Liveness:
    """What the liveness check found in one face."""

    reason: Reason | None
    """None for a live face, and `NOT_LIVE` for a spoof. Any other says why the face could not be judged."""
    score: float | None
    """From 0 to 1, and live from 0.5. None if the picture is too poor for a score to mean anything."""

    @property
    def doubt(self) -> Reason | None:
        return None if self.reason is Reason.NOT_LIVE else self.reason

    @property
    def live(self) -> bool | None:
        return None if self.doubt else self.reason is None


@dataclass(frozen=True)
class Traits:
    """What is known about the faces on one side of the comparisons. A `Policy` makes it."""

    excess_impostor_score: ArrayLike
    """How much higher than usual impostors are expected to score against the face."""
    clarity: ArrayLike
    """About 1 for a clear photo, and less for a spoiled one. NaN if that is not known."""
    obscured: ArrayLike
    """Whether the face is visibly blurred, dark, turned away or covered."""
    distortions: Floats
    """For each face, how much it looks as if seen from each side of a fisheye lens."""

    def __getitem__(self, rows: Integers) -> "Traits":
        def at_rows(values: Any) -> Any:
            return np.asarray(values)[rows] if np.ndim(values) else values

        return Traits(
            at_rows(self.excess_impostor_score),
            at_rows(self.clarity),
            at_rows(self.obscured),
            at_rows(self.distortions),
        )


NO_DISTORTIONS = np.zeros((), np.float32)
NO_FACE = Traits(0.0, np.nan, False, NO_DISTORTIONS)
"""For a comparison that could not be made."""


@dataclass(frozen=True)
class Cohort:
    """The other people of a search, who are almost all impostors to its face."""

    scores: Floats
    """A row for each comparison with up to `COHORT_SIZE` scores, the highest first."""
    size: int
    """How many people these scores were taken from, with the best one."""
    gallery_size: int
    """How many people share the false match rate."""
    runner_up: ArrayLike
    """The best score of anybody else whom the face could be. NaN where it may well match several."""

    @classmethod
    def of(cls, scores: Floats, size: int) -> "Cohort":
        """For a search of one gallery, in which a face can be only one person."""
        return cls(scores, size, size, scores.max(axis=1, initial=-1))
