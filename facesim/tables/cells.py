"""Cells that are numbers or dates in the user's spreadsheet, and should be so again in ours."""

import re
from datetime import date, datetime
from typing import Self

# Text with leading zeros, or with more digits than a spreadsheet keeps, is an id and does not count as a number.
_NUMBER = re.compile(r"(?!-0\.?0*$)-?(0|[1-9]\d{0,10})(\.(?P<decimals>\d{1,9}))?", re.ASCII)
_MAX_DIGITS = 15
_DATE = re.compile(r"(19|2\d)\d\d-\d\d-\d\d(?P<time> \d\d:\d\d(:\d\d)?)?", re.ASCII)


class Typed(str):
    """The text of a cell, which remembers the cell's value and how it was displayed."""

    value: object
    number_format: str

    @classmethod
    def of(cls, text: str, value: object, number_format: str) -> Self:
        cell = cls(text)
        cell.value = value
        cell.number_format = number_format
        return cell


def typed_column(cells: list[str]) -> list[str]:
    """Give types to a column of a text file, if every cell is a number or a date that can be read in only one way."""
    typed: dict[str, str] = {}
    for cell in dict.fromkeys(cells):
        converted = _typed(cell) if cell else cell
        if converted is None:
            return cells
        typed[cell] = converted
    return [typed[cell] for cell in cells]


def _typed(text: str) -> Typed | None:
    number = _NUMBER.fullmatch(text)
    if number and sum(map(str.isdigit, text)) <= _MAX_DIGITS:
        if decimals := number["decimals"]:
            return Typed.of(text, float(text), f"0.{'0' * len(decimals)}")
        return Typed.of(text, int(text), "0")
    if day := _DATE.fullmatch(text):
        try:
            if day["time"]:
                return Typed.of(text, datetime.fromisoformat(text), "yyyy-mm-dd hh:mm:ss")
            return Typed.of(text, date.fromisoformat(text), "yyyy-mm-dd")
        except ValueError:
            return None
    return None
