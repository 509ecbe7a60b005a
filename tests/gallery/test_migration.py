"""From each earlier format to the present one, in each kind of database."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
import sqlalchemy as sa
from alembic import command

from facesim import GalleryError, Recognizer
from facesim.database import Database, schema
from facesim.database.transaction import Transaction
from facesim.gallery.search import sketches
from facesim.roles import LOCAL
from tests.gallery.test_formats import FIXTURES, assert_whole
from tests.support.made_up import portrait
from tests.support.running import environment

KILLED_HALFWAY = """
import os, signal, sys
from alembic import op
import facesim
op.create_table = lambda *arguments: os.kill(os.getpid(), signal.SIGKILL)
facesim.Recognizer(sys.argv[1]).gallery.count()
"""


def copy_of_format_1(folder):
    folder.mkdir(exist_ok=True)
    return shutil.copy(FIXTURES / "gallery-1.sqlite", folder / "gallery.db")


def stored_in_format(version, place, monkeypatch):
    """A fixture's gallery. PostgreSQL gets that format's own tables, filled with the same rows."""
    if not isinstance(place, str):
        shutil.copy(FIXTURES / f"gallery-{version}.sqlite", place / "gallery.db")
        return place
    upgrade, source = (
        command.upgrade,
        sa.create_engine(f"sqlite:///file:{FIXTURES / f'gallery-{version}.sqlite'}?immutable=1&uri=true"),
    )
    with monkeypatch.context() as patched:
        patched.setattr(command, "upgrade", lambda config, revision: upgrade(config, str(version)))
        empty = Database(place, create=True)
    with source.connect() as old, empty.connection() as new:
        empty.backend.begin_writing(new, None)
        new.execute(sa.table("gallery").delete())
        for table in schema.metadata.sorted_tables:
            if not sa.inspect(old).has_table(table.name):
                continue
            of_then = {column["name"] for column in sa.inspect(old).get_columns(table.name)}
            # PostgreSQL numbers these rows itself, as it did for the gallery's owner.
            of_then -= {"id"} if table.name in ("visits", "cameras", "outbox", "gallery_history") else set()
            columns = [sa.column(column.name, column.type) for column in table.columns if column.name in of_then]
            earlier = sa.table(table.name, *columns)
            for row in old.execute(earlier.select()).mappings():
                new.execute(earlier.insert().values({key: _or_null(value) for key, value in row.items()}))
        dimension = old.scalar(sa.select(schema.gallery.c.dimension))
        state = SimpleNamespace(dimension=dimension, removed_at=0, erased_at=0)
        with monkeypatch.context() as patched:
            with_a_photo = sa.select(*schema.people.c["id", "template"]).where(schema.people.c.photos > 0)
            patched.setattr(sketches, "_TEMPLATES", with_a_photo)
            sketches.update(Transaction(new, state, LOCAL, 0), everybody=True)
        new.commit()
    empty.close()
    return place


def _or_null(value):
    return None if isinstance(value, np.ndarray) and not len(value) else value


@pytest.mark.parametrize("version", range(1, int(schema.FORMAT_VERSION) + 1))
def test_a_gallery_of_each_format_opens_whole_in_postgresql(postgres_server, monkeypatch, version):
    with Recognizer(stored_in_format(version, postgres_server.new_database(), monkeypatch)) as recognizer:
        assert_whole(recognizer, version)
        assert recognizer.gallery.check_in("Zoë").by == "hand"


@pytest.mark.slow
def test_a_migration_that_is_killed_halfway_loses_nothing(place, monkeypatch):
    released = stored_in_format(1, place, monkeypatch)
    killed = subprocess.run([sys.executable, "-c", KILLED_HALFWAY, released], env=environment())
    assert killed.returncode == -9
    with Recognizer(released) as recognizer:
        assert_whole(recognizer)
        recognizer.enroll("Zoë", portrait(77), external_id="other", namesake=True)
        recognizer.gallery.remove(1)
        assert recognizer.gallery.check() == []


def test_names_that_differ_only_in_spacing_stay_two_people_within_reach(folder):
    with closing(sqlite3.connect(copy_of_format_1(folder))) as database, database:
        for id, name in ((2, "Ann Lee"), (3, "Ann  Lee")):
            database.execute("UPDATE people SET name = ?, name_key = ? WHERE id = ?", (name, name.lower(), id))
    gallery, copy = Recognizer(folder).gallery, Recognizer().gallery
    gallery.export_file(folder.parent / "all.zip")
    copy.import_file(folder.parent / "all.zip")
    for one in (gallery, copy):
        assert ([one.person(name).id for name in ("ann lee", "ann  lee")], one.check()) == ([2, 3], [])


def test_a_read_only_gallery_opens_whole_and_stays_as_it_is(folder, monkeypatch):
    before = copy_of_format_1(folder).read_bytes()
    # Permissions would not stop root.
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)
    with Recognizer(folder) as recognizer:
        assert_whole(recognizer)
        with pytest.raises(GalleryError, match="read-only"):
            recognizer.gallery.edit(1, note="lost at the next start")
    assert (folder / "gallery.db").read_bytes() == before


def test_a_switch_that_was_stored_as_text_reads_as_it_was_meant(folder):
    with closing(sqlite3.connect(copy_of_format_1(folder))) as database, database:
        database.execute("UPDATE gallery SET settings = json_set(settings, '$.log', 'false', '$.liveness', 'true')")
    settings = Recognizer(folder).gallery.settings
    assert (settings.log, settings.liveness, settings.liveness_everywhere) == (False, True, True)
