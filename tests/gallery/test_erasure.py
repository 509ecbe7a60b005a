import sqlite3
from contextlib import closing
from datetime import UTC, datetime

from facesim import Recognizer
from facesim.database import sqlite
from facesim.frontdesk import visits
from facesim.gallery.search import memory_index
from tests.support.inside import database_of
from tests.support.made_up import bytes_in, portrait, search, traces


def test_nothing_of_the_removed_stays_in_the_files_while_another_process_has_them_open(recognizer, folder, monkeypatch):
    monkeypatch.setattr(memory_index, "COMPACT_FROM", 100)
    for seed in range(300):
        recognizer.enroll(f"Person No. {seed:04}", portrait(seed))
    with Recognizer(folder) as running:
        search(running, portrait(0).vector)
        going = range(1, 301, 7)
        secrets = [trace for id in going for trace in traces(recognizer.gallery, id)]
        before = bytes_in(folder)
        assert sum(secret in before for secret in secrets) > 0.9 * len(secrets)
        assert (folder / memory_index.INDEX_FILE).exists()
        recognizer.gallery.remove(*going)
        after = bytes_in(folder)
        assert [secret for secret in secrets if secret in after] == []
        assert not (folder / memory_index.INDEX_FILE).exists()
        assert search(running, portrait(0).vector)[0].score < 0.5


def test_a_removed_photo_is_erased(recognizer, folder):
    for seed in (1, 2):
        recognizer.enroll("Ada", portrait(seed), force=True)
    first = recognizer.gallery.photos("Ada")[0]
    recognizer.gallery.remove_photos("Ada", first.id)
    assert first.vector.tobytes()[:32] not in bytes_in(folder)
    assert first.crop[200:248] not in bytes_in(folder)


def test_an_erasure_that_a_reader_blocks_is_finished_later(recognizer, folder, monkeypatch):
    monkeypatch.setattr(sqlite, "_WAIT_FOR_READERS_SECONDS", 0)
    recognizer.enroll("Ada Lovelace", portrait(1))
    with closing(sqlite3.connect(folder / "gallery.db")) as reader:
        reader.execute("BEGIN").execute("SELECT * FROM people").fetchall()
        recognizer.gallery.remove("Ada Lovelace")
        assert recognizer.gallery.erasure_pending
    with Recognizer(folder) as later:
        later.gallery.tidy()
        assert not later.gallery.erasure_pending
        assert b"Lovelace" not in bytes_in(folder)


def test_visits_go_with_their_person(store):
    id = store.enroll("Ada", portrait(1)).id
    store.gallery.configure(log=True, liveness=False)
    with database_of(store).writing() as transaction:
        visits.record(transaction, id, None, 0.7, datetime.now(UTC))
    store.gallery.remove(id)
    assert not store.gallery.erasure_pending
    with database_of(store).reading() as transaction:
        assert transaction.execute(visits.visits.select()).all() == []
