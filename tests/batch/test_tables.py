import csv
import io
import unicodedata

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facesim import InvalidInputError
from facesim.batch.pairs import pairs_among, pairs_in_table
from facesim.tables import reading
from facesim.tables.locating import PhotosOnDisk, UploadedPhotos
from facesim.tables.people import PeopleTable
from facesim.tables.reading import parse_table

HEADER = ["a", "b", "label", "badge"]
ROWS = [["Zoë, 1.jpg", "new/Müller; é.jpg", "1", "00123"], ["b.jpg", "c d.JPG", "0", "7"]]


def text(rows, separator=",", ending="\r\n", **options):
    csv.writer(file := io.StringIO(), delimiter=separator, lineterminator=ending, **options).writerows(rows)
    return file.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def read(content, sheet=None, encoding=None, **named):
    content = content.encode() if isinstance(content, str) else content
    pairs = pairs_in_table(parse_table(content, "pairs", sheet, encoding), named)
    return pairs.a, pairs.b, pairs.labels.tolist()


CLEAN = [row[0] for row in ROWS], [row[1] for row in ROWS], [1, 0]


@given(
    separator=st.sampled_from(",;\t|"),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    title=st.sampled_from([[], [["Badge check, March"], []], [[], ["Export", "", "", ""]]]),
    header=st.sampled_from(
        [[], [HEADER], [["file_x", "file_y", "Decision", "x"]], [["Image 1", "IMAGE_2", "Same", "x"]]]
    ),
    gap=st.sampled_from([[], [[]], [["", "", "", ""]]]),
)
def test_every_form_of_a_table_reads_like_the_clean_one(separator, ending, encoding, quoting, title, header, gap):
    rows = [*title, *header, ROWS[0], *gap, ROWS[1], *gap]
    assert read(text(rows, separator, ending, quoting=quoting).encode(encoding)) == CLEAN


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1251", ["Иванов Сергей", "Петрова Анна", "Кузнецов Дмитрий"]),
        ("cp932", ["山田太郎", "さとう はなこ", "鈴木一郎"]),
        ("cp1250", ["Łukasz Żółć", "Dvořák", "Małgorzata Świątek"]),
    ],
)
def test_another_encoding_can_be_named(encoding, names):
    rows = [[f"{name}.jpg", "b.jpg"] for name in names]
    assert read(text(rows).encode(encoding), encoding=encoding)[0] == [row[0] for row in rows]


@pytest.mark.parametrize("labels", [("yes", "No"), ("TRUE", "false"), (" same", "Different"), (True, False), (1, 0)])
def test_workbooks_and_every_kind_of_label(labels):
    rows = [[*row[:2], label] for row, label in zip(ROWS, labels, strict=True)]
    assert read(workbook(Notes=[["hello"]], Pairs=[["Title"], [], HEADER[:3], *rows])) == CLEAN


def test_a_sep_line_and_columns_in_another_order():
    assert read("sep=;\n" + text([row[::-1] for row in [HEADER, *ROWS]], ";")) == CLEAN


def test_columns_and_sheets_can_be_named():
    rows = [["spare", "old", "new", "ok"], *(["x.jpg", *row[:3]] for row in ROWS)]
    content = workbook(One=[["x.jpg", "y.jpg"]], Two=rows)
    with pytest.raises(InvalidInputError, match="--sheet"):
        read(content)
    with pytest.raises(InvalidInputError, match=r"'spare', 'old', 'new'.*--a-column"):
        read(content, "two")
    assert read(content, "two", a="OLD", b="3", label="ok") == CLEAN


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("a,b,label\n\nx.jpg,y.jpg,maybe\nx.jpg,z.jpg,later", "row 3: 'maybe'"),
        ('a,b\n"x.jpg,y.jpg\nz.jpg,y.jpg\n', "never closed"),
        (b"PK\x03\x04 cut off", "damaged"),
        (b"\xd0\xcf\x11\xe0", "old .xls"),
        ("2\t1\nAda\t1\n", "row 2"),
    ],
)
def test_a_table_that_cannot_be_used_says_where_and_why(content, cause):
    with pytest.raises(InvalidInputError, match=cause):
        read(content)


@given(st.binary(max_size=60) | st.text(',;"\n\r\t1a.jpg\0', max_size=40))
def test_any_bytes_give_pairs_or_a_message(content):
    try:
        a, b, labels = read(content)
    except InvalidInputError as error:
        assert "pairs" in str(error)
    else:
        assert len(a) == len(b) == len(labels) > 0


def test_too_many_rows_are_refused():
    with pytest.raises(InvalidInputError, match="5,000,000 rows"):
        read("a,b\n" * (reading.MAX_ROWS + 200))


def test_lfws_format_is_known_by_its_first_line():
    pairs = pairs_in_table(parse_table(b"2\t1\n" + b"Ada\t1\t12\nAda\t1\tBob\t2\n" * 2, "pairs"), {})
    assert (pairs.b[:2], pairs.labels.tolist()) == (["Ada/Ada_0012.jpg", "Bob/Bob_0002.jpg"], [1, 0, 1, 0])
    assert pairs.folds == 2


@pytest.mark.parametrize("content", [b"Photo;Badge No;Full Name\nada.jpg;007;Ada", b"Ada,ada.jpg,007"])
def test_a_table_of_people(content):
    [row] = PeopleTable.of(parse_table(content, "people"), {}).rows
    assert (row.fields, row.photo, row.external_id) == ({"name": "Ada"}, "ada.jpg", "007")


@given(st.lists(st.sampled_from("abc"), min_size=2, max_size=12), st.integers(2, 70))
def test_a_folder_gives_distinct_rightly_labelled_pairs(names, most):
    named = [(name, f"{name}{number}") for number, name in enumerate(names)]
    pairs = pairs_among(named, most, seed=1)
    assert len(set(map(frozenset, zip(pairs.a, pairs.b, strict=True)))) == min(most, len(names) * (len(names) - 1) // 2)
    assert pairs.labels.tolist() == [a[0] == b[0] for a, b in zip(pairs.a, pairs.b, strict=True)]
    assert pairs.a == pairs_among(named, most, seed=1).a


@pytest.mark.parametrize(
    "typed",
    ["New\\Zoë.jpg", ".\\new\\ZOË.JPG", unicodedata.normalize("NFD", "New/Zoë.jpg"), ' "C:\\Users\\me\\New\\Zoë.jpg"'],
)
def test_a_path_is_found_however_it_was_typed(tmp_path, typed):
    (tmp_path / "New").mkdir()
    (tmp_path / "New" / "Zoë.jpg").touch()
    assert PhotosOnDisk(tmp_path).find(typed) == str(tmp_path / "New" / "Zoë.jpg")
    assert UploadedPhotos({"all/New/Zoë.jpg": b"", "all/Old/Zoë.jpg": b""}).find(typed) == "all/New/Zoë.jpg"


def test_an_uploaded_table_cannot_reach_the_servers_files(photos):
    assert UploadedPhotos({"bob.jpg": b""}).find(str(photos.ada)) is None
