"""The results as a spreadsheet opens them, and the report as a reader sees it."""

import io
import shutil
from datetime import UTC, datetime

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facesim.batch.journal import JournalInMemory
from facesim.batch.pairs import pairs_in_table
from facesim.batch.results import write_results
from facesim.batch.scoring import score_pairs
from facesim.evaluation import charts
from facesim.gallery.mark import Mark
from facesim.matching.thresholds import Rule
from facesim.tables.cells import Typed, typed_column
from facesim.tables.locating import UploadedPhotos
from facesim.tables.reading import parse_table
from tests.support import assets
from tests.support.running import facesim


@pytest.fixture
def work(photos, tmp_path):
    return shutil.copytree(photos.folder, tmp_path / "work")


def own_cells(work, table):
    facesim("batch", table, "--out", "results.xlsx", cwd=work)
    sheet = openpyxl.load_workbook(work / "results.xlsx").active
    return sheet, {heading.value: cell for heading, cell in zip(*sheet[1:2], strict=True)}


def test_a_workbooks_numbers_and_dates_stay_what_they_were(work):
    book, day = openpyxl.Workbook(), datetime(2026, 3, 4)
    book.active.append(["a", "b", "fee", "joined", "badge", "code", "a long heading of the user's own"])
    book.active.append(["ada.jpg", "ada2.jpg", 12.5, day, 123, "123", None])
    book.active["C2"].number_format, book.active["E2"].number_format = "#,##0.00", "00000"
    book.save(work / "pairs.xlsx")
    sheet, cells = own_cells(work, "pairs.xlsx")
    assert [cells[heading].value for heading in ("fee", "joined", "badge", "code")] == [12.5, day, 123, "123"]
    assert (cells["fee"].number_format, cells["badge"].number_format) == ("#,##0.00", "00000")
    assert sheet.column_dimensions["K"].width > len("a long heading of the user's own")


def test_a_text_files_plain_numbers_and_dates_get_types_but_ids_and_doubtful_ones_stay_text(work):
    rows = "ada.jpg,bob.jpg,7,2026-03-04,123,03/04/2026\nada.jpg,cyd.jpg,1.50,,0042,05/04/2026\n"
    (work / "pairs.csv").write_text(f"a,b,fee,joined,badge,seen\n{rows}")
    cells = own_cells(work, "pairs.csv")[1]
    values = [cells[heading].value for heading in ("fee", "joined", "badge", "seen")]
    assert values == [7, datetime(2026, 3, 4), "123", "03/04/2026"]


@given(st.from_regex(r"[-+]?[0-9]{1,18}([.,][0-9]{0,12})?", fullmatch=True))
def test_a_number_that_gets_a_type_is_displayed_as_it_was_typed(text):
    [cell] = typed_column([text])
    assert cell == text
    if isinstance(cell, Typed):
        assert f"{cell.value:.{len(cell.number_format[2:])}f}" == text


def test_one_unlabelled_row_does_not_flatten_the_chart():
    scores = np.random.default_rng(0).normal(0.1, 0.1, 500)
    labelled = [("Different people", "different", scores)]
    with_one = charts.distribution([*labelled, ("No label", "plain", np.array([0.7]))], 0.4)
    assert with_one.y.high == charts.distribution(labelled, 0.4).y.high
    assert "No label" in [line.name for line in with_one.lines]


def test_the_report_says_why_a_side_has_no_face(work):
    (work / "broken.jpg").write_bytes(b"oops")
    (work / "pairs.csv").write_text("a,b\nada.jpg,gone.jpg\nada.jpg,broken.jpg\nada.jpg,blank.jpg\n")
    facesim("batch", "pairs.csv", "--report", "report.html", cwd=work)
    report = (work / "report.html").read_text("utf-8")
    assert [report.count(f'"blank">{why}<') for why in ("Photo not found", "Unreadable photo", "No face")] == [1, 1, 1]


def test_another_threshold_opens_no_photo_again_and_marks_go_last(vision, photos):
    files = {"ada.jpg": photos.ada.read_bytes(), "group.jpg": assets.GROUP_PHOTO.read_bytes()}
    pairs, journal = pairs_in_table(parse_table(b"a,b,marked\nada.jpg,group.jpg,x\n", "t"), {}), JournalInMemory()
    first = score_pairs(vision, pairs, UploadedPhotos(files), lambda *_: None, journal)
    emptied = UploadedPhotos(dict.fromkeys(files, b""))
    again = score_pairs(vision, pairs, emptied, lambda *_: None, journal)
    assert again.reviews == first.reviews == ["several faces (b)"]
    loose, file = score_pairs(vision, pairs, emptied, lambda *_: None, journal, Rule(threshold=-1)), io.BytesIO()
    mark = Mark("different", "Kim", datetime.now(UTC))
    write_results(file, "results.csv", loose.with_marks({loose.photo_hashes(0): mark}), "t")
    headings, row = file.getvalue().decode().splitlines()
    assert ",input_marked,threshold_used,uncertain,marked,marked_by," in headings
    assert (",true,ok," in row, ",x,-1.000000,false,different,Kim," in row) == (True, True)
