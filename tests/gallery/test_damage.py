import sqlite3
import stat
from contextlib import closing

import pytest
import sqlalchemy as sa

from facesim import GalleryError, Recognizer
from facesim.database import schema
from tests.support.inside import database_of
from tests.support.made_up import contents, portrait, units
from tests.support.postgres import PASSWORD
from tests.support.running import facesim, free_port


def test_only_the_owner_can_read_the_files(recognizer, folder):
    recognizer.enroll("Ada", portrait(1))
    assert {stat.S_IMODE(path.stat().st_mode) for path in (folder, *folder.iterdir())} == {0o700, 0o600}


@pytest.mark.parametrize(
    "damage",
    [
        schema.people.update().values(template=units(1)[0]),
        schema.people.update().values(photos=7),
        schema.people.update().values(name_key="lost"),
        schema.samples.update().values(vector=units(1)[0][:9]),
    ],
)
def test_check_finds_and_repair_rebuilds_what_is_derived(store, photos, damage):
    store.enroll("Ada", photos.ada)
    with database_of(store).writing() as transaction:
        transaction.execute(damage)
    assert "'Ada'" in store.gallery.check()[0]
    assert store.gallery.check(repair=True) == []
    assert store.verify_person("Ada", photos.ada).score > 0.999


def test_a_damaged_database_gets_a_message_and_is_left_alone(recognizer, folder):
    recognizer.enroll("Ada", portrait(1))
    recognizer.close()
    damaged = (folder / "gallery.db").read_bytes()[:9000]
    (folder / "gallery.db").write_bytes(damaged)
    for command in ("list", "check"):
        outcome = facesim("gallery", command, "--gallery", folder)
        assert (outcome.code, "damaged" in outcome.err + outcome.out) == (1 if command == "check" else 2, True)
    assert (folder / "gallery.db").read_bytes() == damaged


def test_a_folder_that_is_not_a_gallery_is_refused(tmp_path):
    (tmp_path / "thesis.docx").touch()
    with pytest.raises(GalleryError, match="is not a gallery"):
        Recognizer(tmp_path).gallery.count()
    with closing(sqlite3.connect(tmp_path / "gallery.db")) as other:
        other.execute("CREATE TABLE paintings (title)")
    with pytest.raises(GalleryError, match="another program"):
        Recognizer(tmp_path).gallery.count()


@pytest.mark.parametrize(("pragma", "cause"), [("max_page_count = 1", "full"), ("query_only = ON", "read-only")])
def test_a_disk_that_takes_no_more_loses_nothing(recognizer, pragma, cause):
    recognizer.enroll("Ada", portrait(1))
    before = contents(recognizer.gallery)
    with database_of(recognizer).connection() as connection:
        sa.event.listen(connection.engine, "checkout", lambda driver, *_: driver.execute(f"PRAGMA {pragma}"))
    with pytest.raises(GalleryError, match=cause):
        recognizer.enroll("Bob", portrait(2), note="x" * 2000)
    assert contents(recognizer.gallery) == before


@pytest.mark.parametrize("address", ["postgresql://me:{}@127.0.0.1:{}/db", "postgresql://me:x@{}@127.0.0.1:{}/db"])
def test_a_password_is_never_shown(address):
    outcome = facesim("gallery", "list", "--gallery", address.format(PASSWORD, free_port()))
    assert outcome.code == 2
    assert PASSWORD not in outcome.err + outcome.out
