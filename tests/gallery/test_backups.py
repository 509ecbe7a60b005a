"""A backup that holds everything, a person's own export, and a history that can be read."""

import io
import shutil
import subprocess
import zipfile
from datetime import UTC, date, datetime, timedelta

import pytest

from facesim import Caller, InvalidInputError, Recognizer
from facesim.access.keys import digest_of
from facesim.database import schema
from tests.support.cameras import PASSWORD, Publisher, RtspServer
from tests.support.door import offer, walk_up
from tests.support.inside import database_of
from tests.support.made_up import at_cosine, contents, portrait
from tests.support.past import Past
from tests.support.running import bearing, environment, eventually, facesim, running_app

PHRASE = "correct horse ünïcode"
LAB = "rtsp://admin:hunter2@127.0.0.1:9/stream"


def days_ago(days):
    return datetime.now(UTC) - timedelta(days)


def with_everything_in_use(recognizer, photos, address=LAB):
    """Gives the secret of the key Reception."""
    past, gallery = Past(recognizer, days_ago(9)), recognizer.gallery
    recognizer.enroll("Ada", photos.ada, groups=["Staff"], note="<script>alert(1)</script>")
    recognizer.enroll("Bob", photos.bob)
    ada, bob = past.joined("Ada"), past.joined("Bob", expiry=days_ago(6).date())
    gallery.remove(gallery.add("Erased").id)
    gallery.configure(learn=True, open="00:00-23:59", kiosk_messages={"en.welcome": "Hi, {name}"})
    recognizer.cameras.add("Lab", address, ["Staff"], liveness=False)
    recognizer.cameras.add("Exit", "browser")
    recognizer.cameras.add("Yard", "http://127.0.0.1:9/video")
    recognizer.cameras.edit("Exit", direction="out")
    past.watched(days_ago(8), days_ago(3.5), "Lab")
    past.seen(ada, days_ago(7), camera="Exit")
    offer(recognizer, ada, at_cosine(gallery.template(ada), 0.8), days_ago(4))
    gallery.check_in(ada, at=days_ago(2), reason="Helmet")
    walk_up(recognizer, photos.bob2, days_ago=5, camera="Exit")
    past.expiry_was_set(bob, None, days_ago(4))
    recognizer.keys.add("Tablet", "kiosk", "Exit")
    recognizer.keys.end_session(digest_of("a cookie"), days_ago(-100))
    return recognizer.keys.add("Reception", "desk")[1]


def sheet_of(recognizer):
    return [row.as_json() for row in recognizer.gallery.attendance(days_ago(9).date(), days_ago(1).date()).rows]


def test_an_encrypted_backup_restores_all_that_a_gallery_holds(store, new_place, photos):
    with_everything_in_use(store, photos)
    history = store.gallery.history()
    store.gallery.export_file(backup := io.BytesIO(), passphrase=PHRASE)
    assert not any(secret in backup.getvalue() for secret in (b"hunter2", b"Reception", b"records.jsonl"))
    with Recognizer(new_place()) as restored:
        [note] = restored.gallery.import_file(backup, passphrase=PHRASE).notes
        assert note.endswith("Reception (desk), Tablet (kiosk at Exit).")
        assert (contents(restored.gallery), sheet_of(restored)) == (contents(store.gallery), sheet_of(store))
        assert {row["status"] for row in sheet_of(store)} >= {"present", "absent", "not_seen", "unknown"}
        assert any(row["refused"] for row in sheet_of(store))
        assert (restored.keys.credentials(), restored.cameras.all()) == (store.keys.credentials(), store.cameras.all())
        assert restored.gallery.history()[: len(history)] == history
        with database_of(restored).reading() as transaction:
            assert (
                LAB in transaction.execute(schema.cameras.select().with_only_columns(schema.cameras.c.source)).scalars()
            )
        # The history must not come to name a newcomer for what was done to somebody who was erased.
        assert restored.gallery.add("Newcomer").id == 4


def test_a_plain_backup_holds_no_secret_and_both_ends_say_what_to_set_again(recognizer, folder, photos, tmp_path):
    secret = with_everything_in_use(recognizer, photos)
    recognizer.cameras.add("Gate", "rtsp://127.0.0.1:9/AbCdEfGh12")
    exported = facesim("gallery", "export", tmp_path / "all.zip", "--gallery", folder)
    imported = facesim("gallery", "import", tmp_path / "all.zip", "--gallery", tmp_path / "new")
    for said in (exported.err, imported.err):
        assert "after a restore: Lab, Gate." in said
        assert "Reception (desk), Tablet (kiosk at Exit)." in said
    secrets = ("hunter2", "admin", "AbCdEfGh", digest_of(secret), digest_of("a cookie"))
    assert [one for one in secrets if one.encode() in (tmp_path / "all.zip").read_bytes()] == []
    with Recognizer(tmp_path / "new") as restored:
        lab = restored.cameras.get("Lab")
        assert (lab.allowed, lab.liveness, lab.state, "set again" in lab.trouble) == (("Staff",), False, "down", True)
        assert (restored.keys.all(), restored.cameras.get("Yard").state) == ([], "not_running")
        assert facesim("camera", "edit", "Lab", "--source", LAB, "--gallery", tmp_path / "new").code == 0
        assert (restored.cameras.get("Lab").state, sheet_of(restored)) == ("not_running", sheet_of(recognizer))


@pytest.mark.parametrize("use", ["a person", "a key"])
def test_a_gallery_in_use_takes_over_no_key_and_no_camera_and_says_what_it_left(recognizer, store, photos, use):
    with_everything_in_use(recognizer, photos)
    recognizer.gallery.export_file(backup := io.BytesIO(), passphrase=PHRASE)
    store.gallery.add("Cyd") if use == "a person" else store.keys.add("Own", "owner")
    notes = store.gallery.import_file(backup, passphrase=PHRASE).notes
    assert (store.cameras.all(), [key.name for key in store.keys.all()]) == ([], ["Own"] * (use == "a key"))
    assert "left out 3 cameras, 2 keys" in " ".join(notes)
    assert ("the log, the log's retention" in " ".join(notes), store.gallery.settings.log) == (True, False)


def test_a_wrong_passphrase_or_a_cut_off_file_changes_nothing(recognizer, store, photos):
    with_everything_in_use(recognizer, photos)
    recognizer.gallery.export_file(backup := io.BytesIO(), passphrase=PHRASE)
    whole, before = backup.getvalue(), store.gallery.revision
    for content, phrase, words in (
        (whole, None, "needs its passphrase"),
        (whole, PHRASE.upper(), "passphrase is wrong"),
        (whole[:-1], PHRASE, "cut off"),
        (whole[:70_000], PHRASE, "cut off"),
        (whole[:40], PHRASE, "cut off"),
    ):
        with pytest.raises(InvalidInputError, match=words):
            store.gallery.import_file(io.BytesIO(content), passphrase=phrase)
    assert store.gallery.revision == before
    for weak in ("", "short", "two\nlines here"):
        with pytest.raises(InvalidInputError, match="at least 8"):
            recognizer.gallery.export_file(io.BytesIO(), passphrase=weak)


@pytest.mark.peers
def test_on_an_empty_machine_the_cameras_run_the_keys_work_and_age_opens_the_file(recognizer, folder, photos, tmp_path):
    if not (shutil.which("age") and shutil.which("script")):
        pytest.skip("`age` and `script` are not on the PATH")
    backup, machine = tmp_path / "backup.zip.age", tmp_path / "machine"
    with RtspServer(tmp_path) as server:
        address = f"rtsp://viewer:{PASSWORD}@127.0.0.1:{server.port}/door"
        secret = with_everything_in_use(recognizer, photos, address)
        assert facesim("gallery", "export", backup, "--gallery", folder).code == 2
        assert (
            facesim("gallery", "export", backup, "--encrypt", "--gallery", folder, FACESIM_PASSPHRASE=PHRASE).code == 0
        )
        # Without a terminal of its own, the question is answered from standard input.
        assert (
            facesim("gallery", "import", backup, "--gallery", machine, typed=f"{PHRASE}\n", under=["setsid"]).code == 0
        )
        with Publisher(server), running_app(machine, FACESIM_TOKEN="new") as app, Recognizer(machine) as restored:
            eventually(lambda: restored.cameras.get("Lab").state == "up")
            asked = {"since": str(days_ago(9).date()), "until": str(days_ago(1).date())}
            rows = app.http.get("/api/v1/attendance", params=asked, headers=bearing(secret)).json()["rows"]
            assert [(row["status"], row["note"]) for row in rows] == [
                (row["status"], row["note"]) for row in sheet_of(recognizer)
            ]
    # age reads a passphrase only from a terminal, which `script` provides.
    opening = ["script", "-qec", f"age --decrypt --output {tmp_path}/open.zip {backup}", "/dev/null"]
    subprocess.run(
        opening, input=f"{PHRASE}\n".encode(), env=environment(), check=True, capture_output=True, timeout=100
    )
    assert zipfile.ZipFile(tmp_path / "open.zip").namelist() == ["manifest.json", "records.jsonl"]


def test_one_persons_export_has_a_page_that_they_can_read_and_nothing_of_anybody_else(recognizer, photos):
    with_everything_in_use(recognizer, photos)
    recognizer.gallery.export_file(export := io.BytesIO(), "Ada")
    page = zipfile.ZipFile(export).read("person.html").decode()
    for words in ("Staff", "&lt;script&gt;", "Helmet", "Exit", "Learned from a visit", "checked in by hand"):
        assert words in page
    assert (page.count("<img "), "<script" in page) == (2, False)
    assert not any(other in export.getvalue() for other in (b"Bob", b"Tablet", b"127.0.0.1"))
    assert Recognizer().gallery.import_file(export).people == 1


def test_the_history_says_what_happened_and_is_filtered_by_key_and_person(recognizer, folder):
    gallery, desk = recognizer.gallery, recognizer.acting_for(Caller("Reception", "desk")).gallery
    recognizer.enroll("Ada", portrait(1), expiry=date(2020, 1, 1))
    gallery.add("Bob")
    gallery.configure(log=True, log_days=90)
    gallery.configure(log=False)
    desk.edit("Ada", expiry=date(2099, 1, 1), note="A secret")
    desk.edit("Bob", expiry=date(2020, 1, 1))
    recognizer.cameras.add("Lab", "browser")
    assert [entry.what for entry in gallery.history()] == [
        "enrolled: expiry",
        "enrolled",
        "turned the log on; set the log's retention to 90 days",
        "turned the log off",
        "renewed; set the note",
        "made them expire",
        "added the camera Lab",
    ]
    lines = facesim("history", "--key", "reception", "--person", "Ada", "--json", "--gallery", folder).lines
    assert [(line["what"], line["detail"]) for line in lines] == [("renewed; set the note", "expiry, note")]
    with database_of(recognizer).writing() as transaction:
        transaction.execute(schema.history.update().where(schema.history.c.id <= 3).values(time=days_ago(50)))
    assert "deletes 3 entries" in facesim("gallery", "settings", "--history-days", 30, "--yes", "--gallery", folder).err
    assert gallery.count_history() == 5
