"""The audit, backups, calibration and the log."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from facesim.database import schema
from tests.support.browser import (
    choose,
    downloaded,
    press,
    settle,
    shows,
    toasts,
    unfold,
    upload,
    visit,
)
from tests.support.inside import as_stored_earlier, database_of
from tests.support.made_up import at_cosine, fill, portrait

pytestmark = pytest.mark.browser


def test_the_audit_asks_before_it_merges_and_keeps_what_was_dismissed(recognizer, page):
    for seed, vector in enumerate(fill(recognizer, 25)):
        recognizer.enroll(f"again {seed}", portrait(seed, at_cosine(vector, 0.99 - seed / 200, seed)), force=True)
    visit(page, "/gallery?tab=Audit")
    press(page, "Page 3")
    shows(page, "again 24", exact=True)
    press(page, "Dismiss")
    shows(page, "24 findings, the worst first. 1 dismissed.")
    visit(page, "/gallery?tab=Audit")
    choose(page, "Dismissed")
    shows(page, "again 24", exact=True)
    press(page, "Restore")
    choose(page, "To review")
    press(page, "Merge into again 0")
    assert (len(recognizer.gallery.audit()), recognizer.gallery.count()) == (25, 50)
    press(page, "Merge for good")
    toasts(page, "Merged into again 0, who has 2 photos now.")
    press(page, "Merge into again 10")
    recognizer.gallery.merge("again 10", "person 0000010")
    press(page, "Merge for good")
    toasts(page, "Nothing was merged")


def test_the_gallery_offers_to_improve_earlier_photos_until_that_is_done(recognizer, page, photos):
    recognizer.enroll("Ada", as_stored_earlier(recognizer, photos.ada))
    recognizer.enroll("Bob", photos.bob)
    visit(page, "/gallery")
    shows(page, "An earlier version of facesim stored 1 photo.")
    press(page, "Improve")
    toasts(page, "Improved 1 photo")
    assert recognizer.gallery.improvable() == 0
    expect(page.get_by_role("button", name="Improve")).to_have_count(0)


def test_the_audit_offers_to_remove_either_of_two_photos(recognizer, page, photos):
    recognizer.enroll("Ada", photos.bob)
    recognizer.enroll("Ada", photos.ada, force=True)
    visit(page, "/gallery?tab=Audit")
    page.get_by_role("button", name="Remove").first.click()
    settle(page)
    assert recognizer.gallery.person("Ada").photos == 2
    press(page, "Remove for good")
    shows(page, "No duplicates")
    assert [photo.source[-7:] for photo in recognizer.gallery.photos("Ada")] == ["ada.jpg"]


def test_a_backup_past_200_megabytes_is_imported_and_the_skipped_are_counted(two, recognizer, page, tmp_path):
    visit(page, "/gallery?tab=Backup")
    shows(page, "up to 2 GB")
    # A zip is read from its end, so what comes before it only makes the file large.
    (tmp_path / "backup.zip").write_bytes(bytes(210 * 2**20) + downloaded(page, "Export the gallery"))
    two.remove("Bob")
    # As in another gallery, which has Ada and never had Bob.
    with database_of(recognizer).writing() as transaction:
        for table in (schema.erased_people, schema.erased_photos):
            transaction.execute(table.delete())
    upload(page, tmp_path / "backup.zip")
    press(page, "Import")
    shows(page, "Nothing was imported")
    choose(page, "Skip them")
    press(page, "Import")
    shows(page, "Imported 1 person and 1 photo. Skipped, because they were already here: 1 person.")
    (tmp_path / "again.zip").write_bytes(downloaded(page, "Export the gallery"))
    upload(page, tmp_path / "again.zip")
    press(page, "Import")
    shows(page, "Imported 0 people and 0 photos. Skipped, because they were already here: 2 people.")


def test_applying_a_calibration_of_nine_people_replaces_a_saved_fixed_threshold(recognizer, page):
    fill(recognizer, 9)
    recognizer.gallery.configure(threshold=0.1)
    visit(page, "/calibrate")
    press(page, "Measure")
    shows(page, "replaces the saved fixed threshold")
    press(page, "Apply to the gallery")
    toasts(page, "went from 0.100 to 0.")
    assert recognizer.threshold().basis == "calibration"
    shows(page, "This calibration is the one in use")


def test_a_reset_forgets_the_calibration_and_keeps_the_rate(recognizer, page):
    fill(recognizer, 9)
    recognizer.gallery.apply(recognizer.calibrate(), fmr=1e-4)
    visit(page, "/calibrate")
    press(page, "Reset")
    press(page, "Forget it")
    toasts(page, "The strictness is 1 in 10,000.")
    assert (recognizer.gallery.settings.calibration, recognizer.gallery.settings.fmr) == (None, 1e-4)


def test_a_measurement_opens_with_its_conclusion_and_goes_when_the_gallery_changes(recognizer, page):
    recognizer.enroll("again", portrait(1, at_cosine(fill(recognizer, 150)[0], 0.9)))
    visit(page, "/calibrate")
    press(page, "Measure")
    shows(page, "Sort out 1 mix-up first")
    assert not re.search("extrapolated|tempered|pack |%|--", page.get_by_test_id("stMain").inner_text())
    recognizer.gallery.configure(fmr=0.1)
    shows(page, "The chosen rate is 1 in 10.")
    recognizer.gallery.dismiss(recognizer.gallery.audit()[0])
    shows(page, "Measure again")
    expect(page.get_by_role("button", name="Apply")).to_have_count(0)
    press(page, "Measure")
    shows(page, "The chosen error rate holds for these people")
    unfold(page, "Details")
    expect(page.get_by_test_id("stVegaLiteChart")).to_be_visible()


def log_visits(recognizer, **days_ago):
    recognizer.gallery.configure(log=True)
    noon = datetime.now(UTC).replace(hour=3, minute=0, second=0, microsecond=0)
    times = {recognizer.gallery.person(name).id: noon - timedelta(days=days) for name, days in days_ago.items()}
    rows = [{"person_id": id, "time": time, "last_seen": time, "score": 0.9} for id, time in times.items()]
    with database_of(recognizer).writing() as transaction:
        transaction.execute(schema.visits.insert(), rows)


def test_fewer_days_delete_visits_only_after_a_question(two, recognizer, page):
    log_visits(recognizer, Ada=10, Bob=2)
    visit(page, "/log")
    page.get_by_role("spinbutton", name="Days to keep").fill("5")
    press(page, "Save")
    press(page, "Cancel")
    assert (len(two.visits()), two.settings.log_days) == (2, 62)
    two.configure(log=False)
    press(page, "Save")
    press(page, "Delete 1 visit")
    toasts(page, "The log is off, and visits are kept for 5 days. Deleted 1 older visit.")
    assert [visit.name for visit in two.visits()] == ["Bob"]


def test_an_open_log_follows_the_gallery_and_names_its_zone(two, recognizer, page):
    page.clock.install()
    visit(page, "/log")
    log_visits(recognizer, Ada=1, Bob=2)
    shows(page, "2 visits. Times are in the zone Asia")
    # With its timers stopped, the page cannot notice the erasure before the click.
    page.clock.pause_at(datetime.now() + timedelta(seconds=2))
    settle(page)
    two.remove("Ada")
    exported = downloaded(page, "Download CSV")
    page.clock.resume()
    assert (b"Ada" in exported, b"T12:00:00+09:00,Bob" in exported) == (False, True)
    shows(page, "1 visit.")
