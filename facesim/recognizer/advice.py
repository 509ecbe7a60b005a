"""What a person's enrolled photos lack."""

from collections.abc import Sequence

from facesim.gallery.records import Sample
from facesim.matching.diversity import cosine_loss

# One person's photos from different days have a mean cosine near 0.7, and frames of one moment above 0.9.
_NEAR_COPIES = 0.9


def advice_on(photos: Sequence[Sample]) -> str | None:
    count = len(photos)
    if count == 1:
        return "One photo works. Two or three more, from other days, make a miss less likely."
    between_different_photos = (count * cosine_loss([photo.vector for photo in photos]) - 1) / (count - 1)
    if between_different_photos > _NEAR_COPIES:
        return (
            "These photos are near copies, so they help no more than one. Add one from another day or in other "
            "light, with the head slightly turned, or with glasses on or off."
        )
    return None
