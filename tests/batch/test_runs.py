import csv
import shutil
import subprocess
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from PIL import Image, ImageFilter

from benchmarks.accuracy import missed_of_all_pairs
from facesim.batch.journal import journal_path
from tests.support import assets
from tests.support.running import FACESIM, environment, eventually, facesim

TABLE = """a,b,label,badge,score,site
ada.jpg,ada2.jpg,yes,00123,=1+1,<script>
ada.jpg,bob.jpg,no,-5,@x,<script>
ada.jpg,ada.jpg,yes,,,south
ada.jpg,<script>.jpg,no,,,south
ada.jpg,blank.jpg,no,,,south
broken.jpg,bob.jpg,no,,,south
blurred.jpg,group.jpg,,,,south
"""


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def work(photos, tmp_path):
    shutil.copytree(photos.folder, tmp_path, dirs_exist_ok=True)
    shutil.copy(assets.GROUP_PHOTO, tmp_path / "group.jpg")
    Image.open(photos.ada).filter(ImageFilter.GaussianBlur(6)).save(tmp_path / "blurred.jpg")
    (tmp_path / "broken.jpg").write_bytes(b"oops")
    (tmp_path / "pairs.csv").write_text(TABLE)
    return tmp_path


def test_each_row_gets_a_verdict_or_a_reason_and_keeps_its_own_cells(work):
    options = "--json", "--doubtful", "doubtful.csv", "--report", "report.html", "--group-by", "site"
    outcome = facesim("batch", "pairs.csv", *options, cwd=work)
    rows, [summary] = rows_of(work / "results.csv"), outcome.lines
    assert outcome.code == 1
    assert (work / "results.csv").read_bytes().startswith(b"\xef\xbb\xbfa,b,score,match,status,review,label,badge,")
    assert [(row["match"], row["status"], row["review"]) for row in rows[:6]] == [
        ("true", "ok", ""),
        ("false", "ok", ""),
        ("true", "ok", "same file on both sides"),
        ("", "missing", "photo not found (b)"),
        ("", "no_face", "no face (b)"),
        ("", "unreadable", "unreadable photo (a)"),
    ]
    assert "poor quality (a); several faces (b)" in rows[6]["review"]
    assert [(row["badge"], row["input_score"]) for row in rows[:2]] == [("00123", "'=1+1"), ("-5", "'@x")]
    assert rows_of(work / "doubtful.csv") == rows[2:]
    assert (summary["pairs"], summary["scored"], summary["accuracy"], summary["accuracy_of_all"]) == (7, 4, 1, 0.5)
    assert (summary["groups"]["<script>"]["fmr"], summary["groups"]["south"]["fmr"]) == (0, None)
    report = (work / "report.html").read_text("utf-8")
    assert ("<script" in report, "&lt;script&gt;" in report, "<img" in report, "://" in report) == (0, 1, 1, 0)
    assert not (work / "gallery").exists()


def test_a_workbook_keeps_text_as_text_and_a_report_can_leave_faces_out(work):
    facesim("batch", "pairs.csv", "--out", "out.xlsx", "--report", "report.html", "--no-faces", cwd=work)
    sheet = openpyxl.load_workbook(work / "out.xlsx").active
    assert [(cell.value, cell.data_type) for cell in sheet[2][7:9]] == [("00123", "s"), ("=1+1", "s")]
    assert sheet["C2"].data_type == "n"
    assert "<img" not in (work / "report.html").read_text("utf-8")


def test_a_score_near_the_threshold_is_for_review(work):
    score = facesim("verify", "ada.jpg", "ada2.jpg", "--json", cwd=work).lines[0]["score"]
    facesim("batch", "pairs.csv", "--threshold", score - 0.02, cwd=work)
    assert rows_of(work / "results.csv")[0]["review"] == "near the threshold"


def test_people_are_enrolled_from_a_table_and_verified_by_external_id(work):
    (work / "people.csv").write_text("Name;Photo;External ID\nAda;ada.jpg;007\nBob;bob.jpg;008")
    (work / "today.csv").write_text("external_id,photo\n007,ada2.jpg\n008,ada2.jpg\n7,ada2.jpg")
    assert facesim("enroll", "--from", "people.csv", cwd=work).code == 0
    facesim("batch", "today.csv", cwd=work)
    verdicts = [(row["match"], row["status"]) for row in rows_of(work / "results.csv")]
    assert verdicts == [("true", "ok"), ("false", "ok"), ("", "unknown_person")]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--out", "pairs.csv"], "also an input"),
        (["--report", "ada.jpg"], "also an input"),
        (["--out", "nowhere/results.csv"], "does not exist"),
        (["--root", "elsewhere"], "--root"),
    ],
)
def test_a_run_that_cannot_end_well_does_not_start(work, options, cause):
    before = {path: path.read_bytes() for path in work.iterdir()}
    outcome = facesim("batch", "pairs.csv", *options, cwd=work)
    assert (outcome.code, cause in outcome.err) == (2, True)
    assert {path: path.read_bytes() for path in work.iterdir()} == before


@pytest.mark.slow
def test_a_killed_run_resumes_to_the_same_file_without_embedding_again(work, photos):
    for number in range(300):
        Image.open((photos.ada, photos.bob)[number % 2]).rotate(number / 30).save(work / f"{number}.jpg")
    (work / "many.csv").write_text("".join(f"{number}.jpg,{number + 1}.jpg\n" for number in range(299)))
    facesim("batch", "many.csv", "--out", "unbroken.csv", cwd=work)
    (out := work / "results.csv").write_text("earlier results")
    with subprocess.Popen([*FACESIM, "batch", "many.csv", "--workers", "1"], cwd=work, env=environment()) as run:
        eventually(lambda: journal_path(out).exists() and journal_path(out).read_text().count("\n") > 50)
        run.kill()
    assert out.read_text() == "earlier results"
    # Were the first photo read again, it would now be unreadable.
    shutil.copy2(work / "0.jpg", work / "stamp")
    (work / "0.jpg").write_bytes(bytes((work / "stamp").stat().st_size))
    shutil.copystat(work / "stamp", work / "0.jpg")
    assert facesim("batch", "many.csv", "--resume", cwd=work).code == 0
    assert out.read_bytes() == (work / "unbroken.csv").read_bytes()
    assert not journal_path(out).exists()


@pytest.mark.slow
@pytest.mark.shared
def test_lfw_is_scored_whole_at_its_accuracy(tmp_path):
    outcome = facesim("batch", assets.DATA / "lfw-pairs.txt", "--root", assets.LFW, "--json", cwd=tmp_path)
    assert (outcome.code, outcome.lines[0]["scored"]) == (0, 6000)
    # Two pairs move this figure by 0.03 %, so it is only a coarse guard. The next test is the fine one.
    assert outcome.lines[0]["ten_fold_accuracy"] >= 0.992


@pytest.mark.slow
@pytest.mark.shared
def test_few_of_all_lfws_pairs_are_missed_at_one_false_match_in_ten_thousand(tmp_path):
    facesim("embed", assets.LFW, "--out", tmp_path / "vectors.npz")
    with np.load(tmp_path / "vectors.npz") as saved:
        names, vectors = [Path(path).parent.name for path in saved["paths"]], saved["vectors"]
    assert len(names) == 7701
    assert missed_of_all_pairs(vectors, vectors, names) <= 0.022
