"""A date in any of its usual spellings, as days since 1970-01-01. Files and JSON share these rules.

A month alone stands for its 15th, and a year for 1 July. Day and month are never guessed.
"""

import math
import re
from datetime import date, datetime
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

EPOCH = date(1970, 1, 1)
# With its zone, if it has one. The day is the one written, wherever that was.
TIME_OF_DAY = (
    r"(?:^|[t ,])\s*[0-9]{1,2}:[0-9]{2}[0-9:.,]*(?: ?[ap]\.?m\.?)?(?: ?(?:z|utc|gmt))?(?: ?[+-][0-9:]{2,5}$)?"
)
_SPREADSHEET_EPOCH_DAYS = (date(1899, 12, 30) - EPOCH).days
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)|(\d{4})(\d\d)(\d\d)")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)")
# A point is left out after the year, where 2020.5 is more likely a decimal.
_MONTH = (
    re.compile(r"(?P<year>\d{4})[-/](?P<month>\d\d?)"),
    re.compile(r"(?P<month>\d\d?)[-/.](?P<year>\d{4})"),
)
_ISO_WEEK = re.compile(r"\d{4}-?w\d\d-?\d")
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\W*")
_YEAR = re.compile(r"((?:19|20|21)\d\d)(?:\.0)?")
_SPREADSHEET_SERIAL = re.compile(r"([1-7]\d{4})(?:[.,]\d*)?")
_LAST_SHORT_YEAR_OF_THIS_CENTURY = 49
_MID_MONTH, _LONGEST_TEXT = 15, 100


class UnknownOrderError(Exception):
    def __init__(self, text: str, reason: str) -> None:
        self.text, self.reason = text, reason


def days_of(given: str, given_order: str | None = None, column_order: str | None = None) -> float:
    """NaN for words, which are a missing value, and infinity for a garbled date.

    `given_order` is the user's word on day and month, and `column_order` what other dates have proved.
    """
    if len(given) > _LONGEST_TEXT:
        return math.inf
    text = _day_alone(given)
    try:
        if found := _YEAR_FIRST.fullmatch(text):
            day = date(*(int(part) for part in found.groups() if part))
        elif found := _YEAR_LAST.fullmatch(text):
            first, second, year = int(found[1]), int(found[2]), _full_year(int(found[3]), len(found[3]) == 4)
            is_day_first = (given_order or _order_of(given, found, column_order)) == "dmy"
            day = date(year, second, first) if is_day_first else date(year, first, second)
        elif found := _YEAR.fullmatch(text):
            day = date(int(found[1]), 7, 1)
        elif found := _SPREADSHEET_SERIAL.fullmatch(text):
            return int(found[1]) + _SPREADSHEET_EPOCH_DAYS
        elif found := _MONTH[0].fullmatch(text) or _MONTH[1].fullmatch(text):
            day = date(int(found["year"]), int(found["month"]), _MID_MONTH)
        elif _ISO_WEEK.fullmatch(text):
            day = date.fromisoformat(text.upper())
        elif not re.search(r"\d", given):
            return math.nan
        else:
            day = _with_a_month_name(text)
    except ValueError, OverflowError:
        return math.inf
    return (day - EPOCH).days


def proven_order(text: str) -> str | None:
    if not (found := _YEAR_LAST.fullmatch(_day_alone(text[:_LONGEST_TEXT]))):
        return None
    first, second = int(found[1]), int(found[2])
    return "dmy" if second <= 12 < first else "mdy" if first <= 12 < second else None


def _day_alone(text: str) -> str:
    text = re.sub(TIME_OF_DAY, " ", text.lower()) if ":" in text else text.lower()
    return _WEEKDAY.sub("", text.strip(" ,"))


def _order_of(text: str, found: re.Match[str], column_order: str | None) -> str:
    if len(found[3]) == 2:
        raise UnknownOrderError(text, "does not show which part is the day, the month and the year")
    proven = proven_order(text)
    if proven and column_order and proven != column_order:
        raise UnknownOrderError(text, "has day and month the other way round from the first rows")
    first, second = int(found[1]), int(found[2])
    if not (proven or column_order) and first != second and min(first, second) > 0 and first <= 12:
        raise UnknownOrderError(text, "can have the day or the month first")
    return proven or column_order or "dmy"


def _with_a_month_name(text: str) -> date:
    parser = _parser()
    if not any(map(parser.info.month, re.findall("[a-z]+", text))):
        raise ValueError
    # The parser fills in what is missing from a default, so a missing year shows as that default's.
    day: date = parser.parse(text, default=datetime(1, 1, _MID_MONTH), ignoretz=True).date()
    if day.year == 1:
        raise ValueError
    return day


@cache
def _parser() -> Any:
    # Few tables spell out their months, and the others need not pay for this library's start-up.
    from dateutil.parser import parser, parserinfo

    class FixedCentury(parserinfo):
        """The library would choose the century of a short year by today's date."""

        def convertyear(self, year: int, century_specified: bool = False) -> int:
            return _full_year(year, century_specified)

    return parser(FixedCentury(dayfirst=True))


def _full_year(year: int, has_century: bool) -> int:
    if has_century or year >= 100:
        return year
    return year + (2000 if year <= _LAST_SHORT_YEAR_OF_THIS_CENTURY else 1900)


def span_of_dates(days: NDArray[np.float64]) -> tuple[str, str] | None:
    """The first and the last, as YYYY-MM-DD. NaN is no date."""
    if not (days := days[~np.isnan(days)]).size:
        return None
    return str(np.datetime64(int(days.min()), "D")), str(np.datetime64(int(days.max()), "D"))
