import io
import sqlite3
import threading
import time
from contextlib import closing
from datetime import date

import pytest

from facesim import Recognizer
from facesim.database.schema import ALL_TABLES
from facesim.database.sqlite import SqliteBackend
from tests.support.inside import database_of
from tests.support.made_up import bytes_in, portrait


@pytest.mark.parametrize(
    "changes",
    [{"groups": "Engineers, staff, visitors"}, {"note": "Likes poetry. And horses."}, {"expiry": date(2040, 1, 1)}],
)
def test_an_edit_that_removes_no_text_does_not_rewrite_the_database(recognizer, monkeypatch, changes):
    recognizer.gallery.add("Ada", note="Likes poetry.", groups="Engineers, staff")
    scrubs = []
    monkeypatch.setattr(SqliteBackend, "scrub_deleted_rows", lambda *_: scrubs.append(1))
    recognizer.gallery.edit("Ada", **changes)
    assert not scrubs
    assert not recognizer.gallery.erasure_pending


@pytest.mark.parametrize(
    ("changes", "secret"),
    [({"groups": "staff, visitors"}, b"Engineers"), ({"groups": "engineers, staff"}, b"Engineers")]
    + [({"note": note}, b"poetry") for note in ("Likes", None)],
)
def test_text_that_was_once_added_to_is_still_erased_when_it_goes(recognizer, folder, changes, secret):
    recognizer.gallery.add("Ada", note="Likes poetry.", groups="Engineers")
    recognizer.gallery.edit("Ada", note="Likes poetry. And horses.", groups="Engineers, staff")
    assert secret in bytes_in(folder)
    recognizer.gallery.edit("Ada", **changes)
    assert secret not in bytes_in(folder)


def test_tidying_during_an_erasure_does_not_rewrite_the_database_again(recognizer, monkeypatch):
    recognizer.gallery.add("Ada")
    tidying = threading.Thread(target=recognizer.gallery.tidy)
    scrub = SqliteBackend.scrub_deleted_rows
    scrubs = []

    def scrub_while_tidying(backend, connection, tables):
        scrubs.append(1)
        if len(scrubs) == 1:
            tidying.start()
            tidying.join(0.3)
        return scrub(backend, connection, tables)

    monkeypatch.setattr(SqliteBackend, "scrub_deleted_rows", scrub_while_tidying)
    recognizer.gallery.remove("Ada")
    tidying.join()
    assert len(scrubs) == 1
    assert not recognizer.gallery.erasure_pending


def test_a_scrub_waits_for_the_checkpoint_of_another_connection(recognizer, folder):
    recognizer.gallery.add("Ada")
    database = database_of(recognizer)
    with (
        closing(sqlite3.connect(folder / "gallery.db", check_same_thread=False)) as reader,
        closing(sqlite3.connect(folder / "gallery.db", check_same_thread=False)) as other,
    ):
        # The reader keeps the other connection inside its checkpoint for half a second.
        reader.execute("BEGIN").execute("SELECT * FROM people").fetchall()
        threads = [
            threading.Thread(target=lambda: other.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()),
            threading.Timer(0.5, reader.rollback),
        ]
        for thread in threads:
            thread.start()
        time.sleep(0.2)
        with database.connection() as connection:
            is_scrubbed = database.backend.scrub_deleted_rows(connection, ALL_TABLES)
        for thread in threads:
            thread.join()
    assert is_scrubbed


def backup_of(recognizer):
    file = io.BytesIO()
    recognizer.gallery.export_file(file)
    file.seek(0)
    return file


@pytest.mark.parametrize("on_conflict", ["skip", "merge", "replace"])
def test_an_import_that_adds_nothing_is_not_in_the_history(store, on_conflict):
    store.gallery.configure(log=True)
    for seed, name in enumerate(("Ada", "Bob")):
        store.enroll(name, portrait(seed))
    store.gallery.check_in("Ada")
    store.gallery.withdraw("Bob")
    store.gallery.remove("Bob")
    backup = backup_of(store)
    before = store.gallery.history()
    store.gallery.import_file(backup, on_conflict=on_conflict)
    assert store.gallery.history() == before


def test_an_import_that_adds_only_a_visit_is_in_the_history(store):
    store.gallery.configure(log=True)
    store.enroll("Ada", portrait(1))
    with Recognizer(None, pack="sface") as other:
        other.gallery.import_file(backup_of(store))
        other.gallery.check_in("Ada")
        store.gallery.import_file(backup_of(other), on_conflict="merge")
    assert store.gallery.count_visits() == 1
    assert store.gallery.history()[-1].action == "imported"
