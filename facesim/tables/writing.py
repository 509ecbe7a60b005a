"""Writing tables so that a spreadsheet neither runs their text as formulas nor converts it."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice, zip_longest
from pathlib import PurePath
from typing import Any, BinaryIO

from facesim.errors import InvalidInputError
from facesim.tables.cells import Typed

Cell = str | float | None
EXCEL_ROWS = 1_048_575
_ROWS_MEASURED = 1000
_WIDEST_COLUMN = 60
_FORMULA = re.compile(r"[\t\r]|\s*[=@+-]")
# A spreadsheet that splits at a different separator ignores our quotes, so a formula can begin after that separator.
_FORMULA_FURTHER_ON = re.compile(r"(?<=[;\t\r\n])(?=[ \"]*[=@+-])")
_NUMBER = re.compile(r"\s*[+-]\d+([.,]\d+)?([eE][+-]?\d+)?\s*")
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Sheet:
    title: str
    rows: Iterable[Sequence[Cell]]
    """The first row holds the headings."""
    grid_from: int = 0
    """From this column on, counted from 1, the cells are narrow and centred, and the sheet is printed on its side."""
    footnotes: Sequence[str] = ()


def is_workbook(name: str | PurePath) -> bool:
    return PurePath(name).suffix.lower() == ".xlsx"


def check_fits(name: str | PurePath, rows: int) -> None:
    if is_workbook(name) and rows > EXCEL_ROWS:
        raise InvalidInputError(f"Excel holds {EXCEL_ROWS:,} rows, not {rows:,}. Write a .csv in place of {name}.")


def write_table(file: BinaryIO, name: str | PurePath, headings: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    """Write the table as .xlsx if `name` ends so, and otherwise as CSV."""
    write = _write_workbook if is_workbook(name) else _write_csv
    write(file, chain([headings], rows))


@lru_cache(maxsize=100_000)
def _escape_formulas(text: str) -> str:
    """Put an apostrophe before anything that a spreadsheet would run as a formula."""
    text = _FORMULA_FURTHER_ON.sub("'", text)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _write_csv(file: BinaryIO, rows: Iterable[Sequence[Cell]]) -> None:
    # Without the byte order mark, Excel reads UTF-8 as the machine's own code page.
    file.write(codecs.BOM_UTF8)
    text = io.TextIOWrapper(file, "utf-8", errors="replace", newline="")
    plain = csv.writer(text)
    quoting = csv.writer(text, quoting=csv.QUOTE_ALL)
    for row in rows:
        cells = list(map(_as_text, row))
        # Some spreadsheets split at commas, semicolons and tabs alike, unless a cell is quoted.
        line = "".join(cells)
        writer = quoting if ";" in line or "\t" in line else plain
        writer.writerow(cells)
    text.detach()
    _escape_formulas.cache_clear()


def _as_text(cell: Cell) -> str:
    if isinstance(cell, str):
        return _escape_formulas(cell)
    if isinstance(cell, bool):
        return "true" if cell else "false"
    return "" if cell is None else f"{cell:.6f}"


def _write_workbook(file: BinaryIO, rows: Iterable[Sequence[Cell]]) -> None:
    write_sheets(file, [Sheet("facesim", rows)])


def write_sheets(file: BinaryIO, sheets: Sequence[Sheet], opens_at: int = -1) -> None:
    import openpyxl

    workbook = openpyxl.Workbook(write_only=True)
    for sheet in sheets:
        _fill(workbook.create_sheet(sheet.title), sheet)
    workbook.active = opens_at % len(sheets)
    workbook.save(file)


def _fill(sheet: Any, content: Sheet) -> None:
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Alignment, Font
    from openpyxl.utils import get_column_letter

    sheet.freeze_panes = "A2"
    if content.grid_from:
        _set_up_grid(sheet, content.grid_from)
    centred = Alignment(horizontal="center")

    def excel_cell(value: Cell) -> Any:
        if isinstance(value, Typed):
            cell = WriteOnlyCell(sheet, value.value)
            cell.number_format = value.number_format
        elif value and isinstance(value, str):
            cell = WriteOnlyCell(sheet, _NOT_IN_XML.sub("\ufffd", value))
            cell.data_type = "s"
            cell.number_format = "@"
        else:
            return None if value == "" else value
        return cell

    def excel_row(row: Sequence[Cell]) -> list[Any]:
        cells = list(map(excel_cell, row))
        if content.grid_from:
            for column in range(content.grid_from - 1, len(cells)):
                # A bare number or blank needs a cell object to carry its alignment.
                if not hasattr(cells[column], "font"):
                    cells[column] = WriteOnlyCell(sheet, cells[column])
                cells[column].alignment = centred
        return cells

    remaining = iter(content.rows)
    headings, *first_rows = islice(remaining, _ROWS_MEASURED)
    for number, column in enumerate(zip_longest(headings, *first_rows), 1):
        is_in_the_grid = 0 < content.grid_from <= number
        width = _width_in_the_grid(column[0]) if is_in_the_grid else _width_for(column)
        sheet.column_dimensions[get_column_letter(number)].width = width
    header = excel_row(headings if content.grid_from else [str(heading) for heading in headings])
    for cell in header:
        if cell:
            cell.font = Font("Calibri", 11, bold=True)
    sheet.append(header)
    for row in chain(first_rows, remaining):
        sheet.append(excel_row(row))
    if content.footnotes:
        for footnote in ["", *content.footnotes]:
            sheet.append([excel_cell(footnote)])


def _set_up_grid(sheet: Any, grid_from: int) -> None:
    """Freeze the columns before the grid, and print the sheet in landscape, one page wide."""
    from openpyxl.utils import get_column_letter

    sheet.freeze_panes = f"{get_column_letter(grid_from)}2"
    sheet.print_title_rows = "1:1"
    sheet.page_setup.orientation = "landscape"
    sheet.page_setup.fitToHeight = 0
    sheet.page_margins.left = 0.3
    sheet.page_margins.right = 0.3
    sheet.sheet_properties.pageSetUpPr.fitToPage = True
    sheet.print_options.gridLines = True


def _width_in_the_grid(heading: Cell) -> int:
    return 8 if isinstance(heading, Typed) else len(str(heading)) + 3


def _width_for(column: Iterable[Cell]) -> int:
    def length(cell: Cell) -> int:
        if isinstance(cell, Typed) and cell.number_format != "General":
            # A number or a date that does not fit is shown as ####, and its format may spell out a month.
            return max(len(cell), len(cell.number_format)) + 5
        return len(cell) if isinstance(cell, str) else len(f"{cell or 0:.6f}")

    return min(max(map(length, column)) + 3, _WIDEST_COLUMN)
