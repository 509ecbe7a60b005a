"""What `decide` is told. Each field holds an array with a value for each comparison, or one value for them all."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from facesim.arrays import Flags, Floats, Integers

PASS_MARK = 0.3
"""A photo whose quality, from 0 to 1, is below this is refused for enrollment and counts as obscured."""
COHORT_SIZE = 11
"""How many scores after the best one tell what strangers score against a face."""

Liveness = Literal["live", "spoof", "too_small", "grey"]
"""What the liveness check found. With the last two, it could not judge the face."""


@dataclass(frozen=True)
class Traits:
    """What is known about the faces on one side of the comparisons. `Policy.traits` makes it."""

    excess_impostor_score: ArrayLike = 0.0
    """How much more than usual strangers resemble the face."""
    clarity: ArrayLike = np.nan
    """About 1 for a clear photo, and less for a spoiled one. NaN if that is not known."""
    obscured: ArrayLike = False
    """Whether the face is visibly blurred, dark, turned away or covered."""

    def __getitem__(self, rows: Integers) -> "Traits":
        return Traits(*(np.asarray(field)[rows] if np.ndim(field) else field for field in vars(self).values()))


@dataclass(frozen=True)
class Cohort:
    """The next best scores of each face against the other people of a gallery."""

    scores: Floats
    """A row for each comparison with up to `COHORT_SIZE` scores, the highest first."""
    people: int
    """How many people were searched, with the best one."""

    @property
    def best(self) -> Floats:
        best: Floats = self.scores.max(axis=1, initial=-1)
        return best


@dataclass(frozen=True)
class Comparisons:
    scores: ArrayLike
    """Cosines. NaN stands for a comparison that could not be made."""
    people: int = 1
    """Among how many people each score was the best."""
    probe: Traits = Traits()
    reference: Traits = Traits()
    """The other photo, or the enrolled person."""
    rivals: Cohort | None = None
    expired: Flags | bool = False
    liveness: Liveness | None = None
    """None if a live face is not asked for."""
    runner_up: ArrayLike = np.nan
    """The best score of any other enrolled person."""


def is_live(liveness: Liveness | None) -> bool | None:
    """None if the face was not checked, or could not be judged."""
    return liveness == "live" if liveness in ("live", "spoof") else None


def highest(scores: Floats, count: int) -> Floats:
    """The `count` highest of each row, the highest first."""
    if scores.shape[-1] > count:
        scores = np.partition(scores, -count)[..., -count:]
    return np.sort(scores)[..., ::-1]
