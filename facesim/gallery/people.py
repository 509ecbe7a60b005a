"""Finding, editing and removing people."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from datetime import UTC, date, datetime
from typing import Any

import sqlalchemy as sa

from facesim.database.batches import in_batches
from facesim.database.ids import is_valid_id
from facesim.database.schema import leavers, past_expiries, people, removals
from facesim.database.transaction import Transaction
from facesim.errors import ConflictError, InvalidInputError, NoPhotoError, NotFoundError
from facesim.gallery import erased
from facesim.gallery.sample import Reference
from facesim.person import ExternalId, Person, Who, cleaned, folded, name_key, search_key, sort_key, storable, uid_of

COLUMNS = [people.c[field.name] for field in fields(Person)]


def named(transaction: Transaction, name: str) -> list[Person]:
    """Everybody who has this name."""
    query = sa.select(*COLUMNS).where(people.c.name_key == name_key(name)).order_by(people.c.id)
    found = [Person(*row) for row in transaction.execute(query)]
    # Format 1 took names that differ in their spacing for two people, and each must stay within reach.
    return [person for person in found if folded(person.name) == folded(name)] or found


def find(transaction: Transaction, who: Who) -> Person | None:
    """Look a person up. A name that several people share is an error."""
    if isinstance(who, ExternalId):
        return find_external(transaction, who.value)
    if isinstance(who, Person):
        raise InvalidInputError("Give a person's name or id, such as `person.id`, and not the `Person` itself.")
    if not isinstance(who, str):
        return _first(transaction, people.c.id == int(who)) if is_valid_id(who) else None
    if len(found := named(transaction, who)) > 1:
        listed = ", ".join(repr(person.external_id) if person.external_id else "one without" for person in found[:20])
        raise ConflictError(f"{len(found)} people are named {who!r}. Choose one by their external id: {listed}.")
    return next(iter(found), None)


def find_external(transaction: Transaction, external_id: str) -> Person | None:
    spellings = spellings_of(unicodedata.normalize("NFC", storable(external_id)).strip())
    return next(filter(None, (_first(transaction, people.c.external_id == one) for one in spellings)), None)


def spellings_of(external_id: str) -> list[str]:
    """A spreadsheet may have turned the id 1001 into 1001.0, before it was stored or since."""
    if number := re.fullmatch(r"(\d+)(\.0+)?", external_id):
        return list(dict.fromkeys([external_id, number[1], f"{number[1]}.0"]))
    return [external_id]


def get(transaction: Transaction, who: Who) -> Person:
    if person := find(transaction, who):
        return person
    if isinstance(who, ExternalId):
        raise NotFoundError(f"Nobody in the gallery has the external id {who.value!r}.")
    raise NotFoundError(f"Nobody {'named' if isinstance(who, str) else 'with the id'} {who!r} is in the gallery.")


def check_matchable(person: Person) -> None:
    if not person.photos:
        raise NoPhotoError(f"{person.name!r} has no photo to compare with. Enroll one.")
    if not person.is_matchable:
        raise NoPhotoError(f"{person.name!r} does not agree to be enrolled, so their photos are not compared.")


def templates(transaction: Transaction, person: Person) -> Reference:
    check_matchable(person)
    row = transaction.execute(sa.select(*people.c["template", "anchor"]).where(people.c.id == person.id)).one()
    return Reference(row.template, anchor=row.anchor if len(row.anchor) else None)


def count(transaction: Transaction) -> int:
    return int(transaction.execute(sa.select(sa.func.count()).select_from(people)).scalar_one())


def among(transaction: Transaction, person_ids: Iterable[int]) -> list[Person]:
    """Those of these people who are still in the gallery, by name."""
    ids = [int(id) for id in set(person_ids) if is_valid_id(id)]
    queries = (sa.select(*COLUMNS).where(people.c.id.in_(batch)) for batch in in_batches(ids))
    found = [Person(*row) for query in queries for row in transaction.execute(query)]
    return sorted(found, key=lambda person: (sort_key(person.name), person.id))


def last_change(transaction: Transaction) -> int:
    """The revision at which a person or a photo was last added, changed or removed.

    Learning does not count, or a busy door would outdate every preview before it could be applied.
    """
    latest = max(transaction.execute(sa.select(sa.func.max(t.c.revision))).scalar() or 0 for t in (people, removals))
    return (transaction.state.edited_before_learning or 0) if latest == transaction.state.learned_at else latest


def count_photos(transaction: Transaction) -> int:
    return int(transaction.execute(sa.select(sa.func.sum(people.c.photos))).scalar() or 0)


def keys_of(name: str, external_id: str | None) -> dict[str, str]:
    """The columns by which a person is found."""
    return {"name_key": name_key(name), "search_key": search_key(name, external_id)}


def row_of(transaction: Transaction, person: Person, joined: datetime, uid: str) -> dict[str, Any]:
    keys = keys_of(person.name, person.external_id)
    return {**vars(person), **keys, "revision": transaction.revision, "joined": joined, "uid": uid}


def add(transaction: Transaction, name: str) -> Person:
    """A newcomer, so far without a photo or any detail."""
    person = Person(transaction.next_person_id(), name)
    now = datetime.now(UTC)
    transaction.record("enrolled", person.id)
    transaction.execute(people.insert(), row_of(transaction, person, now, uid_of(person.id, now)))
    return person


def set_external_id_free(transaction: Transaction, person: Person) -> None:
    """For an edit that follows in the same transaction."""
    values = {"external_id": None, **keys_of(person.name, None), "revision": transaction.revision}
    transaction.execute(people.update().where(people.c.id == person.id), values)
    transaction.record("changed", person.id)
    transaction.note_overwritten_text()


def check_external_id_is_free(transaction: Transaction, person_id: int | None, external_id: str | None) -> None:
    if external_id and (other := find_external(transaction, external_id)) and other.id != person_id:
        raise ConflictError(f"The external id {external_id!r} belongs to {other.name!r}.")


def check_consent(person: Person) -> None:
    if person.refuses:
        raise withdrawal_of(person)


def withdrawal_of(person: Person) -> ConflictError:
    return ConflictError(
        f"{person.name!r} withdrew their consent on {person.refuses}. No photo of theirs is stored until an owner "
        "records a day of consent from then to today for them."
    )


def is_new_consent(person: Person, day: date | None) -> bool:
    return bool(day and person.refuses and person.refuses <= day <= date.today())


def edit(
    transaction: Transaction,
    person_id: int,
    changes: Mapping[str, Any],
    *,
    namesake: bool = False,
    may_renew_consent: bool = False,
) -> Person:
    """With `namesake`, the new name may be somebody else's too.

    A roster or a backup may hold a day of consent from before a withdrawal, so only a human `may_renew_consent`.
    """
    old, values = get(transaction, person_id), cleaned(changes)
    if old.refuses and (day := values.pop("consent", None)) and may_renew_consent:
        transaction.caller.require("owner")
        if not is_new_consent(old, day):
            raise withdrawal_of(old)
        values |= {"consent": day, "withdrawn": None, "declined": None}
    new = replace(old, **values)
    if new == old:
        return old
    if new.external_id != old.external_id:
        check_external_id_is_free(transaction, person_id, new.external_id)
    is_renamed = name_key(new.name) != name_key(old.name)
    others = [other for other in named(transaction, new.name) if other.id != person_id]
    if others and is_renamed and not namesake:
        raise ConflictError(
            f"{others[0].name!r} is already in the gallery. If they are the same person, merge the two. "
            "If not, say that this is a namesake."
        )
    if others and not new.external_id and (is_renamed or old.external_id):
        raise ConflictError(f"Somebody else is named {new.name!r} too, so this person needs an external id.")
    if any(
        before and not isinstance(before, date) and before != vars(new)[field] for field, before in vars(old).items()
    ):
        transaction.note_overwritten_text()
    if new.expiry != old.expiry:
        transaction.execute(leavers.delete().where(leavers.c.person_id == person_id))
        past = {"person_id": person_id, "until": datetime.now(UTC), "expiry": old.expiry}
        transaction.execute(past_expiries.insert(), past)
    changed = [key for key in values if vars(new)[key] != vars(old)[key]]
    words = (_edit_in_words(key, old, new) for key in changed if key not in ("withdrawn", "declined"))
    transaction.record("changed", person_id, ", ".join(changed), "; ".join(words))
    values |= {**keys_of(new.name, new.external_id), "revision": transaction.revision}
    transaction.execute(people.update().where(people.c.id == person_id), values)
    return new


def _edit_in_words(field: str, old: Person, new: Person) -> str:
    """Never with a value, because the history outlasts a person's erasure."""
    if field == "expiry" and new.expired and not old.expired:
        return "made them expire"
    if field == "expiry" and old.expiry and not new.expired and (new.expiry or date.max) > old.expiry:
        return "renewed"
    if field == "consent" and new.consent:
        return "recorded their consent"
    title = {"expiry": "last day", "consent": "day of consent"}.get(field, field.replace("_", " "))
    return f"{'cleared' if not vars(new)[field] else 'changed' if vars(old)[field] else 'set'} the {title}"


def join_pasts(transaction: Transaction, source: Person, target: Person) -> None:
    """From now on, `target` was a member on each past day on which either of the two was."""
    both, now = [source.id, target.id], datetime.now(UTC)
    query = sa.select(people.c.id, people.c.joined).where(people.c.id.in_(both))
    joined = {row.id: row.joined for row in transaction.execute(query)}
    # Before they joined, it is as if they had long expired.
    pasts: dict[int, list[tuple[datetime, date | None]]] = {id: [(joined[id], date.min)] for id in both}
    query = past_expiries.select().where(past_expiries.c.person_id.in_(both)).order_by(past_expiries.c.until)
    for id, until, expiry in transaction.execute(query):
        pasts[id].append((until, expiry))
    rows, earliest = [], min(joined.values())
    for until in sorted({now, *(until for past in pasts.values() for until, _ in past if earliest < until < now)}):
        theirs = [next((day for end, day in pasts[one.id] if end >= until), one.expiry) for one in (source, target)]
        rows.append({"person_id": target.id, "until": until, "expiry": max(theirs, key=lambda day: day or date.max)})
    transaction.execute(past_expiries.delete().where(past_expiries.c.person_id == target.id))
    transaction.execute(past_expiries.insert(), rows)
    transaction.execute(people.update().where(people.c.id == target.id), {"joined": earliest})


def note_withdrawal(transaction: Transaction, person_id: int, day: date) -> None:
    values = {"withdrawn": day, "declined": None, "consent": None, "revision": transaction.revision}
    transaction.execute(people.update().where(people.c.id == person_id), values)


def note_declining(transaction: Transaction, person_id: int, day: date | None) -> None:
    """Record that a roster says no for this person. None records that it says yes again."""
    what = "recorded that they do not agree" if day else "recorded that they agree again"
    transaction.record("changed", person_id, "declined", what)
    values = {"declined": day, "consent": None, "revision": transaction.revision}
    transaction.execute(people.update().where(people.c.id == person_id), values)


def remove(transaction: Transaction, person_ids: Iterable[int]) -> None:
    """Delete people, with their samples, visits and dismissed findings."""
    for batch in in_batches(person_ids):
        for id in batch:
            transaction.record("erased", id)
        erased.remember_people(transaction, batch)
        transaction.execute(people.delete().where(people.c.id.in_(batch)))
        transaction.execute(removals.insert(), [{"person_id": id, "revision": transaction.revision} for id in batch])
        transaction.note_removal()


def _first(transaction: Transaction, condition: sa.ColumnElement[bool]) -> Person | None:
    row = transaction.execute(sa.select(*COLUMNS).where(condition)).first()
    return Person(*row) if row else None
