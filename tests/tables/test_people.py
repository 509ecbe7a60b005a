"""Tables of people, as people and spreadsheets save them."""

import io
import zipfile
from datetime import date

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facesim import InvalidInputError
from facesim.tables.dates import dates_in
from facesim.tables.folders import named_photos
from facesim.tables.people import PeopleTable
from facesim.tables.reading import parse_table


def read(content, encoding=None, order=None):
    return PeopleTable.of(
        parse_table(content.encode() if isinstance(content, str) else content, "table", None, encoding), {}, order
    )


@pytest.mark.parametrize(
    "table",
    [
        "Name,Surname,Photo\nTest,One,1.jpg\nTest,Two,2.jpg",
        "Vorname;Name;Foto\nTest;One;1.jpg\nTest;Two;2.jpg",
        "Last name,First name,Photo\nOne,Test,1.jpg\nTwo,Test,2.jpg",
        "Name,Surname,Photo\nTest One,One,1.jpg\nTest Two,Two,2.jpg",
        "First name,Last name,Subject,Photo\nTest,One,Maths,1.jpg\nTest,Two,Art,2.jpg",
        "First name,Last name,Full name,Photo\nT,O,Test One,1.jpg\nT,T,Test Two,2.jpg",
    ],
)
def test_a_name_in_two_columns_is_joined(table):
    assert [row.fields["name"] for row in read(table).rows] == ["Test One", "Test Two"]


def test_a_roster_gives_its_fields_and_says_which_columns_it_used():
    table = read(
        "Emp No;First name;Last name;Valid until;Consent;Note;Shoe size;Photo\n"
        "0031;Test;One;30.06.2020;15.03.2019;lapsed;44;1.jpg\n0033;Test;Two;01.02.2099;;;45;2.jpg"
    )
    assert [(row.external_id, *row.fields.values()) for row in table.rows] == [
        ("0031", "Test One", "lapsed", date(2019, 3, 15), date(2020, 6, 30)),
        ("0033", "Test Two", None, None, date(2099, 2, 1)),
    ]
    assert "Valid until as expiry" in table.notes[0]
    assert table.notes[1] == "Columns ignored: Shoe size."


@given(st.lists(st.dates(date(2000, 1, 1), date(2069, 1, 1)), min_size=1, max_size=4), st.data())
def test_a_column_of_dates_is_read_rightly_or_asked_about(days, data):
    forms = [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%Y%m%d",
        "%a %d/%m/%Y",
        "%d.%m.%Y",
        "%m/%d/%Y",
        "%m/%d/%y",
        "%d-%b-%y",
        "%B %d, %Y",
        "%d/%m/%Y 00:00",
    ]
    form = data.draw(st.sampled_from(forms))
    cells = [day.strftime(form) for day in days]
    try:
        assert dates_in(cells, None, "table") == days
    except InvalidInputError as error:
        assert "--date-order" in str(error)
        assert all(day.day <= 12 for day in days)
        assert dates_in(cells, "mdy" if form.startswith("%m") else "dmy", "table") == days


@pytest.mark.parametrize(
    "cell", ["June 2027", "2027", "31.02.2027", "soon", "12/27", "30/06/99", "yes", "#N/A", "TBD", "010227"]
)
def test_half_a_date_refuses_its_row(cell):
    assert "Row 2" in read(f"name,expiry,photo\nAda,{cell},1.jpg").rows[0].problem


def test_a_formula_that_failed_is_no_name_and_a_dash_is_no_group():
    failed, dashed = read("name,group,photo\n#REF!,A,1.jpg\nAda,-,2.jpg").rows
    assert ("spreadsheet error #REF!" in failed.problem, dashed.fields["groups"], dashed.problem) == (True, None, None)


@pytest.mark.parametrize(
    ("table", "ids"),
    [
        (
            "name,external_id,photo\nA,1001.0,1.jpg\nB,N/A,2.jpg\nC,#N/A,3.jpg\nD,1.10,4.jpg",
            ["1001", None, None, "1.10"],
        ),
        ("id,name,photo\n1,Ada,1.jpg\n2,Ada,2.jpg\n3,Bob,3.jpg", [None] * 3),
        ("id,name,photo\n1,Ada,1.jpg\n2,Bob,2.jpg", ["1", "2"]),
        ("ada,1.jpg,007", ["007"]),
    ],
)
def test_ids_are_read_as_they_were_meant(table, ids):
    assert [row.external_id for row in read(table).rows] == ids


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("cp1251", "Тестовая Первая"),
        ("cp1251", "Ян"),
        ("cp1250", "Łukasz Wiśniewski"),
        ("cp1250", "Jiří Dvořák"),
        ("shift_jis", "山田 太郎"),
        ("shift_jis", "田中"),
    ],
)
def test_another_code_page_is_never_stored_garbled(encoding, name):
    content = f"name,photo\n{name},1.jpg".encode(encoding)
    with pytest.raises(InvalidInputError, match="--encoding"):
        read(content)
    assert read(content, encoding).rows[0].fields["name"] == name


@pytest.mark.parametrize("name", ["José Muñoz", "Søren Ågård", "Hélène O’Brien-Weiß", "João Conceição", "Þóra"])
def test_western_names_in_windows_1252_are_read(name):
    table = read(f"name,photo\n{name},1.jpg".encode("cp1252"))
    assert (table.rows[0].fields["name"], "Windows-1252" in table.notes[-1]) == (name, True)


def test_a_strict_workbook_is_told_how_to_be_saved():
    openpyxl.Workbook().save(usual := io.BytesIO())
    with zipfile.ZipFile(usual) as source, zipfile.ZipFile(strict := io.BytesIO(), "w") as target:
        for name in source.namelist():
            text = source.read(name).decode()
            text = text.replace("schemas.openxmlformats.org/officeDocument/2006", "purl.oclc.org/ooxml/officeDocument")
            target.writestr(
                name, text.replace("schemas.openxmlformats.org/spreadsheetml/2006", "purl.oclc.org/ooxml/spreadsheetml")
            )
    with pytest.raises(InvalidInputError, match=r"Strict Open XML.*\.xlsx"):
        read(strict.getvalue())


def test_recycle_bins_are_not_people(tmp_path):
    for name in ("#recycle", "@Recycle", "$RECYCLE.BIN", "Ada"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "1.jpg").touch()
    assert [name for name, _ in named_photos(tmp_path)] == ["Ada"]


def test_a_first_name_that_is_part_of_the_last_stays():
    assert read("First name,Last name,Photo\nAli,Ben Ali,1.jpg").rows[0].fields["name"] == "Ali Ben Ali"


@pytest.mark.parametrize(
    "table",
    [
        "Lidnummer,Naam,Pasfoto\n11,Ada,\n12,Bob,\n13,Cyd,3.jpg",
        "11,Ada,\n12,Bob,\n13,Cyd,3.jpg",
        "Emp No,Department,Shift\n11,Sales,A\n12,Sales,B\n13,IT,C",
    ],
)
def test_no_member_is_taken_for_a_title_or_a_header(table):
    roster = PeopleTable.of(parse_table(table.encode(), "table"), {"external_id": "1"}, as_roster=True)
    assert [row.external_id for row in roster.rows] == ["11", "12", "13"]


def test_ids_that_a_spreadsheet_has_rounded_refuse_the_table():
    with pytest.raises(InvalidInputError, match="rounded"):
        read("name,badge,photo\nAda,1.23457E+11,1.jpg")
