"""The record of changes, and the roles that are checked where a change is written."""

import io
from datetime import UTC, date, datetime, timedelta

import pytest

from facesim import ForbiddenError, Member, Recognizer
from facesim.database import schema
from facesim.roles import Caller
from tests.support.inside import database_of
from tests.support.made_up import bytes_in, contents, fill, npz, portrait, units
from tests.support.running import bearing, facesim, running_app

DESK, BOSS = Caller("Desk", "desk"), Caller("Boss", "owner")


def test_each_change_has_a_row_with_its_key_and_nothing_else_has(store):
    desk, boss = store.acting_for(DESK), store.acting_for(BOSS).gallery
    for seed, name in enumerate(("Ada", "Bob", "Cyd")):
        desk.enroll(name, portrait(seed))
    desk.enroll("Ada", portrait(0))
    desk.gallery.edit("Ada", expiry=date(2030, 1, 1), name="Ada")
    desk.gallery.edit("Ada", expiry=date(2030, 1, 1))
    boss.merge("Bob", "Ada")
    boss.remove_photos("Ada", 2)
    boss.export_file(io.BytesIO(), "Cyd")
    boss.export_file(io.BytesIO())
    boss.remove("Cyd")
    boss.configure(log=True, liveness=False)
    fill(store, 2, seed=9)
    assert [(one.key, one.action, one.id, one.name, one.detail) for one in boss.history()] == [
        ("Desk", "enrolled", 1, "Ada", None),
        ("Desk", "enrolled", 2, None, None),
        ("Desk", "enrolled", 3, None, None),
        ("Desk", "changed", 1, "Ada", "expiry"),
        ("Boss", "merged", 2, None, "into id 1"),
        ("Boss", "merged", 1, "Ada", "took in id 2"),
        ("Boss", "erased_photo", 1, "Ada", "photo 2"),
        ("Boss", "exported", 3, None, None),
        ("Boss", "exported", None, None, "everybody: 2 people"),
        ("Boss", "erased", 3, None, None),
        ("Boss", "configured", None, None, "liveness, log"),
        ("(command line or library)", "imported", None, None, "2 new people, up to id 5"),
    ]
    assert [one.action for one in boss.history(person_id=3, latest=2)] == ["exported", "erased"]


def test_a_moved_photo_is_no_erasure_and_each_erased_one_is_named(recognizer):
    for seed, name in enumerate(["Ada"] * 4 + ["Bob"]):
        recognizer.enroll(name, portrait(seed), force=True)
    recognizer.gallery.remove_photos("Ada", 1, 2)
    recognizer.gallery.move_photo(3, "Bob")
    assert [(one.action, one.id, one.detail) for one in recognizer.gallery.history(latest=3)] == [
        ("erased_photo", 1, "photo 1; photo 2"),
        ("moved_photo", 1, "to id 2; photo 3"),
        ("moved_photo", 2, "from id 1"),
    ]


@pytest.mark.parametrize(
    "act",
    [
        lambda desk: desk.gallery.remove("Ada"),
        lambda desk: desk.gallery.merge("Ada", "Bob"),
        lambda desk: desk.gallery.remove_photos("Ada", 1),
        lambda desk: desk.gallery.move_photo(1, "Bob"),
        lambda desk: desk.gallery.export_file(io.BytesIO()),
        lambda desk: desk.gallery.import_file(npz(["Cyd"], units(1, 9))),
        lambda desk: desk.gallery.configure(threshold=0.1),
        lambda desk: desk.cameras.add("Door", "browser"),
        lambda desk: desk.keys.add("Mine", "owner"),
        lambda desk: list(desk.plan_sync([Member("1")], leavers="remove").apply()),
    ],
)
def test_the_desk_cannot_erase_export_or_configure_whatever_front_end_asks(act):
    recognizer = Recognizer(pack="sface")
    for seed, name in enumerate(("Ada", "Ada", "Bob")):
        recognizer.enroll(name, portrait(seed), force=True, external_id=str(1 + seed // 2))
    before = contents(recognizer.gallery), recognizer.gallery.revision
    with pytest.raises(ForbiddenError, match="role desk"):
        act(recognizer.acting_for(DESK))
    assert (contents(recognizer.gallery), recognizer.gallery.revision) == before


@pytest.mark.slow
def test_the_api_records_its_key_and_an_erasure_leaves_no_name(recognizer, folder, photos):
    key = recognizer.keys.add("Front desk", "desk")[1]
    with running_app(folder) as app:
        form = {"files": {"photo": ("Zebedee.jpg", photos.ada.read_bytes())}, "data": {"name": "Zebedee"}}
        app.http.post("/api/v1/enroll", headers=bearing(key), **form)
        app.http.patch("/api/v1/people/1", headers=bearing(key), json={"name": "Zebedee Two", "note": "Zebedee"})
        assert "Zebedee Two (person 1)" in facesim("history", "--gallery", folder).out
        app.http.delete("/api/v1/people/1")
    lines = facesim("history", "--since", "2020-01-01", "--person-id", 1, "--json", "--gallery", folder).lines
    assert [(one["key"], one["action"], one["name"]) for one in lines] == [
        ("Front desk", "enrolled", None),
        ("Front desk", "changed", None),
        ("(no key)", "erased", None),
    ]
    assert b"zebedee" not in bytes_in(folder).lower()


def test_entries_go_after_the_retention_period(store):
    store.enroll("Ada", portrait(1))
    with database_of(store).writing() as transaction:
        transaction.execute(schema.history.update().values(time=datetime.now(UTC) - timedelta(days=366)))
    assert store.gallery.history() == []
    store.gallery.tidy()
    store.gallery.configure(history_days=400)
    assert [one.action for one in store.gallery.history()] == ["configured"]
