"""Excel workbooks. Text is written as text, whatever it starts with."""

import math
import re
import shutil
from collections.abc import Iterable, Iterator
from datetime import date, datetime, time, timedelta
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl
import xlsxwriter

from pavecast.errors import LimitError, quoted
from pavecast.scratch import scratch_folder
from pavecast.tables.cells.text import as_text, text_of
from pavecast.tables.formats import WORKBOOK_ROWS, too_long_for_a_workbook
from pavecast.tables.sinks.joining import summary_frame
from pavecast.tables.sinks.run_description import ABOUT, ANSWERS, RESULTS, TOTALS, YEARS, RunDescription
from pavecast.tables.sinks.us_units import in_units
from pavecast.tables.sources.source import Origin

_MOST_COLUMNS = 16_384
_LONGEST_TEXT = 32_767
_MOST_DIGITS = 15
_FIRST_YEAR = 1900
_WIDTH_CHARACTERS = (11, 40)
# No leading zero and no exponent: 007 and 1E5 are more likely names.
_NUMERAL = re.compile(r"(-?(?:0|[1-9][0-9]*)(?:\.([0-9]+))?)(%?)")


def write_workbook(
    frames: Iterable[pl.DataFrame], file: BinaryIO, origin: Origin, report: RunDescription | None
) -> None:
    with scratch_folder() as scratch, Path(scratch, "packed").open("w+b") as packed:
        settings = {"constant_memory": True, "tmpdir": scratch, "remove_timezone": True, "use_zip64": True}
        try:
            with xlsxwriter.Workbook(packed, settings) as workbook:
                _fill(workbook, iter(frames), origin, report)
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
        packed.seek(0)
        shutil.copyfileobj(packed, file)


def _fill(
    workbook: Any, frames: Iterator[pl.DataFrame], origin: Origin, report: RunDescription | None
) -> None:
    first = next(frames)
    views = {_SheetWriter(workbook, RESULTS, origin): first.columns}
    if report:
        keys = [name for name in origin.keys if name in first.columns]
        for title, names in (
            (ANSWERS, report.answers_among(first.columns)),
            (YEARS, report.years_among(first.columns)),
        ):
            if names:
                views[_SheetWriter(workbook, title, origin, for_people=True)] = list(
                    dict.fromkeys(keys + names)
                )
    for frame in chain([first], frames):
        for sheet, names in views.items():
            sheet.append(frame[names])
    if report:
        if summary := report.summary:
            totals = in_units(summary_frame(summary.rows()), report.units)
            _SheetWriter(workbook, TOTALS, Origin(), for_people=True).append(totals)
        facts = [*report.about().items(), *(("Note", note) for note in (summary.notes() if summary else ()))]
        _SheetWriter(workbook, ABOUT, Origin()).append(
            pl.DataFrame(facts, ["setting", "value"], orient="row")
        )
        workbook.get_worksheet_by_name(ABOUT).set_column(0, 1, _WIDTH_CHARACTERS[1])
        workbook.get_worksheet_by_name(ANSWERS).activate()


class _SheetWriter:
    """A sheet `for_people` shows two decimals, and keeps its first column in view."""

    def __init__(self, workbook: Any, title: str, origin: Origin, *, for_people: bool = False) -> None:
        self._sheet, self._origin, self._row = workbook.add_worksheet(title), origin, 0
        self._rounded = workbook.add_format({"num_format": "#,##0.00"}) if for_people else None
        self._bold = workbook.add_format({"bold": True})
        self._day = workbook.add_format({"num_format": "yyyy-mm-dd"})
        self._moment = workbook.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        self._clock = workbook.add_format({"num_format": "hh:mm:ss"})
        self._duration = workbook.add_format({"num_format": "[h]:mm:ss"})
        self._percent = workbook.add_format({"num_format": "0.0##%"})

    def append(self, frame: pl.DataFrame) -> None:
        names = frame.columns
        if self._row == 0:
            self._start(names)
        if self._row + frame.height > WORKBOOK_ROWS + 1:
            raise too_long_for_a_workbook()
        columns = [cells if _has_cell_type(cells.dtype) else as_text(cells) for cells in frame]
        for values in zip(*(cells.to_list() for cells in columns), strict=True):
            for place, value in enumerate(values):
                if value is not None:
                    self._write(place, names[place], value)
            self._row += 1

    def _start(self, names: list[str]) -> None:
        if len(names) > _MOST_COLUMNS:
            raise LimitError(f"A workbook holds {_MOST_COLUMNS:,} columns; write .csv or .parquet instead")
        least, most = _WIDTH_CHARACTERS
        for place, name in enumerate(names):
            self._sheet.set_column(place, place, min(max(len(name) + 2, least), most))
            self._write_text(place, name, self._bold)
        self._sheet.freeze_panes(1, int(self._rounded is not None))
        self._row = 1

    def _write(self, place: int, name: str, value: Any) -> None:
        sheet, row = self._sheet, self._row
        if isinstance(value, str):
            if not (name in self._origin.numerals and self._write_numeral(place, name, value)):
                self._write_text(place, value)
        elif isinstance(value, bool):
            sheet.write_boolean(row, place, value)
        elif isinstance(value, time):
            sheet.write_datetime(row, place, value, self._clock)
        elif isinstance(value, timedelta):
            sheet.write_number(row, place, value / timedelta(days=1), self._duration)
        elif isinstance(value, date) and value.year >= _FIRST_YEAR:
            sheet.write_datetime(
                row, place, value, self._moment if isinstance(value, datetime) else self._day
            )
        elif (isinstance(value, float) and math.isfinite(value)) or (
            isinstance(value, int) and abs(value) < 10**_MOST_DIGITS
        ):
            sheet.write_number(row, place, value, self._rounded if isinstance(value, float) else None)
        elif value == value:
            self._write_text(place, text_of(value) or "")

    def _write_numeral(self, place: int, name: str, text: str) -> bool:
        """Write text as a number if that loses nothing."""
        if not (found := _NUMERAL.fullmatch(text)):
            return False
        digits, decimals, percent = found.groups()
        exact = len(digits) <= _MOST_DIGITS and digits != "-0" and not (decimals or "").endswith("0")
        if not (exact or name in self._origin.measures) or not math.isfinite(number := float(digits)):
            return False
        self._sheet.write_number(self._row, place, *((number / 100, self._percent) if percent else (number,)))
        return True

    def _write_text(self, place: int, text: str, *style: Any) -> None:
        if len(text) > _LONGEST_TEXT:
            raise LimitError(
                f"A workbook's cell holds {_LONGEST_TEXT:,} characters, and {quoted(text)} is longer; "
                "write another format"
            )
        if text.startswith("<r>") and text.endswith("</r>"):
            # The library takes such a string for its own markup, unless it comes in pieces.
            self._sheet.write_rich_string(self._row, place, text[0], text[1], text[2:], *style)
        else:
            self._sheet.write_string(self._row, place, text, *style)


def _has_cell_type(dtype: pl.DataType) -> bool:
    return (
        dtype.is_integer()
        or dtype.is_float()
        or dtype in (pl.Boolean, pl.Date, pl.Datetime, pl.Time, pl.Duration, pl.Object)
    )
