"""Writing tables that a spreadsheet opens without running, or changing, anybody's text."""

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
_ROWS_MEASURED, _WIDEST_COLUMN = 1000, 60
_FORMULA = re.compile(r"[\t\r]|\s*[=@+-]")
# A spreadsheet that splits at another separator than ours takes no notice of our quotes, and begins a cell there.
_FORMULA_FURTHER_ON = re.compile(r"(?<=[;\t\r\n])(?=[ \"]*[=@+-])")
_NUMBER = re.compile(r"\s*[+-]\d+([.,]\d+)?([eE][+-]?\d+)?\s*")
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Sheet:
    title: str
    rows: Iterable[Sequence[Cell]]
    """The headings first."""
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
    (_write_workbook if is_workbook(name) else _write_csv)(file, chain([headings], rows))


@lru_cache(maxsize=100_000)
def _inert(text: str) -> str:
    text = _FORMULA_FURTHER_ON.sub("'", text)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _write_csv(file: BinaryIO, rows: Iterable[Sequence[Cell]]) -> None:
    # Without the mark, Excel reads UTF-8 as the machine's own code page.
    file.write(codecs.BOM_UTF8)
    text = io.TextIOWrapper(file, "utf-8", errors="replace", newline="")
    plain, quoting = csv.writer(text), csv.writer(text, quoting=csv.QUOTE_ALL)
    for row in rows:
        cells = list(map(_as_text, row))
        # Some spreadsheets split at commas, semicolons and tabs alike, unless a cell is quoted.
        line = "".join(cells)
        (quoting if ";" in line or "\t" in line else plain).writerow(cells)
    text.detach()
    _inert.cache_clear()


def _as_text(cell: Cell) -> str:
    if isinstance(cell, str):
        return _inert(cell)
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

    sheet.freeze_panes, centred = "A2", Alignment(horizontal="center")
    if content.grid_from:
        sheet.freeze_panes, sheet.print_title_rows = f"{get_column_letter(content.grid_from)}2", "1:1"
        sheet.page_setup.orientation, sheet.page_setup.fitToHeight = "landscape", 0
        sheet.page_margins.left = sheet.page_margins.right = 0.3
        sheet.sheet_properties.pageSetUpPr.fitToPage = sheet.print_options.gridLines = True

    def written(content: Cell) -> Any:
        if isinstance(content, Typed):
            cell = WriteOnlyCell(sheet, content.value)
            cell.number_format = content.number_format
        elif content and isinstance(content, str):
            cell = WriteOnlyCell(sheet, _NOT_IN_XML.sub("\ufffd", content))
            cell.data_type, cell.number_format = "s", "@"
        else:
            return None if content == "" else content
        return cell

    def line(row: Sequence[Cell]) -> list[Any]:
        cells = list(map(written, row))
        for place in range(content.grid_from - 1, len(cells)) if content.grid_from else ():
            cells[place] = cells[place] if hasattr(cells[place], "font") else WriteOnlyCell(sheet, cells[place])
            cells[place].alignment = centred
        return cells

    remaining = iter(content.rows)
    headings, *first_rows = islice(remaining, _ROWS_MEASURED)
    for number, column in enumerate(zip_longest(headings, *first_rows), 1):
        is_narrow = 0 < content.grid_from <= number
        narrow = 8 if isinstance(column[0], Typed) else len(str(column[0])) + 3
        width = narrow if is_narrow else _width_for(column)
        sheet.column_dimensions[get_column_letter(number)].width = width
    header = line(headings if content.grid_from else [str(heading) for heading in headings])
    for cell in filter(None, header):
        cell.font = Font("Calibri", 11, bold=True)
    sheet.append(header)
    for row in chain(first_rows, remaining):
        sheet.append(line(row))
    for footnote in ["", *content.footnotes] if content.footnotes else ():
        sheet.append([written(footnote)])


def _width_for(column: Iterable[Cell]) -> int:
    def length(cell: Cell) -> int:
        if isinstance(cell, Typed) and cell.number_format != "General":
            # A number or a date that does not fit is shown as ####, and its format may spell out a month.
            return max(len(cell), len(cell.number_format)) + 5
        return len(cell) if isinstance(cell, str) else len(f"{cell or 0:.6f}")

    return min(max(map(length, column)) + 3, _WIDEST_COLUMN)
