import csv
import shutil

import pytest
from PIL import Image, ImageEnhance, ImageOps

from facesim import InvalidInputError
from facesim.tables.locating import UploadedPhotos, locate
from tests.support import faces
from tests.support.running import facesim


@pytest.fixture
def work(tmp_path, photos):
    shutil.copytree(photos.folder, tmp_path / "photos")
    return tmp_path / "photos"


def rows_of(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def batch(work, table, *options):
    (work / "pairs.csv").write_text(table)
    outcome = facesim("batch", "pairs.csv", *options, cwd=work)
    return outcome, rows_of(work / "results.csv")


def test_one_file_never_stands_for_two_paths_and_a_guess_is_flagged(work):
    (work / "cyd").mkdir()
    shutil.copy(work / "cyd.jpg", work / "cyd" / "1.jpg")
    pairs = [
        ("D:/scans/alice/ada.jpg", "D:/scans/eve/ada.jpg"),
        ("D:/scans/bob/bob.jpg", "bob2.jpg"),
        ("D:/scans/cyd/1.jpg", "cyd/1.jpg"),
        ("D:/scans/x/cyd2.jpg", "cyd2.jpg"),
    ]
    _, rows = batch(work, "a,b\n" + "".join(f"{a},{b}\n".replace("/", "\\") for a, b in pairs))
    assert [row["status"] for row in rows] == ["missing", "ok", "ok", "missing"]
    assert "another path leads to the same file (a)" in rows[0]["review"]
    assert [row["review"] for row in rows[1:3]] == ["folder not found (a)", "same file on both sides"]


def test_uploads_that_share_a_name_never_replace_each_other():
    with pytest.raises(InvalidInputError, match="both called"):
        UploadedPhotos.of([("1.jpg", b"alice"), ("1.jpg", b"bob")])
    located = locate(["alice/1.jpg", "bob/1.jpg"], UploadedPhotos.of([("1.jpg", b"alice")]))
    assert [one.key for one in located.values()] == [None, None]


def test_odd_labels_are_counted_and_rows_that_disagree_with_theirs_come_first_in_the_report(work):
    table = "a,b,label\ngone.jpg,bob.jpg,0\nada.jpg,ada2.jpg,n/a\nada.jpg,bob.jpg,#DIV/0!\n"
    table += "cyd.jpg,cyd2.jpg,0\nbob.jpg,bob2.jpg,1\n"
    outcome, rows = batch(work, table, "--json", "--report", "report.html")
    assert (outcome.lines[0]["scored"], outcome.lines[0]["unread_labels"], outcome.lines[0]["accuracy"]) == (4, 2, 0.5)
    assert [row["review"] for row in rows] == ["photo not found (a)", "", "", "disagrees with its label", ""]
    to_review = (work / "report.html").read_text("utf-8").split("<h2>To review (2)</h2>")[1]
    assert to_review.index("cyd2.jpg") < to_review.index("gone.jpg")


def test_several_faces_are_flagged_only_if_another_could_change_the_answer(work, vision):
    def beside(name, main, other, zoom):
        card = Image.new("RGB", (760, 420), "white")
        card.paste(main, (100, 40))
        card.paste(ImageOps.scale(other, zoom), (400, 50))
        card.save(work / name)
        assert vision.portrait(work / name).faces == 2

    beside("card.jpg", faces.head("ada"), ImageEnhance.Contrast(faces.head("ada")).enhance(0.6), 0.55)
    beside("guest.jpg", faces.head("ada"), faces.head("bob"), 0.55)
    beside("couple.jpg", faces.head("ada"), faces.head("bob"), 0.9)
    main = "ada2" if vision.verify(work / "couple.jpg", work / "ada2.jpg").match else "bob2"
    pairs = [
        "card.jpg,ada2.jpg",
        "card.jpg,cyd.jpg",
        "guest.jpg,ada2.jpg",
        "bob2.jpg,guest.jpg",
        f"couple.jpg,{main}.jpg",
    ]
    _, rows = batch(work, "\n".join(["a,b", *pairs]))
    assert [row["review"] for row in rows] == ["", "", "", "several faces (b)", "several faces (a)"]


def test_a_flat_folder_lists_who_appears_more_than_once(work, tmp_path, vision):
    (work / "cyd2.jpg").unlink()
    faces.head("ada").rotate(5).save(work / "third.jpg")
    [summary] = facesim("batch", work, "--json", "--report", "report.html", cwd=tmp_path).lines
    assert summary["repeated"] == [["ada.jpg", "ada2.jpg", "third.jpg"], ["bob.jpg", "bob2.jpg"]]
    assert ("fmr" in summary, summary["threshold"]) == (False, vision.threshold(5).cosine)
    rows = rows_of(tmp_path / "results.csv")
    assert [(row["match"], row["review"]) for row in rows] == [
        ("true", "same picture on both sides"),
        *[("true", "")] * 3,
        ("", "no face (a)"),
    ]
    assert "<li>bob.jpg, bob2.jpg</li>" in (tmp_path / "report.html").read_text("utf-8")


def test_a_flat_folder_of_strangers_gives_no_rows(work, tmp_path):
    for name in ("ada2", "bob2", "cyd2", "blank"):
        (work / f"{name}.jpg").unlink()
    outcome = facesim("batch", work, "--report", "report.html", cwd=tmp_path)
    assert (outcome.code, rows_of(tmp_path / "results.csv"), "0 people appear" in outcome.out) == (0, [], True)


def test_identify_writes_a_table(work, tmp_path, recognizer):
    recognizer.enroll("=Ada", work / "ada.jpg")
    facesim("identify", *(work / f"{name}.jpg" for name in ("ada2", "bob", "blank")), "--out", "who.csv", cwd=tmp_path)
    rows = rows_of(tmp_path / "who.csv")
    assert [(row["name"], row["outcome"]) for row in rows] == [("'=Ada", "named"), ("", "unknown"), ("", "no_face")]
    assert (rows[0]["photo"], float(rows[0]["score"]) > 0.6) == (str(work / "ada2.jpg"), True)


def test_one_subfolder_does_not_make_the_loose_photos_strangers(work, tmp_path):
    (work / "old").mkdir()
    (work / "cyd2.jpg").rename(work / "old" / "cyd2.jpg")
    [summary] = facesim("batch", work, "--json", cwd=tmp_path).lines
    assert (summary["matches"], "fmr" in summary) == (3, False)
