"""What `decide` is told. Each field holds an array with a value for each comparison, or one value for them all."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from facesim.arrays import Flags, Floats, Integers

PASS_MARK = 0.3
"""A photo whose quality, from 0 to 1, is below this is refused for enrollment and counts as obscured."""
RIVALS = 11
"""How many scores after the best one tell what strangers score against a face."""


@dataclass(frozen=True)
class Traits:
    """What is known about the faces on one side of the comparisons. `Policy.traits` makes it."""

    excess_crowding: ArrayLike = 0.0
    """How much more than usual strangers resemble the face."""
    clarity: ArrayLike = np.nan
    """About 1 for a clear photo, and less for a spoiled one. NaN if that is not known."""
    obscured: ArrayLike = False
    """Whether the face is visibly blurred, dark, turned away or covered."""

    def __getitem__(self, rows: Integers) -> "Traits":
        return Traits(*(np.asarray(field)[rows] if np.ndim(field) else field for field in vars(self).values()))


@dataclass(frozen=True)
class Rivals:
    """The next best scores of each face against the other people of a gallery."""

    scores: Floats
    """A row for each comparison with up to `RIVALS` scores, the highest first."""
    people: int
    """How many people were searched, with the best one."""


@dataclass(frozen=True)
class Comparisons:
    scores: ArrayLike
    """Cosines. NaN stands for a comparison that could not be made."""
    people: int = 1
    """Among how many people each score was the best."""
    probe: Traits = Traits()
    reference: Traits = Traits()
    """The other photo, or the enrolled person."""
    rivals: Rivals | None = None
    expired: Flags | bool = False
    liveness_checked: bool = False
    live: bool | None = None
    """None if the face is too small to judge."""


def highest(scores: Floats, count: int) -> Floats:
    """The `count` highest of each row, the highest first."""
    if scores.shape[-1] > count:
        scores = np.partition(scores, -count)[..., -count:]
    return np.sort(scores)[..., ::-1]
