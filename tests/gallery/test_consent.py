"""Withdrawing consent, and what a table's column of consent may say."""

import io
import shutil
from datetime import UTC, date, datetime, timedelta

import pytest
from fastapi.testclient import TestClient

from facesim import Caller, ConflictError, ForbiddenError, Member, Recognizer
from facesim.server import api
from tests.support.door import offer
from tests.support.made_up import at_cosine, bytes_in, portrait, search, traces
from tests.support.running import facesim

TODAY, LONG_AGO = date.today(), date(2020, 1, 1)


def test_a_withdrawal_leaves_nothing_of_the_face_and_keeps_the_member(recognizer, folder, photos):
    gallery = recognizer.gallery
    gallery.configure(log=True, learn=True)
    id = recognizer.enroll("Ada", photos.ada, file_name="ada-on-holiday.jpg", consent=LONG_AGO, groups=["Staff"]).id
    ada, secrets = gallery.template(id), [b"ada-on-holiday"]
    for day in range(9):
        # Each is better than the last, so that earlier ones give way.
        offer(recognizer, id, at_cosine(ada, 0.95 - day / 25, day), datetime.now(UTC) - timedelta(9 - day))
        secrets += traces(gallery, id)[2:]
    with pytest.raises(ForbiddenError):
        recognizer.acting_for(Caller("Reception", "desk")).gallery.withdraw(id)
    with Recognizer(folder) as running:
        assert search(running, ada)
        person = gallery.withdraw("Ada")
        files = bytes_in(folder)
        assert ([secret for secret in secrets if secret in files], search(running, ada)) == ([], [])
    assert (person.photos, person.consent, person.withdrawn, person.groups) == (0, None, TODAY, ("Staff",))
    assert (gallery.count_visits(), gallery.check(), gallery.withdraw(id)) == (9, [], person)
    assert [entry.action for entry in gallery.history()].count("withdrawn") == 1
    assert gallery.check_in(id).name == "Ada"


def test_nothing_enrolls_them_again_until_a_human_records_new_consent(store):
    gallery, fresh = store.gallery, portrait(9)
    store.enroll("Ada", portrait(1), external_id="7", consent=TODAY)
    store.enroll("Ada again", portrait(2))
    gallery.export_file(backup := io.BytesIO(), "Ada")
    gallery.withdraw("Ada")
    for attempt in (
        lambda: store.enroll("Ada", fresh, force=True),
        lambda: store.enroll("Ada", fresh, consent=LONG_AGO),
        lambda: gallery.edit("Ada", consent=LONG_AGO),
        lambda: gallery.edit("Ada", consent=TODAY + timedelta(1)),
        lambda: gallery.merge("Ada again", "Ada"),
        lambda: gallery.merge("Ada", "Ada again"),
        lambda: gallery.move_photo(gallery.photos("Ada again")[0].id, "Ada"),
    ):
        with pytest.raises(ConflictError, match="withdrew"):
            attempt()
    outcomes = [*store.enroll_many([("Ada", fresh), ("Bob", portrait(3))], agreed=True)]
    outcomes += store.enroll_many([("Ada", fresh, {"consent": TODAY, "agreed": True})], agreed=True, consent=TODAY)
    assert [one.status for one in outcomes] == ["rejected", "enrolled", "rejected"]
    member = Member("7", {"name": "Ada", "consent": TODAY, "note": "Synced"}, [("new.jpg", fresh)], agreed=True)
    [change] = store.plan_sync([member], force=True).apply(agreed=True)
    assert (change.change, "withdrew" in change.reason) == ("updated", True)
    assert "withdrew" in gallery.import_file(backup, on_conflict="merge").lost[0]
    ada = gallery.person("Ada")
    assert (ada.photos, ada.consent, ada.withdrawn, ada.note) == (0, None, TODAY, "Synced")
    assert gallery.edit("Ada", consent=TODAY).withdrawn is None
    assert store.enroll("Ada", portrait(1)).status == "enrolled"


def test_one_persons_own_enrollment_can_record_the_new_consent(store):
    store.enroll("Ada", portrait(1))
    for enroll in (
        lambda: store.enroll("Ada", portrait(1), consent=TODAY),
        lambda: next(store.enroll_many([("Ada", portrait(1))], agreed=True, may_renew_consent=True)),
    ):
        store.gallery.withdraw("Ada")
        assert "agree again" in enroll().warnings[0]
        ada = store.gallery.person("Ada")
        assert (ada.photos, ada.consent, ada.withdrawn) == (1, TODAY, None)


def test_a_withdrawal_survives_a_plan_made_before_it_a_merge_and_a_backup(store, new_place):
    gallery = store.gallery
    gallery.add("Ada", external_id="7")
    plan = store.plan_sync([Member("7", {"consent": TODAY}, [("ada.jpg", portrait(1))])])
    gallery.withdraw("Ada")
    list(plan.apply())
    merged = gallery.merge("Ada", gallery.add("Ada L.", consent=LONG_AGO).id)
    assert (merged.photos, merged.consent, merged.withdrawn) == (0, None, TODAY)
    gallery.export_file(backup := io.BytesIO())
    with Recognizer(new_place()) as other:
        other.gallery.import_file(backup)
        assert other.gallery.person("Ada L.").withdrawn == TODAY
    with Recognizer(new_place()) as other:
        other.enroll("Ada L.", portrait(1))
        with pytest.raises(ConflictError, match="withdrew their consent in the backup"):
            other.gallery.import_file(backup, on_conflict="merge")


def test_the_commands_and_the_api_clear_a_day_and_withdraw(recognizer, folder, photos):
    def run(*words, **options):
        return facesim(*words, "--gallery", folder, **options)

    recognizer.enroll("Ada", photos.ada, consent=LONG_AGO, expiry=date(2099, 1, 1))
    cleared = run("gallery", "edit", "Ada", "--consent", "", "--expiry", "")
    ada = recognizer.gallery.person("Ada")
    assert (cleared.code, "gallery withdraw" in cleared.err, ada.consent, ada.expiry) == (0, True, None, None)
    assert "2027-06-30" in run("gallery", "edit", "Ada", "--consent", "yes").err
    assert (run("gallery", "withdraw", "Ada", typed="n\n").code, recognizer.gallery.person("Ada").photos) == (2, 1)
    assert run("gallery", "withdraw", "Ada", "--yes").code == 0
    refused = run("enroll", "Ada", photos.ada2, "--force")
    assert (refused.code, "withdrew" in refused.err) == (1, True)
    assert run("enroll", "Ada", photos.ada2, "--consent", TODAY).code == 0
    client = TestClient(api.build(recognizer))
    assert client.post("/api/v1/people/1/withdraw").json() == {"id": 1, "erasure_pending": False}
    files = {"photo": photos.ada.read_bytes()}
    assert client.post("/api/v1/enroll", files=files, data={"name": "Ada"}).status_code == 409
    assert client.post("/api/v1/recognition/faces?subject=Ada", files={"file": files["photo"]}).status_code >= 400
    assert client.get("/api/v1/people/1").json().items() >= {"photos": 0, "withdrawn": str(TODAY)}.items()


def test_a_roster_takes_yes_and_no_and_joiners_without_a_usable_photo(folder, photos, tmp_path):
    for name in ("ada", "bob", "cyd", "blank"):
        shutil.copy(getattr(photos, name), tmp_path)
    roster = tmp_path / "roster.csv"
    rows = [
        "1,Ada,ada.jpg, Yes",
        "2,Bob,bob.jpg,no",
        "3,Cyd,cyd.jpg,2020-01-01",
        "4,Dee,,",
        "5,Eve,blank.jpg,x",
        "6,Fay,lost.jpg,",
    ]
    roster.write_text("\n".join(["Member id,Name,Photo,Consent", *rows, ""]))

    def sync(*options):
        return facesim("gallery", "sync", roster, "--gallery", folder, *options)

    assert "Plan: 6 added (4 without a photo)." in sync("--dry-run").err
    done = sync("--yes", "--json")
    assert (done.code, [line["without_photo"] for line in done.lines]) == (1, [False, True, False, True, True, True])
    with Recognizer(folder) as recognizer:
        gallery = recognizer.gallery
        expected = [(1, TODAY), (0, None), (1, LONG_AGO), (0, None), (0, TODAY), (0, None)]
        assert [(person.photos, person.consent) for person in gallery.people()] == expected
        gallery.edit("Ada", consent=LONG_AGO)
        assert "Nothing to change" in sync("--yes").err
        roster.write_text(
            roster.read_text().replace("cyd.jpg,2020-01-01", "cyd.jpg,No").replace("bob.jpg,no", "bob.jpg,y")
        )
        assert "do not agree, so they are no longer recognised" in sync("--yes").out
        assert [(person.photos, person.consent) for person in gallery.people()[:3]] == [
            (1, LONG_AGO),
            (1, TODAY),
            (1, None),
        ]
    table = facesim("enroll", "--from", roster, "--gallery", tmp_path / "other", "--json").lines
    assert {line["name"]: line["status"] for line in table}.items() >= {"Ada": "enrolled", "Cyd": "rejected"}.items()
    assert Recognizer(tmp_path / "other").gallery.person("Ada").consent == TODAY


def test_the_tick_for_joiners_records_today_and_a_faceless_joiner_does_not_double_a_member(store):
    store.enroll("Cyd", portrait(3))
    members = [Member("1", {"name": "Ada"}), Member("2", {"name": "Bob"}, agreed=False), Member("3", {"name": "Cyd"})]
    changes = list(store.plan_sync(members).apply(agreed=True))
    assert [one.change for one in changes] == ["added", "added", "rejected"]
    assert [(person.name, person.consent) for person in store.gallery.people()] == [
        ("Ada", TODAY),
        ("Bob", None),
        ("Cyd", None),
    ]
