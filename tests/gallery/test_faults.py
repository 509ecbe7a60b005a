"""Disks, database servers and files that misbehave. None may hang facesim, lose what it acknowledged, or crash it."""

import io
import json
import os
import random
import shutil
import signal
import subprocess
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import sqlalchemy as sa

from facesim import GalleryError, InvalidInputError, Recognizer
from facesim.disk import replacing
from facesim.gallery.search import memory_index, postgres_index
from facesim.tables.reading import parse_table
from tests.gallery.test_formats import FIXTURES
from tests.support.hostile import members_of, workbook_with_a_row_of, zipped
from tests.support.inside import database_of
from tests.support.made_up import fill, npz, portrait, search, units
from tests.support.running import FACESIM, environment, eventually, facesim, running_app

# Permissions do not stop root, unless it gives up the right to override them.
BOUND_BY_PERMISSIONS = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] * (os.geteuid() == 0)
# No file may grow past 20 kB, which is less than SQLite's smallest side file.
WITHOUT_ROOM = ["prlimit", "--fsize=20000"]


def named_by(app, photo):
    answer = app.post("identify", photo.read_bytes())
    return answer.json()["faces"][0]["name"] if answer.is_success else answer.status_code


@pytest.mark.slow
def test_a_running_app_follows_a_gallery_that_is_restored_under_it(folder, tmp_path, photos):
    for place, name in ((folder, "ada"), (tmp_path / "backup", "bob")):
        with Recognizer(place) as recognizer:
            recognizer.enroll(name, getattr(photos, name))
    with running_app(folder) as app:
        assert named_by(app, photos.ada2) == "ada"
        shutil.rmtree(folder)
        assert app.post("enroll", photos.cyd.read_bytes(), name="cyd").status_code == 503
        assert (named_by(app, photos.ada2), app.http.get("/api/v1/health").status_code) == (503, 503)
        shutil.copytree(tmp_path / "backup", folder)
        eventually(lambda: app.http.get("/api/v1/health").is_success)
        assert [named_by(app, photo) for photo in (photos.ada2, photos.bob2)] == [None, "bob"]
        app.post("enroll", photos.cyd.read_bytes(), name="cyd").raise_for_status()
    assert [person.name for person in Recognizer(folder).gallery.people()] == ["bob", "cyd"]


def test_a_write_is_not_acknowledged_if_its_files_went_meanwhile(recognizer, folder):
    recognizer.enroll("Ada", portrait(1))
    with pytest.raises(GalleryError, match="replaced or deleted"), database_of(recognizer).writing():
        shutil.rmtree(folder)


@contextmanager
def permitting(folder, mode):
    paths, before = [folder, folder / "gallery.db"], folder.stat().st_mode
    for path in paths:
        path.chmod(mode)
    yield
    for path in paths:
        path.chmod(before)


@pytest.mark.slow
def test_an_app_that_may_only_read_sees_an_erasure_by_somebody_who_may_write(folder, photos):
    facesim("enroll", "Ada", photos.ada, "--gallery", folder)
    command = [*BOUND_BY_PERMISSIONS, *FACESIM, "app", "--port"]
    with permitting(folder, 0o500), running_app(folder, command=command) as app:
        assert named_by(app, photos.ada2) == "Ada"
        assert "read-only" in app.post("enroll", photos.bob.read_bytes(), name="Bob").json()["error"]["message"]
        with permitting(folder, 0o700), Recognizer(folder) as writer:
            writer.gallery.remove("Ada")
        assert named_by(app, photos.ada2) is None


def test_a_copy_in_memory_of_an_older_format_follows_its_original(folder, monkeypatch):
    folder.mkdir()
    shutil.copy(FIXTURES / "gallery-1.sqlite", folder / "gallery.db")
    with monkeypatch.context() as patched:
        patched.setattr(os, "access", lambda path, mode: mode != os.W_OK)
        reader = Recognizer(folder).gallery
    people = reader.count()
    assert facesim("gallery", "remove", "Zoë", "--yes", "--gallery", folder).code == 0
    assert reader.count() == people - 1


def test_on_a_full_disk_reading_works_and_writing_says_why_not(folder, tmp_path, photos, vision):
    with Recognizer(folder, pack="sface") as recognizer:
        recognizer.gallery.import_file(npz(["Ada"], [vision.embed(photos.ada)]))

    def run(*words):
        return facesim(*words, "--gallery", folder, under=WITHOUT_ROOM)

    assert run("identify", photos.ada2, "--json").lines[0]["faces"][0]["name"] == "Ada"
    assert run("gallery", "list", "--json").lines[0]["name"] == "Ada"
    exported = run("gallery", "export", tmp_path / "all.zip")
    assert (exported.code, "could not be noted in the history" in exported.err) == (0, True)
    assert Recognizer().gallery.import_file(tmp_path / "all.zip").people == 1
    assert "disk is full" in run("enroll", "Bob", photos.bob).err


def test_a_search_that_builds_the_index_does_not_wait_for_a_writer(folder, monkeypatch):
    with Recognizer(folder, pack="sface") as writer, Recognizer(folder) as reader, ThreadPoolExecutor(1) as thread:
        vectors = fill(writer, 200)
        monkeypatch.setattr(memory_index, "COMPACT_FROM", 50)
        with database_of(writer).writing():
            assert thread.submit(search, reader, vectors[7]).result(10)[0].id == 8


@pytest.mark.slow
def test_a_frozen_postgres_gives_503_within_ten_seconds_and_lets_the_app_stop(own_postgres, photos):
    def timed(_):
        start = time.monotonic()
        return named_by(app, photos.ada2), time.monotonic() - start < 10

    with running_app(own_postgres.new_database()) as app, ThreadPoolExecutor(8) as clients:
        app.http.timeout = 20
        app.post("enroll", photos.ada.read_bytes(), name="Ada")
        with own_postgres.frozen():
            assert set(clients.map(timed, range(16))) == {(503, True)}
            assert app.http.get("/api/v1/health").status_code == 503
        eventually(lambda: named_by(app, photos.ada2) == "Ada")
        with own_postgres.frozen():
            app.process.send_signal(signal.SIGINT)
            app.process.wait(15)


@pytest.mark.slow
def test_a_writer_still_waits_for_another_for_longer_than_that(postgres_server):
    place = postgres_server.new_database()
    with Recognizer(place) as first, Recognizer(place) as second, ThreadPoolExecutor(1) as thread:
        second.gallery.count()
        with database_of(first).writing():
            waiting = thread.submit(second.enroll, "Ada", portrait(1))
            time.sleep(6)
        assert waiting.result().status == "enrolled"


def claim_an_old_pgvector(place):
    with sa.create_engine(
        place.replace("postgresql", "postgresql+psycopg"), poolclass=sa.NullPool
    ).begin() as connection:
        connection.exec_driver_sql("CREATE EXTENSION IF NOT EXISTS vector")
        connection.exec_driver_sql("UPDATE pg_extension SET extversion = '0.6.0' WHERE extname = 'vector'")
        connection.exec_driver_sql("UPDATE pg_operator SET oprname = '<~~>' WHERE oprname = '<~>'")


def test_a_server_that_would_fail_later_is_refused_on_opening(postgres_server, photos):
    claim_an_old_pgvector(old := postgres_server.new_database())
    in_ascii = postgres_server.new_database("--encoding", "SQL_ASCII", "--template", "template0")
    for place, cause in ((old, "has pgvector 0.6.0"), (in_ascii, "has the encoding SQL_ASCII")):
        done = facesim("enroll", "Ada", photos.ada, "--gallery", place)
        assert (done.code, cause in done.err) == (2, True)


def test_a_gallery_that_is_already_on_an_old_pgvector_warns_and_is_searched_exactly(postgres_server, monkeypatch):
    monkeypatch.setattr(postgres_index, "APPROXIMATE_FROM", 400)
    with Recognizer(place := postgres_server.new_database(), pack="sface") as recognizer:
        vectors = fill(recognizer, 500)
    claim_an_old_pgvector(place)
    with Recognizer(place) as recognizer:
        assert (search(recognizer, vectors[7])[0].id, recognizer.gallery.check()) == (8, [])
    assert "0.7 or later" in facesim("gallery", "list", "--gallery", place).err


@pytest.mark.slow
def test_what_a_killed_export_left_is_gone_after_the_next_but_a_running_one_is_spared(folder, tmp_path):
    with Recognizer(folder, pack="sface") as recognizer:
        fill(recognizer, 20_000)
    (backups := tmp_path / "backups").mkdir()
    killed = subprocess.Popen(
        [*FACESIM, "gallery", "export", backups / "1.zip", "--gallery", folder], env=environment()
    )
    eventually(lambda: any(path.stat().st_size for path in backups.iterdir()))
    killed.kill()
    killed.wait()
    assert [path.suffix for path in backups.iterdir()] == [".partial"]
    with replacing(backups / "2.zip") as running:
        running.write(bytes(100_000))
        facesim("gallery", "export", backups / "3.zip", "--gallery", folder)
    assert sorted(path.name for path in backups.iterdir()) == ["2.zip", "3.zip"]


@pytest.mark.timeout(20)
@pytest.mark.parametrize(("padding", "cause"), [(0, "inflates past"), (400_000, "1,000 columns")])
def test_a_workbook_with_one_endless_row_is_refused_quickly(padding, cause):
    workbook = workbook_with_a_row_of(10_000_000, random.Random(0).randbytes(padding))
    with pytest.raises(InvalidInputError, match=cause):
        parse_table(workbook, "wide.xlsx")


def with_an_open_bracket():
    members = members_of(npz(["Ada"], units(1)).getvalue())
    return zipped(members | {"names.npy": members["names.npy"].replace(b"(1,)", b"((1,")})


def with_a_name_that_is_no_unicode():
    members = members_of(npz(["Ada"], units(1)).getvalue())
    return zipped(members | {"names.npy": members["names.npy"][:-4] + b"B\0K\0"})


def with_damaged_lzma():
    archive = bytearray(zipped(members_of((FIXTURES / "archive-1.zip").read_bytes()), zipfile.ZIP_LZMA))
    archive[60:70] = b"\xff" * 10
    return bytes(archive)


def with_a_visit_at_the_end_of_time():
    members = members_of((FIXTURES / "archive-1.zip").read_bytes())
    visit = {"type": "visit", "person_id": 1, "time": "9999-12-31T23:59:59-10:00", "score": 0.5}
    return zipped(members | {"records.jsonl": members["records.jsonl"] + json.dumps(visit).encode()})


def empty_with_a_wrong_dimension():
    manifest = json.loads(members_of((FIXTURES / "archive-1.zip").read_bytes())["manifest.json"])
    return zipped({"manifest.json": json.dumps(manifest | {"people": 0, "dimension": 64}), "records.jsonl": b""})


@pytest.mark.parametrize(
    "make",
    [
        with_an_open_bracket,
        with_a_name_that_is_no_unicode,
        with_damaged_lzma,
        with_a_visit_at_the_end_of_time,
        empty_with_a_wrong_dimension,
    ],
)
def test_a_broken_archive_is_refused_in_one_line(make):
    recognizer = Recognizer(pack="sface")
    with pytest.raises(InvalidInputError, match=r"\ACannot import the file: .*\Z"):
        recognizer.gallery.import_file(io.BytesIO(make()))
    assert recognizer.enroll("Ada", portrait(1)).status == "enrolled"


def test_a_name_cannot_turn_the_terminals_line_around(folder, photos):
    name = "Ada\u202e\u2067"
    commands = [
        ("enroll", name, photos.ada),
        ("identify", photos.ada2),
        ("gallery", "list"),
        ("gallery", "remove", name),
    ]
    for command in commands:
        done = facesim(*command, "--gallery", folder)
        assert "Ada\\u202e\\u2067" in done.out + done.err
        assert "\u202e" not in done.out + done.err
