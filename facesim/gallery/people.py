"""Finding, editing and removing people."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from datetime import UTC, date, datetime
from typing import Any

import sqlalchemy as sa

from facesim.database.batches import in_batches
from facesim.database.ids import is_valid_id
from facesim.database.schema import leavers, past_expiries, people, removals
from facesim.database.transaction import Transaction
from facesim.errors import ConflictError, InvalidInputError, NoPhotoError, NotFoundError, SharedNameError
from facesim.gallery import erased
from facesim.gallery.sample import Reference
from facesim.person import ExternalId, Person, Who, cleaned, folded, name_key, search_key, sort_key, storable, uid_of

COLUMNS = [people.c[field.name] for field in fields(Person)]
# Building a statement takes longer than running it, so the frequent ones are built once.
_WITH_ID = sa.select(*COLUMNS).where(people.c.id == sa.bindparam("value"))
_WITH_EXTERNAL_ID = sa.select(*COLUMNS).where(people.c.external_id == sa.bindparam("value"))
_WITH_NAME_KEY = sa.select(*COLUMNS).where(people.c.name_key == sa.bindparam("value")).order_by(people.c.id)
_UPDATE = people.update().where(people.c.id == sa.bindparam("person_id"))

_ExpiryHistory = list[tuple[datetime, date | None]]
"""A person's earlier expiries, oldest first, as pairs of the time until which one applied and the expiry."""


def named(transaction: Transaction, name: str) -> list[Person]:
    """Return everybody who has this name."""
    found = [Person(*row) for row in transaction.execute(_WITH_NAME_KEY, {"value": name_key(name)})]
    # Format 1 treated names that differ only in spacing as two people, and each must still be found by their name.
    same_spacing = [person for person in found if folded(person.name) == folded(name)]
    return same_spacing or found


def find(transaction: Transaction, who: Who) -> Person | None:
    """Look a person up. A name that several people share is an error."""
    if isinstance(who, ExternalId):
        return find_external(transaction, who.value)
    if isinstance(who, Person):
        raise InvalidInputError("Give a person's name or id, such as `person.id`, and not the `Person` itself.")
    if not isinstance(who, str):
        return _first(transaction, _WITH_ID, int(who)) if is_valid_id(who) else None
    found = named(transaction, who)
    if len(found) > 1:
        listed = ", ".join(
            repr(person.external_id) if person.external_id else "one without an id" for person in found[:20]
        )
        raise SharedNameError(
            f"{len(found)} people are named {who!r}. Their external ids are: {listed}.",
            flags="Choose one by their external id.",
        )
    return found[0] if found else None


def find_external(transaction: Transaction, external_id: str) -> Person | None:
    normalized = unicodedata.normalize("NFC", storable(external_id)).strip()
    for spelling in spellings_of(normalized):
        person = _first(transaction, _WITH_EXTERNAL_ID, spelling)
        if person:
            return person
    return None


def spellings_of(external_id: str) -> list[str]:
    """Return the forms that an id may have. A spreadsheet may turn 1001 into 1001.0, before or after it is stored."""
    number = re.fullmatch(r"(\d+)(\.0+)?", external_id)
    if not number:
        return [external_id]
    digits = number[1]
    return list(dict.fromkeys([external_id, digits, f"{digits}.0"]))


def get(transaction: Transaction, who: Who) -> Person:
    if person := find(transaction, who):
        return person
    if isinstance(who, ExternalId):
        raise NotFoundError(f"Nobody in the gallery has the external id {who.value!r}.")
    if isinstance(who, str):
        raise NotFoundError(f"Nobody named {who!r} is in the gallery.")
    raise NotFoundError(f"Nobody with the id {who!r} is in the gallery.")


def check_matchable(person: Person) -> None:
    if not person.photos:
        raise NoPhotoError(f"{person.name!r} has no photo to compare with. Enroll one.")
    if not person.is_matchable:
        raise NoPhotoError(f"{person.name!r} does not agree to be enrolled, so their photos are not compared.")


def templates(transaction: Transaction, person: Person) -> Reference:
    check_matchable(person)
    query = sa.select(people.c.template, people.c.anchor).where(people.c.id == person.id)
    row = transaction.execute(query).one()
    return Reference(row.template, anchor=row.anchor if len(row.anchor) else None)


def count(transaction: Transaction) -> int:
    return int(transaction.execute(sa.select(sa.func.count()).select_from(people)).scalar_one())


def among(transaction: Transaction, person_ids: Iterable[int]) -> list[Person]:
    """Return the people with these ids who are still in the gallery, sorted by name."""
    valid_ids = [int(person_id) for person_id in set(person_ids) if is_valid_id(person_id)]
    found = []
    for batch in in_batches(valid_ids):
        query = sa.select(*COLUMNS).where(people.c.id.in_(batch))
        found += [Person(*row) for row in transaction.execute(query)]
    return sorted(found, key=lambda person: (sort_key(person.name), person.id))


def last_change(transaction: Transaction) -> int:
    """Return the revision at which a person or a photo was last added, changed or removed.

    Learned photos do not count, or a busy camera would outdate every preview before it could be applied.
    """
    last_edit = transaction.execute(sa.select(sa.func.max(people.c.revision))).scalar() or 0
    last_removal = transaction.execute(sa.select(sa.func.max(removals.c.revision))).scalar() or 0
    latest = max(last_edit, last_removal)
    if latest == transaction.state.learned_at:
        return transaction.state.edited_before_learning or 0
    return latest


def count_photos(transaction: Transaction) -> int:
    return int(transaction.execute(sa.select(sa.func.sum(people.c.photos))).scalar() or 0)


def keys_of(name: str, external_id: str | None) -> dict[str, str]:
    """Return the values of the columns by which a person is looked up."""
    return {"name_key": name_key(name), "search_key": search_key(name, external_id)}


def row_of(transaction: Transaction, person: Person, joined: datetime, uid: str) -> dict[str, Any]:
    keys = keys_of(person.name, person.external_id)
    return {**vars(person), **keys, "revision": transaction.revision, "joined": joined, "uid": uid}


def add(transaction: Transaction, name: str) -> Person:
    """Add a new person, without any photo or detail."""
    return add_all(transaction, [name])[0]


def add_all(transaction: Transaction, names: Sequence[str]) -> list[Person]:
    """Add a new person for each name, without any photo or detail."""
    added = [Person(transaction.next_person_id(), name) for name in names]
    now = datetime.now(UTC)
    rows = []
    for person in added:
        transaction.record("enrolled", person.id)
        rows.append(row_of(transaction, person, now, uid_of(person.id, now)))
    if rows:
        transaction.execute(people.insert(), rows)
    return added


def set_external_id_free(transaction: Transaction, person: Person) -> None:
    """Clear a person's external id, so that a later edit in the same transaction can use it."""
    values = {"external_id": None, **keys_of(person.name, None), "revision": transaction.revision}
    transaction.execute(people.update().where(people.c.id == person.id), values)
    transaction.record("changed", person.id)
    transaction.note_overwritten_text(people)


def check_external_id_is_free(transaction: Transaction, person_id: int | None, external_id: str | None) -> None:
    if not external_id:
        return
    holder = find_external(transaction, external_id)
    if holder and holder.id != person_id:
        raise ConflictError(f"The external id {external_id!r} belongs to {holder.name!r}.")


def check_consent(person: Person) -> None:
    if person.refuses:
        raise withdrawn_consent_error(person)


def withdrawn_consent_error(person: Person) -> ConflictError:
    return ConflictError(
        f"{person.name!r} withdrew their consent on {person.refuses}. To store photos of them again, an owner must "
        "first record a new day of consent, between that day and today."
    )


def is_new_consent(person: Person, day: date | None) -> bool:
    """Return whether `day` lies between the person's refusal and today, so that it can renew their consent."""
    if not day or not person.refuses:
        return False
    return person.refuses <= day <= date.today()


def edit(
    transaction: Transaction,
    person_id: int,
    changes: Mapping[str, Any],
    *,
    namesake: bool = False,
    may_renew_consent: bool = False,
) -> Person:
    """Change a person's name or details, and return the updated person.

    With `namesake`, the new name may be somebody else's too. Set `may_renew_consent` only for a human's decision,
    because a roster or a backup may hold a day of consent from before a withdrawal.
    """
    old = get(transaction, person_id)
    values = cleaned(changes)
    if old.refuses:
        consent_day = values.pop("consent", None)
        if consent_day and may_renew_consent:
            transaction.caller.require("owner")
            if not is_new_consent(old, consent_day):
                raise withdrawn_consent_error(old)
            values |= {"consent": consent_day, "withdrawn": None, "declined": None}

    new = replace(old, **values)
    if new == old:
        return old
    if new.external_id != old.external_id:
        check_external_id_is_free(transaction, person_id, new.external_id)
    _check_namesakes(transaction, old, new, namesake=namesake)
    save_edits(transaction, [(old, values)])
    return new


def save_edits(transaction: Transaction, edits: Iterable[tuple[Person, Mapping[str, Any]]]) -> None:
    """Save new values for up to a batch of different people, each of whom is given as they are now.

    The values must be cleaned, and must pass the checks of `edit`.
    """
    now = datetime.now(UTC)
    rows_by_columns: dict[tuple[str, ...], list[dict[str, Any]]] = defaultdict(list)
    ended_expiries = []
    for old, values in edits:
        changed = {field: value for field, value in values.items() if value != getattr(old, field)}
        if not changed:
            continue
        new = replace(old, **changed)
        if any(_loses_text(field, getattr(old, field), value) for field, value in changed.items()):
            transaction.note_overwritten_text(people)
        if "expiry" in changed:
            ended_expiries.append({"person_id": old.id, "until": now, "expiry": old.expiry})
        descriptions = [_describe_edit(field, old, new) for field in changed if field not in ("withdrawn", "declined")]
        transaction.record("changed", old.id, ", ".join(changed), "; ".join(descriptions))
        row = changed | {"person_id": old.id, "revision": transaction.revision}
        if "name" in changed or "external_id" in changed:
            row |= keys_of(new.name, new.external_id)
        rows_by_columns[tuple(row)].append(row)

    if ended_expiries:
        person_ids = [row["person_id"] for row in ended_expiries]
        transaction.execute(leavers.delete().where(leavers.c.person_id.in_(person_ids)))
        transaction.execute(past_expiries.insert(), ended_expiries)
    for rows in rows_by_columns.values():
        transaction.execute(_UPDATE, rows)


def _check_namesakes(transaction: Transaction, old: Person, new: Person, *, namesake: bool) -> None:
    """Refuse an edit that makes an unintended namesake, or leaves a namesake without an external id."""
    is_renamed = name_key(new.name) != name_key(old.name)
    others = [other for other in named(transaction, new.name) if other.id != old.id]
    if not others:
        return
    if is_renamed and not namesake:
        raise ConflictError(
            f"{others[0].name!r} is already in the gallery. If they are the same person, merge the two. "
            "If not, mark this person as a namesake (somebody else with the same name)."
        )
    if not new.external_id and (is_renamed or old.external_id):
        raise ConflictError(f"Somebody else is named {new.name!r} too, so this person needs an external id.")


def _loses_text(field: str, old: Any, new: Any) -> bool:
    """Return whether a changed field no longer holds some of its text, which must then be scrubbed from the files."""
    if not old or isinstance(old, date):
        return False
    if field == "groups":
        return not set(old) <= set(new)
    if field == "note":
        return old not in (new or "")
    return True


def _describe_edit(field: str, old: Person, new: Person) -> str:
    """Describe an edit for the history. No value is included, because the history outlasts a person's erasure."""
    if field == "expiry" and new.expired and not old.expired:
        return "made them expire"
    if field == "expiry" and old.expiry and not new.expired and (new.expiry or date.max) > old.expiry:
        return "renewed"
    if field == "consent" and new.consent:
        return "recorded their consent"
    title = {"expiry": "last day", "consent": "day of consent"}.get(field, field.replace("_", " "))
    if not getattr(new, field):
        return f"cleared the {title}"
    if getattr(old, field):
        return f"changed the {title}"
    return f"set the {title}"


def merge_expiry_histories(transaction: Transaction, source: Person, target: Person) -> None:
    """Merge the two expiry histories, so that `target` counts as a member on each day on which either of them was."""
    both_ids = [source.id, target.id]
    now = datetime.now(UTC)
    query = sa.select(people.c.id, people.c.joined).where(people.c.id.in_(both_ids))
    joined = {row.id: row.joined for row in transaction.execute(query)}

    # For the time before they joined, a person is treated as long expired.
    histories: dict[int, _ExpiryHistory] = {person_id: [(joined[person_id], date.min)] for person_id in both_ids}
    query = past_expiries.select().where(past_expiries.c.person_id.in_(both_ids)).order_by(past_expiries.c.until)
    for person_id, until, expiry in transaction.execute(query):
        histories[person_id].append((until, expiry))

    first_joined = min(joined.values())
    change_times = {now}
    for history in histories.values():
        change_times.update(until for until, _ in history if first_joined < until < now)

    rows = []
    for until in sorted(change_times):
        expiries = [_expiry_at(until, histories[person.id], person.expiry) for person in (source, target)]
        later_expiry = max(expiries, key=lambda day: day or date.max)
        rows.append({"person_id": target.id, "until": until, "expiry": later_expiry})
    transaction.execute(past_expiries.delete().where(past_expiries.c.person_id == target.id))
    transaction.execute(past_expiries.insert(), rows)
    transaction.execute(people.update().where(people.c.id == target.id), {"joined": first_joined})


def _expiry_at(time: datetime, history: _ExpiryHistory, current_expiry: date | None) -> date | None:
    for until, expiry in history:
        if until >= time:
            return expiry
    return current_expiry


def note_withdrawal(transaction: Transaction, person_id: int, day: date) -> None:
    values = {"withdrawn": day, "declined": None, "consent": None, "revision": transaction.revision}
    transaction.execute(people.update().where(people.c.id == person_id), values)


def note_declining(transaction: Transaction, person_id: int, day: date | None) -> None:
    """Record the day on which a roster said that this person does not agree, or None if they agree again."""
    what = "recorded that they do not agree" if day else "recorded that they agree again"
    transaction.record("changed", person_id, "declined", what)
    values = {"declined": day, "consent": None, "revision": transaction.revision}
    transaction.execute(people.update().where(people.c.id == person_id), values)


def remove(transaction: Transaction, person_ids: Iterable[int]) -> None:
    """Delete people, with their samples, visits and dismissed findings."""
    for batch in in_batches(person_ids):
        for person_id in batch:
            transaction.record("erased", person_id)
        erased.remember_people(transaction, batch)
        transaction.execute(people.delete().where(people.c.id.in_(batch)))
        rows = [{"person_id": person_id, "revision": transaction.revision} for person_id in batch]
        transaction.execute(removals.insert(), rows)
        transaction.note_removal()


def _first(transaction: Transaction, query: sa.Executable, value: int | str) -> Person | None:
    row = transaction.execute(query, {"value": value}).first()
    return Person(*row) if row else None
