import threading
import time
from datetime import date, timedelta

import pytest
import sqlalchemy as sa

from facesim import ExternalId, GalleryError, Member, Recognizer
from facesim.database import schema
from facesim.gallery import people, rosters
from facesim.recognition import syncing
from tests.support.inside import database_of
from tests.support.made_up import bytes_in, portrait

LATER = date.today() + timedelta(days=90)


def roster(count, **fields):
    return [Member(str(number), {"name": f"Person {number}", **fields}) for number in range(1, count + 1)]


def sync(recognizer, members, **options):
    return list(recognizer.plan_sync(members, **options).apply(allow_mass_leave=True))


def test_a_large_roster_takes_few_statements(store):
    sync(store, roster(900))
    statements = []
    sa.event.listen(database_of(store).backend.engine, "before_cursor_execute", lambda *_: statements.append(1))
    changes = sync(store, roster(1200, note="new", expiry=LATER)[300:])
    assert [change.change for change in changes] == ["updated"] * 600 + ["added"] * 300 + ["left"] * 300
    assert len(statements) < 150
    assert store.gallery.count(expired=True) == 300
    assert store.gallery.person(ExternalId("1200")).note == "new"
    assert store.gallery.check() == []


def _story(recognizer):
    """Follow several rosters with awkward rows, and return all that can be seen afterwards."""
    gallery = recognizer.gallery
    gallery.add("Without An Id")
    gallery.add("Refuser", external_id="r")
    gallery.withdraw("Refuser")
    odd = [
        Member("20", {"name": "Without An Id"}),
        Member("21", {"name": "Refuser"}),
        Member("22", {"name": "Twice"}),
        Member("22.0", {"name": "Twice Over"}),
        Member("23", {"name": "Says No"}, agreed=False),
        Member("24", {}),
        Member("25", {"name": "With A Photo"}, [("a.jpg", portrait(1))]),
        Member("26", {"name": "Leaves Soon", "groups": "a"}, leaves_on=LATER),
        Member("r", {"note": "stays", "consent": date.today()}),
    ]
    changes = sync(recognizer, [*roster(6, expiry=LATER), *odd])
    second = [
        Member("1", {"name": "Person 2", "groups": "b"}),
        Member("2", {"note": "left"}, has_left=True),
        Member("3", {"expiry": None}, agreed=True),
        Member("4", {"expiry": None, "note": "edited meanwhile"}),
        Member("5", {"note": "erased meanwhile"}),
        Member("23", {}, agreed=True),
        Member("27", {"name": "Added Meanwhile"}),
    ]
    plan = recognizer.plan_sync(second)
    gallery.edit(ExternalId("4"), expiry=LATER - timedelta(days=1))
    gallery.remove(ExternalId("5"))
    gallery.add("Somebody", external_id="27")
    changes += [*plan.changes, *plan.apply(allow_mass_leave=True, agreed=True)]
    changes += sync(recognizer, [*roster(6), *odd[2:3], *odd[4:]])

    labels = {person.id: person.label for person in gallery.people()}
    with database_of(recognizer).reading() as transaction:
        history = transaction.execute(schema.history.select()).all()
        past = transaction.execute(schema.past_expiries.select()).all()
        on_return = rosters.earlier_expiries(transaction)
    return (
        changes,
        [vars(person) | {"id": None} for person in gallery.people(order="external_id")],
        sorted((labels.get(row.person_id, ""), row.action, row.detail or "", row.what or "") for row in history),
        sorted((labels[row.person_id], str(row.expiry)) for row in past),
        {labels[person_id]: expiry for person_id, expiry in on_return.items()},
    )


def test_saving_in_batches_gives_the_same_as_saving_each_member_alone(store, monkeypatch):
    in_batches = _story(store)
    monkeypatch.setattr(rosters.RoutineRows, "take", lambda rows, members: [False] * len(members))
    with Recognizer(None, pack="sface") as alone:
        assert in_batches == _story(alone)
    assert {change.change for change in in_batches[0]} == {"added", "updated", "unchanged", "left", "rejected"}


def test_a_failure_leaves_no_member_half_changed_and_a_second_run_finishes(store, monkeypatch):
    sync(store, roster(30))
    monkeypatch.setattr(syncing, "MEMBERS_AT_ONCE", 10)
    save_edits = people.save_edits

    def fail_in_the_second_batch(transaction, edits):
        save_edits(transaction, edits)
        if edits[0][0].external_id == "11":
            raise GalleryError("The disk is full.")

    members = roster(30, note="new", expiry=LATER)
    with monkeypatch.context() as patch, pytest.raises(GalleryError):
        patch.setattr(people, "save_edits", fail_in_the_second_batch)
        sync(store, members)
    saved = [(person.note, person.expiry) for person in store.gallery.people(order="external_id")]
    assert saved == [("new", LATER)] * 10 + [(None, None)] * 20
    assert [change.change for change in sync(store, members)] == ["unchanged"] * 10 + ["updated"] * 20


@pytest.mark.slow
def test_another_writer_gets_turns_while_a_roster_is_saved(store, monkeypatch):
    monkeypatch.setattr(syncing, "MEMBERS_AT_ONCE", 1)
    save_edits = people.save_edits

    def slowly(transaction, edits):
        time.sleep(0.1)
        save_edits(transaction, edits)

    monkeypatch.setattr(people, "save_edits", slowly)
    saving = threading.Thread(target=list, args=(store.plan_sync(roster(20)).apply(),))
    saving.start()
    counts = set()
    while saving.is_alive():
        with database_of(store).writing() as transaction:
            counts.add(people.count(transaction))
        time.sleep(0.05)
    assert len(counts) > 10


def test_text_that_a_roster_overwrites_or_erases_is_not_left_in_the_files(recognizer, folder):
    sync(recognizer, roster(700, note="an old secret"))
    assert b"Person 650" in bytes_in(folder)
    sync(recognizer, roster(600, note="new"), leavers="remove")
    assert b"an old secret" not in bytes_in(folder)
    assert b"Person 650" not in bytes_in(folder)
