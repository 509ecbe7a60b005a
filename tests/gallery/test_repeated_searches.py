"""A search remembers the people that it has read. It must never answer with what is no longer true."""

from datetime import date, timedelta

import pytest
import sqlalchemy as sa

from facesim import Recognizer
from facesim.database.schema import people
from facesim.gallery.search import nominees
from tests.support.inside import database_of
from tests.support.made_up import SFACE, fill, portrait, search


@pytest.fixture
def vectors(store, monkeypatch):
    monkeypatch.setattr(nominees, "KEPT_SECONDS", 3600)
    filled = fill(store, 20)
    assert search(store, filled[0])[0].name == "person 0000000"
    return filled


@pytest.fixture
def writer(place, vectors):
    """A second recognizer, which shares nothing with the first but the database."""
    with Recognizer(place) as recognizer:
        yield recognizer


def statements_of(recognizer):
    statements = []
    engine = database_of(recognizer).backend.engine
    sa.event.listen(engine, "before_cursor_execute", lambda connection, cursor, text, *rest: statements.append(text))
    return statements


def test_a_second_search_does_not_read_the_people_or_their_photos_again(store, vectors):
    statements = statements_of(store)
    search(store, vectors[0])
    assert not [text for text in statements if "people.name" in text or "FROM samples" in text]
    store.gallery.edit(2, note="changed")
    statements.clear()
    search(store, vectors[0])
    assert [text for text in statements if "people.name" in text]


def test_another_writers_new_name_shows_at_once(store, vectors, writer):
    writer.gallery.edit(1, name="Renamed")
    assert search(store, vectors[0])[0].name == "Renamed"


def test_another_writers_erasure_shows_at_once(store, vectors, writer):
    writer.gallery.remove(1)
    assert 1 not in [candidate.id for candidate in search(store, vectors[0], 20)]


def test_another_writers_expiry_shows_at_once(store, vectors, writer):
    writer.gallery.edit(1, expiry=date.today() - timedelta(days=1))
    assert search(store, vectors[0])[0].id != 1


def test_another_writers_photo_shows_at_once(store, vectors, writer):
    writer.enroll("person 0000000", portrait(7, vectors[0] + 0.5 * vectors[1], norm=7.5), force=True)
    [ranking] = store._context.store.search(SFACE, [vectors[0]], 1).current
    closest = ranking.neighbours[0]
    assert closest.score == pytest.approx(writer.gallery.template(1) @ vectors[0], abs=1e-6)
    assert closest.score < 0.99
    assert closest.reference.norm == pytest.approx(7.5)


def test_another_writers_setting_shows_at_once(store, vectors, writer):
    writer.gallery.configure(fmr=0.0001)
    assert store._context.store.search(SFACE, [vectors[0]], 1).settings.fmr == 0.0001
    assert store.gallery.settings.fmr == 0.0001


def test_a_restored_database_with_the_same_revision_is_read_again_soon(store, vectors, monkeypatch):
    with database_of(store).connection() as connection:
        connection.execute(people.update().where(people.c.id == 1).values(name="Restored"))
        connection.commit()
    monkeypatch.setattr(nominees, "KEPT_SECONDS", 0)
    assert search(store, vectors[0])[0].name == "Restored"


def test_the_remembered_people_are_limited(store, vectors, monkeypatch):
    monkeypatch.setattr(nominees, "MAX_RECORDS", 5)
    assert [search(store, vector)[0].id for vector in vectors] == list(range(1, 21))
    assert len(store._context.store.searcher._cache._nominees) < 5 + 2


def test_changing_the_settings_that_were_read_does_not_change_the_gallerys(store):
    store.gallery.configure(fmr=0.0001)
    store.gallery.settings.kiosk_messages["named"] = "Not saved"
    assert store.gallery.settings.kiosk_messages == {}
