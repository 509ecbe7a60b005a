"""Writing tables that a spreadsheet opens without running, or changing, anybody's text."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from pathlib import PurePath
from typing import Any, BinaryIO

from facesim.errors import InvalidInputError

Cell = str | float | None
_EXCEL_ROWS = 1_048_575
_FORMULA = re.compile(r"[\t\r]|\s*[=@+-]")
_NUMBER = re.compile(r"\s*[+-]\d+([.,]\d+)?([eE][+-]?\d+)?\s*")
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def is_workbook(name: str | PurePath) -> bool:
    return PurePath(name).suffix.lower() == ".xlsx"


def check_fits(name: str | PurePath, rows: int) -> None:
    if is_workbook(name) and rows > _EXCEL_ROWS:
        raise InvalidInputError(f"Excel holds {_EXCEL_ROWS:,} rows, not {rows:,}. Write a .csv in place of {name}.")


def write_table(file: BinaryIO, name: str | PurePath, headings: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    """Write the table as .xlsx if `name` ends so, and otherwise as CSV."""
    (_write_workbook if is_workbook(name) else _write_csv)(file, chain([headings], rows))


def write_visits(file: BinaryIO, name: str | PurePath, visits: Sequence[Mapping[str, Any]]) -> None:
    check_fits(name, len(visits))
    headings = ("time", "name", "external_id", "score")
    write_table(file, name, headings, ([visit[key] for key in headings] for visit in visits))


@lru_cache(maxsize=100_000)
def _inert(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _write_csv(file: BinaryIO, rows: Iterable[Sequence[Cell]]) -> None:
    # Without the mark, Excel reads UTF-8 as the machine's own code page.
    file.write(codecs.BOM_UTF8)
    text = io.TextIOWrapper(file, "utf-8", errors="replace", newline="")
    csv.writer(text).writerows(
        [_inert(cell) if isinstance(cell, str) else "" if cell is None else f"{cell:.6f}" for cell in row]
        for row in rows
    )
    text.detach()
    _inert.cache_clear()


def _write_workbook(file: BinaryIO, rows: Iterable[Sequence[Cell]]) -> None:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet("facesim")
    sheet.freeze_panes = "A2"

    def as_text(text: str) -> Any:
        cell = WriteOnlyCell(sheet, _NOT_IN_XML.sub("\ufffd", text))
        cell.data_type, cell.number_format = "s", "@"
        return cell

    for row in rows:
        sheet.append([(as_text(cell) if cell else None) if isinstance(cell, str) else cell for cell in row])
    workbook.save(file)
