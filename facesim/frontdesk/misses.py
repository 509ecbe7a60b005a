"""What the log says about who is recognised, and who keeps being missed."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal, get_args

import sqlalchemy as sa

from facesim.database.schema import IS_BY_HAND, IS_EXCUSED, IS_MATCHABLE, people, visits
from facesim.database.transaction import Transaction
from facesim.errors import InvalidInputError
from facesim.frontdesk.visits import is_kept, is_visible
from facesim.gallery.listing import Condition
from facesim.person import expired_among
from facesim.records import Record

Only = Literal["without_face", "never_recognised", "often_by_hand"]
# Only the latest visits count, so that somebody whom a new photo has helped soon drops off the list.
_LATEST = 5
_OFTEN = 2


@dataclass(frozen=True)
class TrackRecord(Record):
    """How a person has fared at the cameras, for as long as the log is kept."""

    last_recognised: datetime | None
    latest_visits: int
    """Up to five."""
    by_hand: int
    """How many of those were made by hand."""
    last_by_hand: datetime | None

    @property
    def is_often_by_hand(self) -> bool:
        return self.by_hand >= _OFTEN


def track_record(transaction: Transaction, person_id: int) -> TrackRecord:
    conditions = [visits.c.person_id == person_id, _is_countable(transaction)]
    last_at_a_camera = sa.select(sa.func.max(visits.c.last_seen)).where(*conditions, ~IS_BY_HAND)
    last_recognised = transaction.execute(last_at_a_camera).scalar()
    query = sa.select(visits.c.time, visits.c.key).where(*conditions).order_by(visits.c.time.desc()).limit(_LATEST)
    latest = transaction.execute(query).all()
    by_hand = [visit.time for visit in latest if visit.key]
    return TrackRecord(last_recognised, len(latest), len(by_hand), max(by_hand, default=None))


def condition_for(only: Only | None) -> Condition | None:
    """Turn the name of a filter for the list of people into its condition."""
    if only is None:
        return None
    if only not in get_args(Only):
        raise InvalidInputError(f"A list can be limited to {', '.join(get_args(Only))}, not to {only!r}.")
    if only == "without_face":
        return lambda transaction: people.c.photos == 0
    could_be_named = IS_MATCHABLE & (people.c.expiry.is_(None) | ~expired_among(people.c.expiry))
    is_missed = is_never_recognised if only == "never_recognised" else is_often_by_hand
    return lambda transaction: sa.and_(could_be_named, is_missed(transaction))


def is_never_recognised(transaction: Transaction) -> sa.ColumnElement[bool]:
    return ~sa.exists().where(visits.c.person_id == people.c.id, ~IS_BY_HAND, _is_countable(transaction))


def is_often_by_hand(transaction: Transaction) -> sa.ColumnElement[bool]:
    suspects = sa.select(visits.c.person_id).where(IS_BY_HAND).group_by(visits.c.person_id)
    recency = sa.func.row_number().over(partition_by=visits.c.person_id, order_by=visits.c.time.desc())
    ranked: Any = (
        sa.select(visits.c.person_id, visits.c.key, recency.label("place"))
        .where(visits.c.person_id.in_(suspects.having(sa.func.count() >= _OFTEN)), _is_countable(transaction))
        .subquery()
    )
    latest = sa.select(ranked.c.person_id).where(ranked.c.place <= _LATEST).group_by(ranked.c.person_id)
    return people.c.id.in_(latest.having(sa.func.count(ranked.c.key) >= _OFTEN))


def _is_countable(transaction: Transaction) -> sa.ColumnElement[bool]:
    return ~IS_EXCUSED & is_kept(transaction, datetime.now(UTC)) & is_visible(transaction)
