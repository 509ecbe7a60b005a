"""Reading a column of dates without guessing."""

import re
from datetime import date, datetime, timedelta
from typing import Literal

from dateutil import parser

from facesim.errors import InvalidInputError

DateOrder = Literal["dmy", "mdy"]
# A day that is merely unknown, such as "TBD" or "#N/A", must not clear an expiry.
_NO_DATE = {"", "-", "\u2013", "\u2014", "n/a", "na", "none", "null", "nan", "nat", "never", "unlimited", "permanent"}
# MySQL writes this where there is no date.
_NO_DATE |= {"0000-00-00", "0000-00-00 00:00:00"}
# Excel counts days from here. A cell that has lost its date format shows that count.
_EXCEL_EPOCH = date(1899, 12, 30)
_EXCEL_DAYS = range(20_000, 80_000)
_ENDS_IN_A_CENTURY = re.compile(r"[-./ ,](19|20)$")
_ENDS_IN_A_SHORT_YEAR = re.compile(r"(?!.*\d{4}).*[-./ ,]\d\d")


def dates_in(cells: list[str], order: DateOrder | None, where: str) -> list[date | InvalidInputError | None]:
    """Return each cell's date, None if it stands for no date, or an error that says why it is not a date.

    A date that can be read in two ways raises, unless `order` is given or other cells of the column show it.
    """
    readings = {cell: _readings(cell.strip()) for cell in dict.fromkeys(cells)}
    # A cell such as 30/06/2027 is a date in only one order, which shows the order of the column.
    evident_orders = {next(iter(by_order)) for by_order in readings.values() if len(by_order) == 1}
    if order is None and len(evident_orders) == 1:
        [order] = evident_orders
    for cell, by_order in readings.items():
        if order is None and len(set(by_order.values())) > 1:
            raise InvalidInputError(
                f"{where}: {cell!r} could be {by_order['dmy']} or {by_order['mdy']}, so the date order must be given.",
                flags="Choose with --date-order dmy or mdy.",
            )

    def meaning(cell: str) -> date | InvalidInputError | None:
        if cell.strip().casefold() in _NO_DATE:
            return None
        by_order = readings[cell]
        day = by_order.get(order) if order else next(iter(by_order.values()), None)
        return day or InvalidInputError(f"{cell[:60]!r} is not a whole date, such as 2027-06-30.")

    return list(map(meaning, cells))


def seems_cut_off(cells: list[str]) -> bool:
    """Say whether a column's last date has lost its end, as `30/06/20` from `30/06/2029`, or `2029-06-3`."""
    *others, last = (cell.strip() for cell in cells)
    if _ENDS_IN_A_CENTURY.search(last) and not re.search(r"\d{4}", last):
        return not any(_ENDS_IN_A_SHORT_YEAR.fullmatch(cell) for cell in others)
    if re.fullmatch(r"\d{4}[-./]\d\d[-./][1-3]", last):
        return not any(re.fullmatch(r"\d{4}[-./]\d\d?[-./]\d", cell) for cell in others)
    return False


def _readings(text: str) -> dict[DateOrder, date]:
    """Return the date that the text means in each order in which it is a valid date."""
    day: date | None
    text = re.sub(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+", "", text, flags=re.IGNORECASE)
    # dateutil swaps a day and a month that do not fit the order that it was given, and does not say so. A column's
    # order could then not be told from its other cells, so these are read here.
    if numbers := re.fullmatch(r"(\d{1,2}) ?[-./] ?(\d{1,2}) ?[-./] ?(\d{4}|[0-6]\d)\.?(,?[ T].*)?", text):
        first, second, year = map(int, numbers.groups()[:3])
        if year < 100:
            year += 2000
        days: dict[DateOrder, date | None] = {"dmy": _day(year, second, first), "mdy": _day(year, first, second)}
        return {order: day for order, day in days.items() if day}
    serial = text.removesuffix(".0")
    if len(serial) == 5 and serial.isdecimal() and int(serial) in _EXCEL_DAYS:
        day = _EXCEL_EPOCH + timedelta(days=int(serial))
    else:
        # Any other text is unambiguous only if it begins with its year or spells out its month.
        day = _parsed(text) if re.match(r"\d{4}(\d{4})?(\D|$)|.*[A-Za-z]{3}", text) else None
    return {"dmy": day, "mdy": day} if day else {}


def _day(year: int, month: int, day: int) -> date | None:
    try:
        return date(year, month, day)
    except ValueError:
        return None


def _parsed(text: str) -> date | None:
    """Parse a complete date. dateutil fills in missing parts, so it is asked twice, with different defaults."""
    try:
        days = {
            parser.parse(text, default=datetime(year, month, month), ignoretz=True).date()
            for year, month in ((2000, 1), (2004, 3))
        }
    except (ValueError, OverflowError):
        return None
    return days.pop() if len(days) == 1 else None
