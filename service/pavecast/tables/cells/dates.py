"""Dates as days since 1970-01-01. Day and month are never guessed."""

import math
import re
from datetime import date

import numpy as np
import polars as pl

from pavecast.columns import Codes, Floats
from pavecast.errors import InputError, quoted
from pavecast.tables.cells.text import as_text, read_each, read_labels

EPOCH = date(1970, 1, 1)
_SPREADSHEET_EPOCH_DAYS = (date(1899, 12, 30) - EPOCH).days
_MONTHS = "january february march april may june july august september october november december"
_MONTH_OF = {
    name[:length]: number for number, name in enumerate(_MONTHS.split(), 1) for length in (3, 4, len(name))
}
_TIME_OF_DAY = r"[Tt ] ?[0-9]{1,2}:[0-9]{2}.*$"
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)|(\d{4})(\d\d)(\d\d)")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)")
_DAY_MONTH_NAME = re.compile(r"(?P<day>\d\d?)(?:st|nd|rd|th)?\W*(?P<month>[a-z]+)\W*(?P<year>\d{4}|\d\d)")
_MONTH_NAME_DAY = re.compile(r"(?P<month>[a-z]+)\W*(?P<day>\d\d?)(?:st|nd|rd|th)?\W+(?P<year>\d{4})")
_ORDER_IN_A_HEADER = re.compile(r"\b(?:(?P<day_first>dd?\W?mm?)|mm?\W?dd?)\W?yy", re.IGNORECASE)
_YEAR = re.compile(r"((?:19|20|21)\d\d)(?:\.0)?")
_SPREADSHEET_SERIAL = re.compile(r"([1-7]\d{4})(?:[.,]\d*)?")
_LAST_SHORT_YEAR_OF_THIS_CENTURY = 49


class DateColumn:
    """Reads one column. Day or month first is the user's word, or else what the first rows prove."""

    def __init__(self, sample: pl.Series, given_order: str | None) -> None:
        self._header, stated = sample.name, _ORDER_IN_A_HEADER.search(sample.name)
        self._given = given_order or (stated and ("dmy" if stated["day_first"] else "mdy"))
        texts = [] if sample.dtype.is_temporal() else read_labels(_without_time(sample)).names
        proven = {_proven_order(found) for text in texts if (found := _YEAR_LAST.fullmatch(text))} - {None}
        self._order = proven.pop() if len(proven) == 1 else None

    def read(self, cells: pl.Series, rows: Codes) -> Floats:
        if cells.dtype in (pl.Date, pl.Datetime):
            return cells.dt.date().to_physical().cast(pl.Float64).to_numpy()
        text = _without_time(cells)
        try:
            return read_each(text, self._days)
        except _UnknownOrderError as error:
            row = rows[np.argmax(text.eq_missing(error.text).to_numpy())]
            raise InputError(
                f"{quoted(error.text)} in row {row:,} of {quoted(self._header)} {error.reason}; "
                "add --date-order dmy or --date-order mdy"
            ) from None

    def _days(self, given: str) -> float:
        text = given.lower()
        if found := _YEAR_FIRST.fullmatch(text):
            return _days_of(*(int(part) for part in found.groups() if part))
        if found := _YEAR_LAST.fullmatch(text):
            first, second = int(found[1]), int(found[2])
            day, month = (first, second) if self._order_for(found) == "dmy" else (second, first)
            return _days_of(_full_year(found[3]), month, day)
        if found := _DAY_MONTH_NAME.fullmatch(text) or _MONTH_NAME_DAY.fullmatch(text):
            return _days_of(_full_year(found["year"]), _MONTH_OF.get(found["month"], 0), int(found["day"]))
        if found := _YEAR.fullmatch(text):
            return _days_of(int(found[1]), 7, 1)
        if found := _SPREADSHEET_SERIAL.fullmatch(text):
            return int(found[1]) + _SPREADSHEET_EPOCH_DAYS
        return math.inf if re.search(r"\d", text) else math.nan

    def _order_for(self, found: re.Match[str]) -> str:
        if self._given:
            return self._given
        if len(found[3]) == 2:
            raise _UnknownOrderError(found[0], "does not show which part is the day, the month and the year")
        proven = _proven_order(found)
        if proven and self._order and proven != self._order:
            raise _UnknownOrderError(found[0], "has day and month the other way round from the first rows")
        first, second = int(found[1]), int(found[2])
        if not (proven or self._order) and first != second and min(first, second) > 0 and first <= 12:
            raise _UnknownOrderError(found[0], "can have the day or the month first")
        return proven or self._order or "dmy"


class _UnknownOrderError(Exception):
    def __init__(self, text: str, reason: str) -> None:
        self.text, self.reason = text, reason


def _without_time(cells: pl.Series) -> pl.Series:
    text = as_text(cells).str.strip_chars()
    return text.str.replace(_TIME_OF_DAY, "") if text.str.contains(":", literal=True).any() else text


def _proven_order(found: re.Match[str]) -> str | None:
    first, second = int(found[1]), int(found[2])
    return "dmy" if second <= 12 < first else "mdy" if first <= 12 < second else None


def _full_year(digits: str) -> int:
    year = int(digits)
    return year if len(digits) == 4 else year + (2000 if year <= _LAST_SHORT_YEAR_OF_THIS_CENTURY else 1900)


def _days_of(year: int, month: int, day: int) -> float:
    try:
        return (date(year, month, day) - EPOCH).days
    except ValueError:
        return math.inf
