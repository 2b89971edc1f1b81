"""Reads any column of numbers, dates, lanes or directions, and holds it against its unit."""

from collections import Counter
from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from pavecast.checks import must_be
from pavecast.columns import Codes, Faults, Floats
from pavecast.errors import quoted
from pavecast.tables.cells.dates import DateColumn
from pavecast.tables.cells.lanes import direction_of, key_number, lane_number
from pavecast.tables.cells.numbers import DecimalMarks, NumberColumn
from pavecast.tables.cells.text import as_text, numbers_and_text, read_each
from pavecast.tables.cells.unit_checks import UnitChecks
from pavecast.tables.headers.layout import MatchedHeader
from pavecast.tables.options import TableOptions
from pavecast.tables.sources.source import Chunk
from pavecast.units import in_unit, is_possible, units_of


class ValueReader:
    """For one table. `sample` gives its first rows, which only columns of text need."""

    def __init__(self, sample: Callable[[], pl.DataFrame], options: TableOptions) -> None:
        self._sample, self._options = sample, options
        self.units = UnitChecks()
        self.number_of: dict[str, Callable[[str], float]] = {
            "lane": lane_number,
            "direction": partial(direction_of, with_chainage=options.with_chainage),
        }
        self._marks: DecimalMarks | None = None
        self._dates: dict[str, DateColumn] = {}
        self._words: Counter[str] = Counter()
        self._first_word: dict[str, str] = {}

    def notes(self) -> list[str]:
        return [
            f"{quoted(header)} has text in {count:,} {'cell' if count == 1 else 'cells'}, taken as missing; "
            f"the first is {self._first_word[header]}"
            for header, count in self._words.items()
        ]

    def refuse_contradiction(self) -> None:
        if self._marks:
            self._marks.refuse_contradiction()

    def standard(self, matched: MatchedHeader, chunk: Chunk, faults: Faults) -> Floats:
        """One column in its standard unit."""
        values = self.written(matched, chunk, faults)
        self.units.check(matched, chunk.cells.get_column(matched.header), values)
        field, unit = matched.meaning.field, matched.meaning.unit
        if unit is None or unit is units_of(field)[0]:
            return values
        faults.add(~is_possible(field, unit, values) & ~np.isnan(values), field.name, _must_be(matched))
        return unit.to_standard(values)

    def written(self, matched: MatchedHeader, chunk: Chunk, faults: Faults) -> Floats:
        """One column in the unit that it is written in. A cell that cannot be read fails its row."""
        field, cells = matched.meaning.field, chunk.cells.get_column(matched.header)
        if field.kind != "date" and cells.dtype.is_numeric():
            values = (cells if cells.dtype == pl.Float64 else cells.cast(pl.Float64)).to_numpy()
        else:
            values = self._parse(matched, cells, chunk.rows)
            self._count_words(cells, values, chunk.rows)
        if (unreadable := np.isinf(values)).any():
            faults.add(unreadable, field.name, _must_be(matched))
            values = np.where(unreadable, np.nan, values)
        return values

    def _parse(self, matched: MatchedHeader, cells: pl.Series, rows: Codes) -> Floats:
        field, header = matched.meaning.field, matched.header
        if field.kind == "date":
            if header not in self._dates:
                self._dates[header] = DateColumn(self._sample()[header], self._options.date_order)
            return self._dates[header].read(cells, rows)
        if cells.dtype == pl.Boolean:
            unreadable: Floats = np.where(cells.is_null().to_numpy(), np.nan, np.inf)
            return unreadable
        if number_of := self.number_of.get(field.name):
            return read_each(as_text(cells), partial(key_number, number_of) if field.is_key else number_of)
        self._marks = self._marks or DecimalMarks(self._sample(), self._options.decimal)
        typed, text = numbers_and_text(cells)
        parsed = NumberColumn(matched, self._marks).read(text, rows)
        return parsed if typed is None else np.where(np.isnan(typed), parsed, typed)

    def _count_words(self, cells: pl.Series, values: Floats, rows: Codes) -> None:
        missing = np.isnan(values)
        if np.count_nonzero(missing) == cells.null_count():
            return
        text = as_text(cells)
        words = np.flatnonzero(missing & (text.str.strip_chars() != "").fill_null(False).to_numpy())
        if words.size:
            self._words[cells.name] += words.size
            first = f"{quoted(text[int(words[0])])} in row {rows[words[0]]:,}"
            self._first_word.setdefault(cells.name, first)


def _must_be(matched: MatchedHeader) -> str:
    """The limits are in the column's own unit."""
    field, unit = matched.meaning.field, matched.meaning.unit
    return must_be(in_unit(field, unit) if unit and unit is not units_of(field)[0] else field)
