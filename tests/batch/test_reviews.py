"""What a batch puts before a reviewer, and what becomes of their decisions."""

import csv
import json
import shutil
from datetime import UTC, datetime
from pathlib import Path

import cv2
import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facesim import Recognizer
from facesim.batch import report
from facesim.batch.folders import likely_job
from facesim.batch.pairs import Pairs, pairs_in_table
from facesim.batch.scoring import find_duplicates, score_pairs
from facesim.gallery.mark import Mark
from facesim.tables.locating import PhotosOnDisk, UploadedPhotos
from facesim.tables.reading import parse_table
from tests.support import assets
from tests.support.documents import identity_card
from tests.support.inside import as_stored_earlier
from tests.support.made_up import bytes_in
from tests.support.running import facesim


@pytest.fixture
def office(tmp_path, photos):
    return Path(shutil.copytree(photos.folder, tmp_path / "office"))


def rows_of(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def batch(office, table, *options, out="out.csv"):
    (office / "pairs.csv").write_text(table)
    done = facesim("batch", "pairs.csv", "--out", out, *options, cwd=office)
    assert done.code < 2, done.err
    return done, rows_of(office / out) if out.endswith(".csv") else None


def test_a_colleagues_photo_is_to_review_where_the_row_claims_an_identity(office, recognizer, folder, photos):
    recognizer.enroll("Ada", photos.ada)
    tables = (
        "Candidate no,On file,New\n1,ada.jpg,ada2.jpg\n2,ada.jpg,bob.jpg\n",
        "name,photo\nAda,ada2.jpg\nAda,bob.jpg\n",
    )
    for table in tables:
        done, _ = batch(office, table, "--doubtful", "look.csv", "--gallery", folder)
        assert "1 to review" in done.out
        assert [(row["b"], row["review"]) for row in rows_of(office / "look.csv")] == [
            ("bob.jpg", "should match, and does not")
        ]
    assert "0 to review" in batch(office, "Badge,a,b,label\n2,ada.jpg,bob.jpg,no\n")[0].out


def test_without_labels_the_report_leads_with_the_faces_that_do_not_match(office):
    batch(office, "On file,Selfie\nada.jpg,ada2.jpg\nada.jpg,bob.jpg\nada.jpg,blank.jpg\n", "--report", "report.html")
    first = (office / "report.html").read_text().split("<h2>")[1]
    assert (first.startswith("No match (1)"), first.count("<img"), "<b>Selfie</b><br>bob.jpg" in first) == (
        True,
        2,
        True,
    )
    assert "Selfie: No face was found." in (office / "report.html").read_text()


def test_a_photo_that_is_sent_in_again_is_flagged_everywhere(office, recognizer, folder, photos):
    original = cv2.imread(photos.ada)
    copies = {
        "small.jpg": cv2.resize(original, None, fx=0.5, fy=0.5),
        "cut.jpg": original[30:-20, 25:],
        "card.jpg": identity_card(cv2.copyMakeBorder(original, 0, 0, 30, 30, cv2.BORDER_REPLICATE), 1),
    }
    for name, pixels in copies.items():
        cv2.imwrite(office / name, pixels, [cv2.IMWRITE_JPEG_QUALITY, 60])
    recognizer.enroll("Ada", photos.ada)
    for first, header in (("ada.jpg", "a,b"), ("Ada", "name,photo")):
        _, rows = batch(
            office, "\n".join([header, *(f"{first},{name}" for name in [*copies, "ada2.jpg"])]), "--gallery", folder
        )
        assert ["same picture" in row["review"] for row in rows] == [True, True, True, False]
    assert "same picture" in facesim("verify", "ada.jpg", "small.jpg", cwd=office).out
    told = [
        recognizer.verify_person("Ada", office / name).as_json()["same_picture"] for name in ("cut.jpg", "ada2.jpg")
    ]
    assert (told, recognizer.verify(*[recognizer.embed(photos.ada)] * 2).same_picture) == ([True, False], False)


def test_the_report_shows_every_doubtful_pair_or_says_how_many_it_leaves_out(vision, photos):
    pairs, files = Pairs(["ada.jpg"] * 72, ["bob.jpg"] * 72, np.ones(72, np.int8)), PhotosOnDisk(photos.folder)
    result = score_pairs(vision, pairs, files, lambda *_: None)
    sections = report.render_report(vision, result, files, "pairs.csv", faces=False).decode().split("<h2>")
    assert (sections[1].count("<article>"), "left out" in sections[1], "60 more are left out" in sections[-1]) == (
        72,
        False,
        True,
    )


def test_marks_by_hand_follow_their_photos_and_no_others(office):
    _, rows = batch(
        office, "a,b\nada.jpg,bob.jpg\nbob.jpg,cyd.jpg\nada.jpg,ada2.jpg\nada.jpg,gone.jpg\nada.jpg,blank.jpg\n"
    )
    for row, mark in zip(rows, [" Same ", "different", "perhaps", "same", "no"], strict=True):
        row |= {"marked": mark, "marked_reason": "<b>twins</b>"}
    with (office / "filled.csv").open("w", newline="") as file:
        (writer := csv.DictWriter(file, rows[0], delimiter=";")).writeheader()
        writer.writerows(rows)
    shutil.copy(office / "cyd2.jpg", office / "cyd.jpg")
    (office / "bob.jpg").rename(office / "robert.jpg")
    week = "Badge,a,b\n1,bob2.jpg,ada2.jpg\n2,robert.jpg,ada.jpg\n3,robert.jpg,cyd.jpg\n4,ada.jpg,blank.jpg\n"
    done, _ = batch(office, week, "--previous", "filled.csv", "--report", "report.html", out="second.xlsx")
    assert ("2 to review" in done.out, "carry over 1 mark" in done.out, "2 marks, starting at row 4" in done.out) == (
        True,
    ) * 3
    page = (office / "report.html").read_text()
    assert ("1 mark overrules" in page, "Marked as the same person" in page, "&lt;b&gt;twins" in page) == (True,) * 3
    book = openpyxl.load_workbook(office / "second.xlsx")
    assert (book.active.title, dict(book["How it was run"].values)["Model pack"]) == ("facesim", "sface")
    _, rows = batch(office, week, "--previous", "second.xlsx")
    assert [(row["marked"], row["marked_by"]) for row in rows] == [
        ("", ""),
        ("same", "(by hand)"),
        ("", ""),
        ("different", "(by hand)"),
    ]
    for options in (("--previous", "pairs.csv"), ("--previous", "out.csv", "--out", "out.csv")):
        assert facesim("batch", "pairs.csv", *options, cwd=office).code == 2


def test_a_stored_mark_reaches_the_command_and_a_backup_and_goes_with_its_person(
    office, store, place, photos, tmp_path
):
    ada = store.enroll("Ada", photos.ada)
    table = "name,photo\nAda,bob.jpg\n"
    [row] = batch(office, table, "--gallery", place)[1]
    store.gallery.mark(row["photo_hashes"], "different", reviewer="Kim", reason="Her brother", person_id=ada.id)
    [row] = batch(office, table, "--gallery", place)[1]
    assert (row["marked"], row["marked_by"].startswith("Kim, "), row["marked_reason"]) == (
        "different",
        True,
        "Her brother",
    )
    store.gallery.export_file(tmp_path / "all.zip")
    with Recognizer(tmp_path / "restored") as restored:
        restored.gallery.import_file(tmp_path / "all.zip")
        assert restored.gallery.marks() == store.gallery.marks()
        restored.gallery.remove("Ada")
        assert (restored.gallery.marks(), b"Her brother" in bytes_in(tmp_path / "restored")) == ({}, False)


@pytest.mark.parametrize(
    ("paths", "job"),
    [
        ([*(f"{number}.jpg" for number in range(59)), "old/59.jpg"], "repeats"),
        (["DCIM/100APPLE/1.jpg", "DCIM/101APPLE/2.jpg"], "repeats"),
        (["100CANON/1.jpg", "101CANON/2.jpg", "2026-03-01/3.jpg", "2026-03-02 Exam/4.jpg"], "repeats"),
        (["Ada/1.jpg", "Bob/1.jpg", "loose.jpg"], "people"),
        (["1001/1.jpg", "20260012/1.jpg"], "people"),
    ],
)
def test_subfolders_are_taken_for_people_only_where_they_look_like_that(paths, job):
    assert likely_job(paths) == job


def test_a_guessed_job_is_said_and_can_be_chosen(office):
    (office / "old").mkdir()
    (office / "ada2.jpg").rename(office / "old" / "ada2.jpg")
    words = "batch", office, "--out", office.parent / "out.csv", "--json"
    [guessed], [chosen] = facesim(*words).lines, facesim(*words, "--job", "people").lines
    assert (["ada.jpg", "old/ada2.jpg"] in guessed["repeated"], "a guess" in guessed["notes"][0]) == (True, True)
    assert (chosen["pairs"], chosen["notes"]) == (21, [])


def test_a_repeat_who_is_not_the_main_face_is_found_and_joins_no_two_people(tmp_path, photos):
    (folder := tmp_path / "photos").mkdir()
    for photo in (photos.ada2, photos.bob2, assets.GROUP_PHOTO):
        shutil.copy(photo, folder)
    done = facesim("batch", folder, "--out", tmp_path / "out.csv", "--report", tmp_path / "report.html", "--json")
    assert json.loads(done.out)["repeated"] == [["ada2.jpg", "t1.jpg"], ["bob2.jpg", "t1.jpg"]]


@given(
    st.sampled_from(["Total,,,2", ",Total:,,2", "3,,,2", "Summe,3,3,=SUM(D2:D4)", "Grand total,3 photos,,"]),
    st.integers(0, 2),
)
def test_an_odd_label_and_a_row_of_totals_stop_nothing(totals, odd):
    rows = [f"Total,{row}.jpg,b.jpg,{'ask Kim' if row == odd else 'yes'}" for row in range(3)]
    pairs = pairs_in_table(parse_table("\n".join(["Badge,a,b,label", *rows, totals]).encode(), "pairs.csv"), {})
    assert (pairs.labels.tolist(), pairs.unread_labels, len(pairs.totals)) == (
        [-1 if row == odd else 1 for row in range(3)],
        1,
        1,
    )


@pytest.mark.parametrize("row", ["1003,12,,", "Sum Yee,12,,", "1003,Total,,"])
def test_somebody_who_sent_no_photos_is_not_taken_for_totals(row):
    pairs = pairs_in_table(parse_table(f"Seat no,Room,ID card,Selfie\n1,1,a.jpg,b.jpg\n{row}\n".encode(), "t.csv"), {})
    assert (len(pairs), pairs.claims_identity) == (2, True)


def test_a_pair_without_a_label_among_labelled_ones_is_shown_if_it_does_not_match(office):
    done, _ = batch(
        office, "a,b,label\nada.jpg,bob.jpg,?\nada.jpg,ada2.jpg,1\nada.jpg,cyd.jpg,0\n", "--report", "r.html"
    )
    first = (office / "r.html").read_text().split("<h2>")[1]
    assert ("1 pair without a known answer does not" in done.out, "bob.jpg" in first, "cyd.jpg" in first) == (
        True,
        True,
        False,
    )


def test_results_that_hold_the_only_copy_of_a_mark_are_not_overwritten(office):
    batch(office, "a,b\nada.jpg,bob.jpg\n")
    marked = (office / "out.csv").read_text("utf-8-sig").replace(",false,,,,,", ",false,same,,,,")
    (office / "out.csv").write_text(marked)
    done = facesim("batch", "pairs.csv", "--out", "out.csv", cwd=office)
    assert (done.code, "--previous" in done.err, (office / "out.csv").read_text()) == (2, True, marked)
    for _ in range(2):
        assert (
            batch(office, "a,b\nada.jpg,bob.jpg\n", "--previous", "out.csv", out="next.csv")[1][0]["marked"] == "same"
        )


def test_two_who_are_marked_as_different_and_still_joined_are_pointed_out(vision, photos):
    files = UploadedPhotos({name: getattr(photos, name[:4]).read_bytes() for name in ("ada", "ada2", "ada2-again")})
    result = find_duplicates(vision, ["ada", "ada2", "ada2-again"], files, lambda *_: None)
    marks = {result.photo_hashes(0): Mark("different", "Kim", datetime.now(UTC))}
    assert "still listed as one" in result.with_marks(marks).notes[1]


def test_a_mark_on_an_enrolled_person_outlasts_improve_and_somebody_elses_agreement(office, photos):
    with Recognizer(office / "gallery") as recognizer:
        gallery = recognizer.gallery
        ada = recognizer.enroll("Ada", as_stored_earlier(recognizer, photos.ada)).id
        _, [row] = batch(office, "name,photo\nAda,bob.jpg\n")
        gallery.mark(row["photo_hashes"], "different", reviewer="Kim", reason="Taller", person_id=ada)
        gallery.mark(row["photo_hashes"], "different", reviewer="Lou", person_id=ada)
        assert gallery.improve() == 1
    _, [row] = batch(office, "name,photo\nAda,bob.jpg\n")
    assert (row["marked"], row["marked_by"][:3], row["marked_reason"]) == ("different", "Kim", "Taller")
