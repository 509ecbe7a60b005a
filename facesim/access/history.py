"""The record of who changed or exported what. It holds people's ids, and never a name or another detail of theirs."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa

from facesim.access.authors import author_of
from facesim.database.ids import MAX_ID
from facesim.database.schema import history, people
from facesim.database.transaction import Action, Transaction
from facesim.person import name_key
from facesim.records import Record
from facesim.spans import Span
from facesim.words import counted

_ACTIONS = {
    "erased_photo": "erased a photo",
    "erased_visit": "erased a visit",
    "moved_photo": "moved a photo",
    "checked_in": "checked in by hand",
    "corrected_visit": "corrected a visit",
    "withdrawn": "withdrew their consent",
}


@dataclass(frozen=True)
class HistoryEntry(Record):
    time: datetime
    key: str
    action: Action
    id: int | None
    """The person's, if it is about one."""
    name: str | None
    """Looked up now, so it is None for somebody who has been erased."""
    detail: str | None
    what: str
    """What happened, in words."""

    @property
    def person(self) -> str:
        """The person, for a reader. Their id is not called an id here, because the pages use "ID" for external ids."""
        return "" if self.id is None else f"{self.name or 'No longer in the gallery'} (person {self.id})"


def within(
    transaction: Transaction, span: Span, person_id: int | None, key: str | None, latest: int | None
) -> list[HistoryEntry]:
    """Return the entries in the span, oldest first. `latest` keeps only that many of the newest."""
    query = (
        sa.select(*history.c["time", "key", "action", "person_id"], people.c.name, *history.c["detail", "what"])
        .outerjoin_from(history, people, people.c.id == history.c.person_id)
        .where(*_within(transaction, span))
    )
    if person_id is not None:
        query = query.where(history.c.person_id == (person_id if 0 < person_id < MAX_ID else 0))
    if key is not None:
        spellings = [name for name in keys(transaction) if name_key(key) in (name_key(name), name_key(author_of(name)))]
        query = query.where(history.c.key.in_(spellings))
    rows = transaction.stream(query.order_by(history.c.time.desc(), history.c.id.desc()).limit(latest))
    newest_first = [
        HistoryEntry(time, key, action, id, name, detail, what or _in_words(action, detail))
        for time, key, action, id, name, detail, what in rows
    ]
    return newest_first[::-1]


def count(transaction: Transaction, span: Span) -> int:
    return int(transaction.execute(sa.select(sa.func.count()).where(*_within(transaction, span))).scalar_one())


def last_backup(transaction: Transaction) -> datetime | None:
    query = sa.select(sa.func.max(history.c.time)).where(history.c.action == "exported", history.c.person_id.is_(None))
    time: datetime | None = transaction.execute(query).scalar()
    return time


def keys(transaction: Transaction) -> list[str]:
    """Return the names of all keys that the history mentions, including revoked ones."""
    return sorted(transaction.execute(sa.select(history.c.key).distinct()).scalars(), key=name_key)


def _within(transaction: Transaction, span: Span) -> list[Any]:
    return [~_is_outdated(transaction, datetime.now(UTC)), *span.conditions_on(history.c.time)]


def _in_words(action: Action, detail: str | None) -> str:
    """Describe an entry. The numbers of visits and photos are left out, because no page shows them."""
    words = _ACTIONS.get(action, action)
    parts = detail.split("; ") if detail else []
    photos = [part for part in parts if re.fullmatch(r"photo \d+", part)]
    if action == "erased_photo" and len(photos) > 1:
        words = f"erased {counted(len(photos), 'photo')}"
    parts = [re.sub(r"^visit \d+(: )?", "", part) for part in parts if part not in photos]
    rest = "; ".join(part for part in parts if part)
    rest = re.sub(r"\bid (?=\d)", "person ", rest).replace("external_id", "external id")
    if not rest:
        return words
    if action == "merged":
        return f"{words} {rest.replace('took in', 'with')}"
    if action == "moved_photo":
        return f"{words} {rest}"
    return f"{words}: {rest}"


def has_outdated(transaction: Transaction, now: datetime) -> bool:
    return transaction.execute(history.select().where(_is_outdated(transaction, now)).limit(1)).first() is not None


def prune(transaction: Transaction, now: datetime) -> None:
    transaction.execute(history.delete().where(_is_outdated(transaction, now)))


def _is_outdated(transaction: Transaction, now: datetime) -> sa.ColumnElement[bool]:
    return history.c.time < now - timedelta(days=transaction.settings.history_days)
