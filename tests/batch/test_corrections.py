"""Photos that share a name, dismissed pairs, reviewers' names, and a report whose sections agree with its counts."""

import re
from datetime import UTC, datetime

import pytest

from facesim import InvalidInputError, Recognizer
from facesim.batch.pairs import pairs_in_table
from facesim.batch.report import render_report
from facesim.batch.scoring import score_pairs
from facesim.database import schema
from facesim.gallery.mark import Mark
from facesim.matching.explanation import about_the_score
from facesim.roles import WITHOUT_A_KEY
from facesim.tables.locating import PhotosOnDisk, UploadedPhotos, check_first_paths, locate
from facesim.tables.reading import parse_table
from tests.batch.test_reviews import batch, office  # noqa: F401
from tests.support.inside import database_of


def test_copies_of_a_photo_in_two_folders_are_one_photo():
    photos = UploadedPhotos({"monday/ada.jpg": b"ada", "tuesday/ada.jpg": b"ada"})
    assert locate(["ada.jpg"], photos)["ada.jpg"].key == "monday/ada.jpg"


def test_different_photos_of_one_name_are_not_called_missing():
    photos = UploadedPhotos({"monday/1.jpg": b"ada", "tuesday/1.jpg": b"bob"})
    location = locate(["1.jpg"], photos)["1.jpg"]
    assert (location.key, location.remark) == (None, "several photos have this name")
    with pytest.raises(InvalidInputError, match="Several different photos are called"):
        check_first_paths(["1.jpg"], photos)


@pytest.mark.parametrize(
    ("path", "content", "namesakes"),
    [
        ("all/new/1.jpg", b"cyd", ["all/new/1.jpg"]),
        ("all/new/1.jpg", b"ada", ["all/new/1.jpg"]),
        ("1.JPG", b"cyd", ["all/old/1.jpg", "all/new/1.jpg"]),
        ("more/2.jpg", b"cyd", ["2.jpg"]),
        ("all/new/1.jpg", b"bob", []),
        ("1.jpg", b"bob", []),
        ("other/1.jpg", b"cyd", []),
    ],
)
def test_which_uploads_a_new_photo_may_be_meant_to_replace(path, content, namesakes):
    photos = UploadedPhotos({"all/old/1.jpg": b"ada", "all/new/1.jpg": b"bob", "2.jpg": b"bob"})
    assert photos.namesakes_of(path, content) == namesakes


@pytest.mark.parametrize("heading", ["Badge", "Remark"])
def test_each_section_of_the_report_holds_the_pairs_that_its_count_says(vision, photos, heading):
    rows = ["ada.jpg,bob.jpg", "ada.jpg,cyd.jpg", "bob.jpg,cyd.jpg", "ada.jpg,gone.jpg", "ada.jpg,ada2.jpg"]
    table = "\n".join([f"{heading},a,b", *(f"7,{row}" for row in rows)])
    files = PhotosOnDisk(photos.folder)
    result = score_pairs(vision, pairs_in_table(parse_table(table.encode(), "t"), {}), files, lambda *_: None)
    result = result.with_marks({result.photo_hashes(0): Mark("different", "Kim", datetime.now(UTC))})
    top, *sections = render_report(vision, result, files, "t", faces=False).decode().split("<h2>")
    counts = {title.capitalize(): int(count) for count, title in re.findall(r"<div><b>(\d+)</b>([^<]+)</div>", top)}
    cards = {re.match(r"[^(<]+", text)[0].strip(): text.count("<article>") for text in sections if "<article>" in text}
    assert cards["To review"] == counts["To review"]
    assert cards == {title: counts[title] for title in cards}


def test_a_dismissal_is_carried_over_until_the_photo_can_be_scored(office):  # noqa: F811
    table = "a,b\nada.jpg,ada2.jpg\nada.jpg,gone.jpg\n"
    batch(office, table)
    lines = (office / "out.csv").read_text("utf-8-sig").splitlines()
    (office / "filled.csv").write_text("\n".join([*lines[:2], f"{lines[2]}yes"]))
    done, rows = batch(office, table, "--previous", "filled.csv")
    assert ([row["dismissed"] for row in rows], "0 to review" in done.out) == (["", "true"], True)
    (office / "gone.jpg").write_bytes((office / "ada.jpg").read_bytes())
    done, rows = batch(office, table, "--previous", "filled.csv")
    assert ([row["dismissed"] for row in rows], "1 to review" in done.out) == (["", ""], True)


@pytest.mark.parametrize(("reviewer", "stored_earlier"), [("", "(no key)"), ("Kim", "Kim, with (no key)")])
def test_the_lack_of_a_key_is_no_reviewers_name(office, recognizer, folder, reviewer, stored_earlier):  # noqa: F811
    table = "a,b\nada.jpg,bob.jpg\n"
    hashes = batch(office, table)[1][0]["photo_hashes"]
    gallery = recognizer.acting_for(WITHOUT_A_KEY).gallery
    assert gallery.mark(hashes, "same", reviewer=reviewer).by == reviewer
    gallery.export_file(office / "all.zip")
    with Recognizer(office / "restored") as restored:
        restored.gallery.import_file(office / "all.zip")
        assert restored.gallery.marks() == gallery.marks()

    with database_of(recognizer).writing() as transaction:
        transaction.execute(schema.marks.update().values(by=stored_earlier))
    assert batch(office, table, "--gallery", folder)[1][0]["marked_by"] == reviewer
    assert gallery.mark(hashes, "different", amending=gallery.marks()[hashes]).verdict == "different"

    earlier = (office / "out.csv").read_text("utf-8-sig").replace(f",same,{reviewer},", f',same,"{stored_earlier}",')
    (office / "earlier.csv").write_text(earlier)
    assert batch(office, table, "--previous", "earlier.csv", out="next.csv")[1][0]["marked_by"] == reviewer


@pytest.mark.parametrize(("score", "shown"), [(0.31, ("0.31", "0.40")), (0.3996, ("0.3996", "0.4000"))])
def test_a_score_below_the_threshold_is_never_rounded_up_to_it(score, shown):
    assert about_the_score(score, 0.4) == "Score {}. A match needs at least {}.".format(*shown)
