"""Reading CSV, TSV and .xlsx files as users save them. Every cell comes out as text."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any

import chardet

from facesim.errors import InvalidInputError
from facesim.tables.cells import Typed
from facesim.tables.folders import PHOTO_SUFFIXES

MAX_ROWS = 5_000_000
MAX_BYTES = 2 * 10**9
MAX_COLUMNS = 1000
MAX_INFLATION = 150
_ALWAYS_ALLOWED_BYTES = 5 * 10**6
ROWS_ABOVE_THE_DATA = 100
# A sheet may have 16,384 columns of formatted, empty cells, and further lists after its last row.
_MAX_TAGS_IN_A_ROW = 500_000
_ROW_TAG = re.compile(rb"[<:]row[ >]")
_SEPARATORS = ",;\t|"
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_WORKBOOK = b"PK\x03\x04"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"


@dataclass(frozen=True)
class Table:
    label: str
    """The table's name in messages."""
    rows: list[tuple[str, ...]]
    """The rows that are not empty, without the empty cells at their ends."""
    numbers: list[int]
    """Each row's number, as the user sees it in a spreadsheet."""
    widths: list[int]
    """How many cells each row was written with, including the empty ones at its end."""
    is_encoding_assumed: bool = False
    """Whether it is not Unicode, and was taken for Windows-1252 without the user saying so."""
    has_types: bool = False
    """Whether it is a workbook, whose numbers and dates are `Typed` cells."""
    lacks_final_newline: bool = False
    """Whether its last row has no line ending, as in a file that was cut off."""


def looks_like_a_photo(cell: str) -> bool:
    return cell.strip(" \t\"'\xa0").lower().endswith((*PHOTO_SUFFIXES, ".pdf"))


def read_table(path: Path, sheet: str | None = None, encoding: str | None = None) -> Table:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InvalidInputError(f"{path} is over the limit of {MAX_BYTES // 10**9} GB. Split it.")
        return parse_table(path.read_bytes(), str(path), sheet, encoding)
    except OSError as error:
        raise InvalidInputError(f"Cannot read {path}: {error.strerror}.") from error


def parse_table(content: bytes, label: str, sheet: str | None = None, encoding: str | None = None) -> Table:
    if content.startswith(_OLD_EXCEL):
        raise InvalidInputError(f"{label} is an old .xls file or has a password. Save it as .xlsx or CSV.")
    if content.startswith(_WORKBOOK):
        table = _from_workbook(content, label, sheet)
    elif sheet is not None:
        raise InvalidInputError(f"{label} is not an .xlsx file, so it has no sheets.")
    else:
        text, is_assumed = _decoded(content, label, encoding)
        table = _build_table(label, _text_rows(text, label))
        table = replace(table, is_encoding_assumed=is_assumed, lacks_final_newline=not text.endswith(("\r", "\n")))
    if not table.rows:
        raise InvalidInputError(f"{table.label} is empty.")
    return table


@dataclass(frozen=True)
class Sheets:
    titles: list[str]
    """The titles of a workbook's visible sheets."""
    default: str | None
    """The sheet that is read unless another is chosen. None if several list photos, so that the user must choose."""


def sheets_in(content: bytes, label: str) -> Sheets | None:
    """Return the sheets that a user can choose from, or None if the file is not a workbook."""
    if not content.startswith(_WORKBOOK):
        return None
    with _reading_sheets(content, label) as pages:
        titles = [page.title for page in pages if page.sheet_state == "visible"]
        likely = _likely_sheets(pages)
        return Sheets(titles, likely[0].title if len(likely) == 1 else None)


def _too_long(label: str) -> InvalidInputError:
    return InvalidInputError(f"{label} is over the limit of {MAX_ROWS:,} rows. Split it.")


def _build_table(label: str, rows: Iterable[list[str]]) -> Table:
    table = Table(label, rows=[], numbers=[], widths=[])
    interned: dict[str, str] = {}
    for number, cells in enumerate(rows, 1):
        width = len(cells)
        while cells and not cells[-1].strip():
            cells.pop()
        if len(cells) > MAX_COLUMNS:
            raise InvalidInputError(f"{label}, row {number:,}, is over the limit of {MAX_COLUMNS:,} columns.")
        if number > MAX_ROWS + ROWS_ABOVE_THE_DATA:
            raise _too_long(label)
        if cells:
            # A million pairs name the same few thousand photos, so equal texts share one string.
            # `Typed` cells are left alone, because equal texts may have different values or formats.
            table.rows.append(tuple(interned.setdefault(cell, cell) if type(cell) is str else cell for cell in cells))
            table.numbers.append(number)
            table.widths.append(width)
    return table


def _decoded(content: bytes, label: str, encoding: str | None) -> tuple[str, bool]:
    """Return the text, and whether it was assumed to be Windows-1252."""
    if max(content.count(b"\n"), content.count(b"\r")) > MAX_ROWS + ROWS_ABOVE_THE_DATA:
        raise _too_long(label)
    try:
        used = encoding or chardet.detect(content, include_encodings=ENCODINGS, max_bytes=len(content) + 1)["encoding"]
        # If no encoding was detected, the made-up name raises a LookupError.
        text = content.decode(used or "no text").removeprefix("\ufeff")
    except (LookupError, ValueError):
        raise InvalidInputError(
            f"{label} is not a table in {encoding or 'a usual encoding'}. Save it as UTF-8 CSV, or name its encoding.",
            flags="The option is --encoding.",
        ) from None
    is_assumed = encoding is None and not str(used).lower().startswith("utf") and not content.isascii()
    return text, is_assumed


def _text_rows(text: str, label: str) -> Iterator[list[str]]:
    lines = re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text)
    declared = re.fullmatch(r'"?sep=(.)"?\s*', lines[0], re.IGNORECASE) if lines else None
    if declared:
        separator = declared[1]
        lines = lines[1:]
    else:
        sample = lines[: 2 * ROWS_ABOVE_THE_DATA]
        separator = max(_SEPARATORS, key=lambda candidate: _separator_score(sample, candidate))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=False)
    start = 0
    try:
        for cells in reader:
            spanned = lines[start : reader.line_num]
            start = reader.line_num
            if len(spanned) > 1 and "".join(spanned).count('"') % 2:
                raise csv.Error("a quotation mark is never closed")
            yield cells
    except csv.Error as error:
        raise InvalidInputError(f"{label} cannot be read as a table, near line {start:,}: {error}.") from error


def _separator_score(lines: Sequence[str], separator: str) -> tuple[int, int, int]:
    """Score a separator. The right one puts photos in cells of their own, and gives rows of equal length."""
    try:
        rows = [row for row in csv.reader(lines, delimiter=separator, skipinitialspace=True) if len(row) > 1]
    except csv.Error:
        return 0, 0, 0
    widths = list(map(len, rows))
    photo_cells = sum(looks_like_a_photo(cell) for row in rows for cell in row)
    rows_of_equal_width = max(map(widths.count, widths), default=0)
    return photo_cells, rows_of_equal_width, sum(widths)


def _from_workbook(content: bytes, label: str, sheet: str | None) -> Table:
    with _reading_sheets(content, label) as pages:
        chosen = _choose_sheet(pages, label, sheet)
        where = f"{label}, sheet {chosen.title!r}" if len(pages) > 1 else label
        rows = ([_read_cell(cell) for cell in row] for row in chosen.iter_rows())
        table = _build_table(where, rows)
        # Every row counts as whole: a workbook does not store blank cells, and cannot be opened if it is cut off.
        return replace(table, widths=[MAX_COLUMNS] * len(table.rows), has_types=True)


@contextmanager
def _reading_sheets(content: bytes, label: str) -> Iterator[list[Any]]:
    """Yield a workbook's sheets. They are read lazily, so an error in the block also means a damaged file."""
    import openpyxl

    try:
        _check_size_of_workbook(content, label)
        # openpyxl warns about styles and other things that do not matter here.
        with warnings.catch_warnings(action="ignore"):
            workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            pages = workbook.worksheets
            if not pages:
                raise InvalidInputError(
                    f"{label} has no sheet that can be read. If it is a Strict Open XML Spreadsheet, "
                    "save it as an Excel Workbook (.xlsx) or as CSV."
                )
            for page in pages:
                page.reset_dimensions()  # Some programs write a wrong size, and rows past it would be lost.
            yield pages
    except InvalidInputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise.
        raise InvalidInputError(f"{label} is damaged, or is not an .xlsx workbook.") from error


def _check_size_of_workbook(content: bytes, label: str) -> None:
    """Check the limits on the raw bytes, because openpyxl loads all styles, texts and a whole row at once."""
    with zipfile.ZipFile(io.BytesIO(content)) as workbook:
        inflated = sum(member.file_size for member in workbook.infolist())
        if inflated > MAX_BYTES:
            raise InvalidInputError(f"{label} inflates past the limit of {MAX_BYTES // 10**9} GB. Save it as CSV.")
        if inflated > max(_ALWAYS_ALLOWED_BYTES, MAX_INFLATION * len(content)):
            raise InvalidInputError(
                f"{label} inflates past the limit of {MAX_INFLATION} times its size. Save it as CSV."
            )
        sheet_files = [name for name in workbook.namelist() if re.search(r"worksheets/[^/]*\.xml$", name)]
        for name in sheet_files:
            with workbook.open(name) as sheet:
                tags = 0
                while piece := sheet.read(2**16):
                    tags = 0 if _ROW_TAG.search(piece) else tags + piece.count(b"<")
                    if tags > _MAX_TAGS_IN_A_ROW:
                        raise InvalidInputError(f"{label} has a row over the limit of {MAX_COLUMNS:,} columns.")


def _likely_sheets(pages: list[Any]) -> list[Any]:
    """Return the visible sheets that list photos, or else the first visible sheet."""

    def lists_photos(page: Any) -> bool:
        rows = islice(page.iter_rows(values_only=True), ROWS_ABOVE_THE_DATA)
        return page.sheet_state == "visible" and any(looks_like_a_photo(str(cell)) for row in rows for cell in row)

    visible = [page for page in pages if page.sheet_state == "visible"]
    return [page for page in pages if lists_photos(page)] or visible[:1] or pages[:1]


def _choose_sheet(pages: list[Any], label: str, wanted: str | None) -> Any:
    if wanted is None:
        fitting = _likely_sheets(pages)
    else:
        fitting = [page for page in pages if page.title.strip().casefold() == wanted.strip().casefold()]
    if len(fitting) != 1:
        cause = "lists photos on several sheets" if wanted is None else f"has no sheet {wanted!r}"
        raise InvalidInputError(
            f"{label} {cause}. Its sheets are {', '.join(repr(page.title) for page in pages)}.",
            flags="Choose with --sheet.",
        )
    return fitting[0]


def _read_cell(cell: Any) -> str:
    if isinstance(cell.value, str | None):
        return _shown(cell)
    return Typed.of(_shown(cell), cell.value, cell.number_format)


def _shown(cell: Any) -> str:
    """Return the cell's text as Excel shows it, for the simple formats."""
    value = cell.value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float) and value == int(value):
        # A format such as 00000 pads with leading zeros.
        width = len(cell.number_format) if set(cell.number_format) == {"0"} else 0
        return str(int(value)).zfill(width)
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    return "" if value is None else str(value)
