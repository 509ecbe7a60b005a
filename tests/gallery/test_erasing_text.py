"""An edit erases the old text by rewriting only the tables that held it."""

import random
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa

from facesim import Recognizer
from facesim.database import sqlite, sqlite_rewriting
from facesim.frontdesk.learning import MAX_LEARNED
from facesim.gallery import people
from tests.support.door import offer
from tests.support.inside import database_of
from tests.support.made_up import at_cosine, bytes_in, contents, fill, portrait

PEOPLE = 1500


@pytest.fixture
def gallery(folder):
    """People whose crops make up most of the file, as in a real gallery."""
    with Recognizer(folder, pack="sface") as recognizer:
        fill(recognizer, PEOPLE)
        with database_of(recognizer).connection() as connection:
            connection.exec_driver_sql("UPDATE samples SET surroundings = zeroblob(6000)")
        yield recognizer


@pytest.fixture
def statements(gallery):
    run = []
    engine = database_of(gallery).backend.engine
    sa.event.listen(engine, "before_cursor_execute", lambda connection, cursor, text, *rest: run.append(text))
    return run


def old_text_left_after_edits(recognizer, folder, seed):
    """Rows that grow and shrink make SQLite rebalance its pages, which leaves copies of them behind."""
    chance = random.Random(seed)
    for mark in ("Xold", "Xolder", "Xnew"):
        changes = {}
        for person_id in chance.sample(range(1, PEOPLE + 1), PEOPLE):
            text = f"{mark}{chance.getrandbits(48):012x}"
            changes[person_id] = {"name": text, "external_id": text, "note": text + "." * chance.randrange(400)}
        with recognizer._context.store.writing() as transaction:
            for person_id, values in changes.items():
                people.edit(transaction, person_id, values)
    stored = bytes_in(folder).lower()
    assert b"xnew" in stored
    return stored.count(b"xold") + stored.count(b"person 0")


@pytest.mark.parametrize("seed", [1, 2])
def test_no_old_text_stays_in_the_files(gallery, folder, statements, seed):
    assert old_text_left_after_edits(gallery, folder, seed) == 0
    assert "VACUUM" not in statements
    assert not gallery.gallery.erasure_pending


def test_without_the_rewrite_some_old_text_would_stay(gallery, folder, monkeypatch):
    monkeypatch.setattr(sqlite_rewriting, "rewrite", lambda *_: None)
    assert old_text_left_after_edits(gallery, folder, 1) > 0


def test_the_rewrite_changes_nothing_else_and_leaves_foreign_keys_on(recognizer, folder):
    recognizer.gallery.configure(log=True)
    for seed, name in enumerate(("Ada", "Bob", "007")):
        recognizer.enroll(name, portrait(seed), external_id=f"0{seed}", groups="staff")
        recognizer.gallery.check_in(name)
    before = contents(recognizer.gallery)
    recognizer.gallery.edit("Ada", name="Eve")
    recognizer.gallery.edit("Eve", name="Ada")
    assert contents(recognizer.gallery) == before
    assert not recognizer.gallery.check()
    recognizer.gallery.remove("Bob")
    with closing(sqlite3.connect(folder / "gallery.db")) as connection:
        assert connection.execute("SELECT count(*) FROM samples").fetchone() == (2,)


def test_a_failed_rewrite_loses_nothing_and_is_finished_later(gallery, folder):
    def fail(connection, cursor, text, *rest):
        if text.startswith("INSERT INTO main."):
            raise sa.exc.OperationalError(text, None, sqlite3.OperationalError("database or disk is full"))

    engine = database_of(gallery).backend.engine
    sa.event.listen(engine, "before_cursor_execute", fail)
    gallery.gallery.edit(1, name="Ada")
    assert (gallery.gallery.erasure_pending, gallery.gallery.count()) == (True, PEOPLE)
    with database_of(gallery).connection() as connection:
        assert connection.exec_driver_sql("PRAGMA foreign_keys").scalar_one() == 1
    sa.event.remove(engine, "before_cursor_execute", fail)
    gallery.gallery.tidy()
    assert not gallery.gallery.erasure_pending
    assert b"person 0000000" not in bytes_in(folder)


@pytest.mark.parametrize("by_another_process", [False, True])
def test_an_edit_also_finishes_a_pending_erasure_of_photos(
    gallery, folder, statements, monkeypatch, by_another_process
):
    monkeypatch.setattr(sqlite, "_WAIT_FOR_READERS_SECONDS", 0)
    with closing(sqlite3.connect(folder / "gallery.db")) as reader, Recognizer(folder) as other:
        reader.execute("BEGIN").execute("SELECT * FROM people").fetchall()
        gallery.gallery.edit(1, name="Ada")
        (other if by_another_process else gallery).gallery.remove(2)
        assert gallery.gallery.erasure_pending
    gallery.gallery.edit(3, name="Bob")
    assert "VACUUM" in statements
    assert not gallery.gallery.erasure_pending


def test_a_gallery_of_bare_vectors_is_rewritten_whole_because_that_is_quicker(gallery, statements):
    with database_of(gallery).connection() as connection:
        connection.exec_driver_sql("UPDATE samples SET surroundings = NULL")
        connection.exec_driver_sql("VACUUM")
    statements.clear()
    gallery.gallery.edit(1, name="Ada")
    assert "VACUUM" in statements


@pytest.mark.parametrize("is_replaced", [False, True])
def test_the_reason_of_a_mark_is_erased_as_soon_as_the_mark_goes(recognizer, folder, is_replaced):
    pair = "a b"
    recognizer.gallery.mark(pair, "same", reason="Her twin sister")
    assert b"twin sister" in bytes_in(folder)
    if is_replaced:
        recognizer.gallery.mark(pair, "different")
    else:
        recognizer.gallery.unmark(pair)
    assert b"twin sister" not in bytes_in(folder)
    assert not recognizer.gallery.erasure_pending


def test_removing_a_visit_also_scrubs_its_learned_photo_that_gave_way_to_a_later_one(gallery, statements):
    gallery.gallery.configure(log=True, learn=True)
    ada = gallery.enroll("Ada", portrait(1)).id
    for days_ago in range(MAX_LEARNED + 5, 0, -1):
        look = at_cosine(portrait(1).vector, 0.7, days_ago)
        offer(gallery, ada, look, datetime.now(UTC) - timedelta(days_ago), quality=1 - days_ago / 20)
    kept_times = {photo.added for photo in gallery.gallery.photos(ada)}
    first_visit = gallery.gallery.visits()[0]
    assert first_visit.time not in kept_times
    statements.clear()
    gallery.gallery.remove_visit(first_visit.visit_id)
    assert "VACUUM" in statements


def test_removing_a_visit_of_somebody_without_learned_photos_rewrites_only_the_log(gallery, statements):
    gallery.gallery.configure(log=True)
    visit = gallery.gallery.check_in(1)
    gallery.gallery.remove_visit(visit.visit_id)
    assert "DELETE FROM main.visits" in statements
    assert "VACUUM" not in statements
