"""Turns a table's cells into the columns that a job takes. Every format and interface comes through here."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from pavecast.checks import must_be
from pavecast.columns import Codes, Floats, Sections
from pavecast.errors import InputError, quoted
from pavecast.fields import DAYS_A_YEAR
from pavecast.jobs.contract import GROUP
from pavecast.tables.cells.dates import EPOCH, DateColumn
from pavecast.tables.cells.lanes import direction_of, key_number, lane_number
from pavecast.tables.cells.numbers import DecimalMarks, NumberColumn
from pavecast.tables.cells.text import as_text, numbers_and_text, read_each, read_labels
from pavecast.tables.headers import SURFACING_DATE, split_lane, squashed, vocabulary_of
from pavecast.tables.layout import Layout, Place, Wanted, find_layout, mapping_flag, unit_flags
from pavecast.tables.options import TableOptions
from pavecast.tables.sources.source import DAMAGE_MESSAGES, SAMPLE_ROWS, Chunk, Origin
from pavecast.tables.units import is_doubtful, is_possible, units_of
from pavecast.tables.wide import WideReport

_MOST_HEADER_TEXT_KEPT = 10_000


@dataclass(slots=True)
class Batch:
    """Some rows: as they came, as a job takes them, and their numbers as the user sees them in the file."""

    kept: pl.DataFrame
    sections: Sections
    row_numbers: Codes
    id_header: str | None
    origin: Origin = field(default_factory=Origin)
    notes: list[str] = field(default_factory=list)

    def ids(self) -> list[Any] | None:
        """The ids as text, or None if the table has no such column."""
        return None if self.id_header is None else as_text(self.kept[self.id_header]).to_list()

    def answered(self, rows: Codes | None, sections: Sections) -> "Batch":
        """Only the rows that `Job.gather` chose."""
        if rows is None:
            return self
        return replace(self, kept=self.kept[rows], sections=sections, row_numbers=self.row_numbers[rows])


class Plan(NamedTuple):
    wide: WideReport | None
    layout: Layout


def plan_of(headers: tuple[str, ...], wanted: Wanted, options: TableOptions) -> Plan:
    """What the headers alone decide. Callers tend to repeat theirs, so a usual table's plan is kept."""
    is_usual = sum(map(len, headers)) <= _MOST_HEADER_TEXT_KEPT
    return (_plan if is_usual else _plan.__wrapped__)(headers, wanted, options)


@lru_cache(maxsize=64)
def _plan(headers: tuple[str, ...], wanted: Wanted, options: TableOptions) -> Plan:
    vocabulary = vocabulary_of(wanted.fields, options.column)
    known = {squashed(text) for header in headers for text in (header, split_lane(header)[1])}
    for header in vocabulary.mappings:
        if squashed(header) not in known:
            raise InputError(f"--column names {quoted(header)}, but the table has no such header")
    wide = WideReport.find(headers, vocabulary, wanted, options)
    return Plan(wide, find_layout(wide.headers_to_read if wide else headers, vocabulary, wanted, options))


class Reader:
    """Reads one table. All that it decides comes from the headers and the first rows, whatever the chunks."""

    def __init__(self, first: Chunk, plan: Plan, wanted: Wanted, options: TableOptions) -> None:
        self.wide, self.layout = plan
        self.rows_read = 0
        self._first, self._options = first, options
        self._wanted_names = {field.name for field in wanted.fields}
        self._dates: dict[str, DateColumn] = {}
        self._unit_checked: set[str] = set()
        self._words: Counter[str] = Counter()
        self._first_word: dict[str, str] = {}

    @cached_property
    def _sample(self) -> pl.DataFrame:
        first = self._first.head(SAMPLE_ROWS).sound()
        return (self.wide.lengthen(first) if self.wide else first).cells

    @cached_property
    def _marks(self) -> DecimalMarks:
        return DecimalMarks(self._sample, self._options.decimal)

    @property
    def places(self) -> list[Place]:
        return [*self.layout.places.values(), *self.layout.ends.values()]

    def notes(self) -> list[str]:
        """What the user should know about the rows read so far."""
        counted = [
            f"{quoted(header)} has text in {count:,} {'cell' if count == 1 else 'cells'}, taken as missing; "
            f"the first is {self._first_word[header]}"
            for header, count in self._words.items()
        ]
        return [*(self.wide.notes if self.wide else ()), *self.layout.notes, *counted]

    def read(self, chunk: Chunk) -> Batch:
        if self.wide:
            chunk = self.wide.lengthen(chunk)
        sections = Sections(chunk.cells.height, {}, {})
        self.rows_read += sections.size
        kept, chunk = chunk.cells, chunk.sound()
        if chunk.damage is not None:
            for damage, message in DAMAGE_MESSAGES.items():
                sections.faults.add(chunk.damage == damage, "this row", message)
        for name, place in self.layout.places.items():
            if place.meaning.field.kind == "text":
                sections.labels[name] = read_labels(chunk.cells.get_column(place.header))
            elif not (name == "length_km" and self._length_is_from_chainage):
                sections.numbers[name] = self._numbers(place, chunk, sections)
        self._derive(chunk, sections)
        if self.layout.group_header is not None:
            sections.labels[GROUP] = read_labels(chunk.cells.get_column(self.layout.group_header))
        if "_marks" in self.__dict__:
            self._marks.refuse_contradiction()
        return Batch(kept, sections, chunk.rows, self.layout.id_header)

    @property
    def _length_is_from_chainage(self) -> bool:
        length = self.layout.places.get("length_km")
        stated = length is not None and length.meaning.unit is not None
        return "chainage_km" in self.layout.ends and "length_km" in self._wanted_names and not stated

    def _derive(self, chunk: Chunk, sections: Sections) -> None:
        """Work out the fields that the table holds in another form."""
        numbers, places, ends = sections.numbers, self.layout.places, self.layout.ends
        for name in ("lat", "lon"):
            if name in ends:
                start, end = numbers[name], self._numbers(ends[name], chunk, sections)
                numbers[name] = (np.fmin(start, end) + np.fmax(start, end)) / 2
        if self._length_is_from_chainage:
            end = self._numbers(ends["chainage_km"], chunk, sections)
            numbers["length_km"] = np.abs(end - numbers["chainage_km"]).round(9)
        if self._options.survey_date and "survey_date" not in places:
            numbers["survey_date"] = np.full(sections.size, float((self._options.survey_date - EPOCH).days))
        if SURFACING_DATE.name in places:
            days = numbers["survey_date"] - numbers.pop(SURFACING_DATE.name)
            sections.faults.add(days < 0, SURFACING_DATE.name, "is later than the survey date")
            numbers["age_years"] = days / DAYS_A_YEAR
        if "lane" in places and "direction" in self._wanted_names and self._lanes_have_sides:
            lanes = as_text(chunk.cells[places["lane"].header])
            numbers["direction"] = read_each(lanes, self._direction_of)

    @cached_property
    def _lanes_have_sides(self) -> bool:
        cells = self._sample[self.layout.places["lane"].header]
        if "direction" in self.layout.places or cells.dtype.is_numeric():
            return False
        return any(lane.side for text in read_labels(cells).names if (lane := split_lane(text)[0]))

    @property
    def _direction_of(self) -> partial[float]:
        return partial(direction_of, with_chainage=self._options.with_chainage)

    def _numbers(self, place: Place, chunk: Chunk, sections: Sections) -> Floats:
        """One column in its standard unit. A cell that cannot be read fails its row."""
        field, cells = place.meaning.field, chunk.cells.get_column(place.header)
        if field.kind != "date" and cells.dtype.is_numeric():
            values = (cells if cells.dtype == pl.Float64 else cells.cast(pl.Float64)).to_numpy()
        else:
            values = self._parse(place, cells, chunk.rows)
            self._count_words(cells, values, chunk.rows)
        if (unreadable := np.isinf(values)).any():
            sections.faults.add(unreadable, field.name, must_be(field))
            values = np.where(unreadable, np.nan, values)
        if not place.meaning.mapped and place.header not in self._unit_checked:
            self._check_unit(place, cells, values)
        return place.meaning.unit.to_standard(values) if place.meaning.unit else values

    def _parse(self, place: Place, cells: pl.Series, rows: Codes) -> Floats:
        field = place.meaning.field
        if field.kind == "date":
            if place.header not in self._dates:
                self._dates[place.header] = DateColumn(self._sample[place.header], self._options.date_order)
            return self._dates[place.header].read(cells, rows)
        if cells.dtype == pl.Boolean:
            return np.where(cells.is_null().to_numpy(), np.nan, np.inf)
        if field.name in ("lane", "direction"):
            number_of = lane_number if field.name == "lane" else self._direction_of
            return read_each(as_text(cells), partial(key_number, number_of) if field.is_key else number_of)
        typed, text = numbers_and_text(cells)
        parsed = NumberColumn(place, self._marks).read(text, rows)
        return parsed if typed is None else np.where(np.isnan(typed), parsed, typed)

    def _count_words(self, cells: pl.Series, values: Floats, rows: Codes) -> None:
        missing = np.isnan(values)
        if np.count_nonzero(missing) == cells.null_count():
            return
        text = as_text(cells)
        words = np.flatnonzero(missing & (text.str.strip_chars() != "").fill_null(False).to_numpy())
        if words.size:
            self._words[cells.name] += words.size
            self._first_word.setdefault(
                cells.name, f"{quoted(text[int(words[0])])} in row {rows[words[0]]:,}"
            )

    def _check_unit(self, place: Place, cells: pl.Series, values: Floats) -> None:
        """Judge by the first values that the column has."""
        field, stated = place.meaning.field, place.meaning.unit
        first = values[:SAMPLE_ROWS]
        if not (first := first[first == first]).size and not (first := values[values == values]).size:
            return
        self._unit_checked.add(place.header)
        if not is_doubtful(field, stated, first):
            return
        # Cells such as 0.5% and 10+000 carry their own unit.
        if not cells.dtype.is_numeric() and as_text(cells).str.contains(r"%|[0-9] ?\+").any():
            return
        assumed, median = stated or units_of(field)[0], np.median(first, keepdims=True)
        fitting = [unit for unit in units_of(field) if is_possible(field, unit, median)[0]]
        fitting.sort(key=lambda unit: unit is assumed)
        raise InputError(
            f"The values of {quoted(place.header)}, typically {median[0]:,.6g}, do not look like "
            f"{field.unit if assumed is units_of(field)[0] else assumed.suffix}; "
            f"say what they are with {unit_flags(place.header, field, fitting or units_of(field))}"
            + ("" if field.required else f", or leave them unread with {mapping_flag(place.header, '')}")
        )
