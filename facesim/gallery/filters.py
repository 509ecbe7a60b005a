"""The filters that find people who need better photos, newer photos, or a record of their consent."""

from datetime import UTC, datetime, timedelta
from typing import Any, Literal

import sqlalchemy as sa

from facesim.database.schema import IS_MATCHABLE, people, samples
from facesim.matching.policy import ImpostorModel

Only = Literal["poor_photos", "old_photos", "no_consent"]
OLD_AFTER_YEARS = 3

# On LFW, photos that these limits call poor are missed two to three times as often as the others.
_POOR_QUALITY = 0.55
_FLAWLESS_QUALITY = 0.85
_POOR_CLARITY = 0.85

HAS_NO_CONSENT = people.c.consent.is_(None) | people.c.withdrawn.is_not(None) | people.c.declined.is_not(None)


def is_poor(quality: Any, norm: Any, model: ImpostorModel | None) -> Any:
    """Say whether a photo is likely to be missed. This takes numbers, or SQL columns to make a condition.

    Blur shortens an embedding, but some faces have a short one in any photo. A short embedding therefore counts only
    if the quality check found a flaw too.
    """
    has_low_quality = quality < _POOR_QUALITY
    if model is None or not model.clarity_gain:
        return has_low_quality
    short_norm = model.usual_norm * (1 - (1 - _POOR_CLARITY) / model.clarity_gain)
    return has_low_quality | ((quality < _FLAWLESS_QUALITY) & (norm < short_norm))


def has_only_poor_photos(model: ImpostorModel | None) -> sa.ColumnElement[bool]:
    # A bare vector has no quality, and may well come from a good photo.
    may_be_good = samples.c.quality.is_(None) | ~is_poor(samples.c.quality, samples.c.norm, model)
    return IS_MATCHABLE & _has_no_photo(may_be_good)


def has_only_old_photos() -> sa.ColumnElement[bool]:
    oldest_recent = datetime.now(UTC) - timedelta(days=365.25 * OLD_AFTER_YEARS)
    return IS_MATCHABLE & _has_no_photo(samples.c.added >= oldest_recent)


def _has_no_photo(which: sa.ColumnElement[bool]) -> sa.ColumnElement[bool]:
    return ~sa.exists().where(samples.c.person_id == people.c.id, which).correlate(people)
