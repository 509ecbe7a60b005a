"""What a released facesim stored must open for good. The fixtures are never made again: a new format adds its own."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from facesim import GalleryError, Recognizer
from facesim.backup.format import ARCHIVE_VERSION
from facesim.database import migrations, schema
from facesim.roles import Caller
from tests.support.inside import database_of
from tests.support.made_up import portrait, search, units

FIXTURES = Path(__file__).with_name("formats")


def assert_whole(recognizer, version=1):
    gallery, expected = (
        recognizer.gallery,
        json.loads((FIXTURES / ("expected.json" if version == 1 else f"expected-{version}.json")).read_text("utf-8")),
    )
    assert gallery.check() == []
    for person, fields in zip(gallery.people(), expected["people"], strict=True):
        assert person.as_json().items() >= fields.items()
    assert json.loads(json.dumps(gallery.settings.as_json())).items() >= expected["settings"].items()
    assert [photo.crop[:4] for photo in gallery.photos("Zoë")] == [b"\x89PNG"] * 2
    assert [(photo.recipe, (photo.surroundings or b"")[:2]) for photo in gallery.photos("Zoë")] == [
        ("yunet+mesh", b"\xff\xd8") if version >= 6 else (None, b""),
        (None, b""),
    ]
    assert search(recognizer, portrait(3).vector)[0].score == pytest.approx(1)
    assert [person.name for person in gallery.people("zoe")] == ["Zoë"]
    assert gallery.template("Bare") == pytest.approx(units(1, 9)[0])
    first, *later = gallery.visits()
    assert [first.camera, (first.last_seen - first.time).seconds] == expected.get("visit", [None, 0])
    assert (first.by, first.excused, first.score is None) == ("camera", False, False)
    assert [
        [one.name, one.by, one.key, one.reason, one.excused, one.score, (one.last_seen - one.time).total_seconds()]
        for one in later
    ] == expected.get("later_visits", [])
    assert [photo.origin for photo in gallery.photos("李")] == ["enrolled", *["learned"] * (version >= 7)]
    with database_of(recognizer).reading() as transaction:
        taken_at = transaction.execute(sa.select(schema.samples.c.visit_id).where(schema.IS_LEARNED)).scalars().all()
        assert taken_at == [one.visit_id for one in later if one.name == "李"]
        assert len(transaction.execute(schema.dismissals.select()).all()) == 1
        for table in (
            schema.leavers,
            schema.erased_photos,
            schema.refusals,
            schema.past_expiries,
            schema.erased_people,
            schema.past_hours,
        ):
            assert len(transaction.execute(table.select()).all()) == expected.get(table.name, 0)


@pytest.mark.parametrize("version", range(1, int(schema.FORMAT_VERSION) + 1))
def test_a_gallery_of_each_format_opens_whole(folder, version):
    folder.mkdir()
    shutil.copy(FIXTURES / f"gallery-{version}.sqlite", folder / "gallery.db")
    assert_whole(opened := Recognizer(folder), version)
    assert [(camera.name, camera.allowed) for camera in opened.cameras.all()] == [("Lab", ("Staff",))] * (version >= 3)
    assert [key.caller for key in opened.keys.all()] == [Caller("Bell", "identify", "Lab")] * (version >= 4)
    assert [camera.liveness for camera in opened.cameras.all()] == [version < 5] * (version >= 3)
    assert 0 < opened.gallery.improvable() == opened.gallery.improve()
    assert opened.gallery.check() == []


@pytest.mark.parametrize("version", range(1, ARCHIVE_VERSION + 1))
def test_an_archive_of_each_format_imports_whole(store, version):
    store.gallery.import_file(FIXTURES / f"archive-{version}.zip")
    # Gallery format 4 came without a new archive format.
    assert_whole(store, version + (version >= 4))
    assert [(camera.name, camera.direction) for camera in store.cameras.all()] == [("Lab", "in")] * (version >= 6)


def test_the_migrations_lead_to_the_current_schema(store):
    with database_of(store).connection() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": schema.VERSION_TABLE})
        assert context.get_current_revision() == schema.FORMAT_VERSION
        beyond = [(change, table.name) for change, table in compare_metadata(context, schema.metadata)]
        assert beyond == [("remove_table", schema.SKETCHES_TABLE)] * (connection.dialect.name == "postgresql")


def test_a_migration_that_fails_leaves_nothing_behind(place, monkeypatch):
    def fail_at_the_end(connection, upgrade=migrations.upgrade):
        upgrade(connection)
        connection.execute(sa.text("SELECT * FROM nowhere"))

    with monkeypatch.context() as patched:
        patched.setattr(migrations, "upgrade", fail_at_the_end)
        with pytest.raises(GalleryError, match="nowhere"):
            Recognizer(place).gallery.count()
    with pytest.raises(GalleryError, match="no gallery"):
        Recognizer(place, create=False).gallery.count()
    with Recognizer(place) as again:
        assert again.gallery.count() == 0


def test_a_gallery_from_a_newer_facesim_is_refused_untouched(recognizer, folder):
    recognizer.enroll("Ada", portrait(1))
    recognizer.close()
    with closing(sqlite3.connect(folder / "gallery.db")) as database, database:
        database.execute(f"UPDATE {schema.VERSION_TABLE} SET version_num = '99'")
    before = (folder / "gallery.db").read_bytes()
    with pytest.raises(GalleryError, match="newer facesim"):
        Recognizer(folder).enroll("Bob", portrait(2))
    assert (folder / "gallery.db").read_bytes() == before


def test_the_id_of_a_removed_visit_is_not_given_out_again_after_the_migration(folder):
    folder.mkdir()
    shutil.copy(FIXTURES / "gallery-6.sqlite", folder / "gallery.db")
    with closing(sqlite3.connect(folder / "gallery.db")) as database, database:
        database.execute("UPDATE sqlite_sequence SET seq = 40 WHERE name = 'visits'")
    assert Recognizer(folder).gallery.check_in("Zoë").visit_id == 41
