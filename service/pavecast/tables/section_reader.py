"""Turns a table's cells into the columns that a job takes. Every format and interface comes through here."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl

from pavecast.checks import age_from_dates, must_be
from pavecast.columns import Codes, Floats, Sections
from pavecast.dates import EPOCH
from pavecast.errors import InputError, quoted
from pavecast.fields import FIELDS, SURFACING_DATE
from pavecast.jobs.contract import GROUP
from pavecast.results import Column
from pavecast.tables.cells.codes import Codebook
from pavecast.tables.cells.dates import DateColumn
from pavecast.tables.cells.lanes import direction_of, key_number, lane_number
from pavecast.tables.cells.numbers import DecimalMarks, NumberColumn
from pavecast.tables.cells.text import as_text, numbers_and_text, read_each, read_labels
from pavecast.tables.cells.unit_checks import UnitChecks
from pavecast.tables.explaining import NO_MEASUREMENT, ROWS_SAMPLED, column_reading, hints, which_measurement
from pavecast.tables.headers.interpretation import Interpretation
from pavecast.tables.headers.layout import Place, Wanted
from pavecast.tables.headers.vocabulary import split_lane
from pavecast.tables.reading import (
    Question,
    QuestionError,
    Reading,
    SheetUse,
    collecting,
)
from pavecast.tables.sources.source import DAMAGE_MESSAGES, SAMPLE_ROWS, Chunk, Origin
from pavecast.units import in_unit, is_possible, units_of


@dataclass(slots=True)
class Batch:
    """Some rows: as they came, as a job takes them, and their numbers as the user sees them in the file."""

    kept: pl.DataFrame
    sections: Sections
    row_numbers: Codes
    id_header: str | None
    # Of the direction and the lane, where they only tell sections apart.
    key_headers: Mapping[str, str] = field(default_factory=dict)
    origin: Origin = field(default_factory=Origin)
    notes: list[str] = field(default_factory=list)
    reading: Callable[[], Reading] = Reading

    def ids(self) -> list[Any] | None:
        """The ids as text, or None if the table has no such column."""
        return None if self.id_header is None else as_text(self.kept[self.id_header]).to_list()

    def keys_at(self, row_numbers: Column) -> dict[str, Column]:
        """Those rows' direction and lane as they were written, since text such as NB is read as a hash."""
        rows = self.row_numbers.searchsorted(np.asarray(row_numbers))
        return {name: read_labels(self.kept[header])[rows] for name, header in self.key_headers.items()}

    def take(self, rows: slice | Codes) -> "Batch":
        return self.answered(rows, self.sections.take(rows))

    def answered(self, rows: slice | Codes | None, sections: Sections) -> "Batch":
        """Only the rows that `Job.gather` chose."""
        if rows is None:
            return self
        return replace(self, kept=self.kept[rows], sections=sections, row_numbers=self.row_numbers[rows])


class SectionReader:
    """Reads one table. All that it decides comes from the headers and the first rows, whatever the chunks."""

    def __init__(
        self,
        first: Chunk,
        interpretation: Interpretation,
        wanted: Wanted,
        sheets: Mapping[str, SheetUse] | None = None,
    ) -> None:
        self._export, self.additions, self.wide, self.layout, self._options, self._given = interpretation
        self._sheets = dict(sheets or {})
        self.rows_read = self._rows_of_other_lanes = 0
        self._first, self._wanted = first, wanted
        self._wanted_names = {field.name for field in wanted.fields}
        self._codes = Codebook(
            self._options.value, self.layout.places, bool(self._given.reading or self.layout.questions)
        )
        self._dates: dict[str, DateColumn] = {}
        self._units = UnitChecks()
        self._words: Counter[str] = Counter()
        self._first_word: dict[str, str] = {}

    def _prepared(self, chunk: Chunk) -> Chunk:
        chunk = self.additions.added_to(chunk)
        return self.wide.lengthen(chunk) if self.wide else chunk

    @cached_property
    def _sample(self) -> pl.DataFrame:
        return self._codes.decoded(self._prepared(self._first.head(SAMPLE_ROWS)).sound().cells)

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
        if count := self._rows_of_other_lanes:
            counted.append(
                f"Left out {count:,} of the rows, which are of other lanes than lane {self._wanted.lane}"
            )
        questions = map(str, self._open_questions())
        return [
            *(self.wide.notes if self.wide else ()),
            *self._export.notes,
            *self.layout.notes,
            *counted,
            *questions,
        ]

    def reading(self, blocking: Sequence[Question] = ()) -> Reading:
        places = {place.header: place for place in self.places}
        ids = self.layout.id_header, *self.additions.id_parts
        columns = [
            column_reading(cells, places.get(cells.name), cells.name in ids, self._units.length_unit)
            for cells in self._prepared(self._first.head(ROWS_SAMPLED)).cells
        ]
        questions = list(dict.fromkeys([*blocking, *self._open_questions()]))
        return Reading(self._sheets, columns, questions, self._given.as_saved())

    def _open_questions(self) -> list[Question]:
        """Those that stop nothing."""
        questions = [
            *(self.wide.questions if self.wide else ()),
            *self._hints.values(),
            *self._codes.questions(),
        ]
        if self._lacks_a_measurement and "iri_m_km" not in self._hints:
            read = {place.header for place in self.places}
            questions.append(which_measurement([x for x in self._first.cells.columns if x not in read]))
        return questions

    @property
    def _lacks_a_measurement(self) -> bool:
        is_read = "iri_m_km" in self.layout.places or bool(self.layout.questions)
        return self._wanted.job_name == "forecast" and "iri_m_km" in self._wanted_names and not is_read

    @cached_property
    def _hints(self) -> dict[str, Question]:
        return hints(self.layout.likely, self._sample) if self.layout.likely else {}

    def read(self, chunk: Chunk) -> Batch:
        chunk = self._prepared(chunk)
        sections = Sections(chunk.cells.height, {}, {})
        kept, chunk = chunk.cells, chunk.sound()
        chunk = replace(chunk, cells=self._codes.decoded(chunk.cells))
        if chunk.damage is not None:
            for damage, message in DAMAGE_MESSAGES.items():
                sections.faults.add(chunk.damage == damage, "this row", message)
        questions = list(self.layout.questions)
        if self._lacks_a_measurement and (hint := self._hints.get("iri_m_km")):
            questions += [Question(NO_MEASUREMENT), hint]
        for name, place in self.layout.places.items():
            if place.meaning.field.kind == "text":
                sections.labels[name] = read_labels(chunk.cells.get_column(place.header))
                self._codes.note_unknown(place, sections.labels[name])
            elif not (name == "length_km" and self._has_span):
                with collecting(questions):
                    sections.numbers[name] = self._numbers(place, chunk, sections)
        if not questions:
            with collecting(questions):
                self._derive(chunk, sections)
                if "_marks" in self.__dict__:
                    self._marks.refuse_contradiction()
        if questions:
            raise QuestionError(*questions, so_far=self.reading(questions))
        if self.layout.group_header is not None:
            sections.labels[GROUP] = read_labels(chunk.cells.get_column(self.layout.group_header))
        keys = {name: x.header for name, x in self.layout.places.items() if x.meaning.field.is_key}
        batch = self._of_the_surveyed_lane(Batch(kept, sections, chunk.rows, self.layout.id_header, keys))
        self.rows_read += batch.sections.size
        return batch

    def _of_the_surveyed_lane(self, batch: Batch) -> Batch:
        if self._wanted.lane is None:
            return batch
        lane, field = batch.sections.number("lane"), FIELDS["lane"]
        is_other = np.isin(lane, np.arange(field.low, field.high + 1)) & (lane != self._wanted.lane)
        self._rows_of_other_lanes += (count := int(np.count_nonzero(is_other)))
        return batch.take(np.flatnonzero(~is_other)) if count else batch

    def refuse_if_all_other_lanes(self) -> None:
        """Once every row has been read."""
        if self._rows_of_other_lanes and not self.rows_read:
            raise InputError(
                f"The table has no row of lane {self._wanted.lane}, which this model predicts from"
            )

    @property
    def _has_span(self) -> bool:
        return "chainage_km" in self.layout.ends and "length_km" in self._wanted_names

    def _lengths(self, chunk: Chunk, sections: Sections) -> Floats:
        """As given, or where none is, from the start and the end."""
        start, end = self.layout.places["chainage_km"], self.layout.ends["chainage_km"]
        span_km = np.abs(self._numbers(end, chunk, sections) - sections.numbers["chainage_km"]).round(9)
        if (place := self.layout.places.get("length_km")) is None:
            return span_km
        written = self._written(place, chunk, sections)
        length_km = self._units.of_length(place, written, span_km, (start, end)).to_standard(written)
        return np.where(np.isnan(length_km), span_km, length_km)

    def _derive(self, chunk: Chunk, sections: Sections) -> None:
        """Work out the fields that the table holds in another form."""
        numbers, places, ends = sections.numbers, self.layout.places, self.layout.ends
        for name in ("lat", "lon"):
            if name in ends:
                start, end = numbers[name], self._numbers(ends[name], chunk, sections)
                numbers[name] = (np.fmin(start, end) + np.fmax(start, end)) / 2
        if self._has_span:
            numbers["length_km"] = self._lengths(chunk, sections)
        if self._options.survey_date and "survey_date" not in places:
            numbers["survey_date"] = np.full(sections.size, float((self._options.survey_date - EPOCH).days))
        if SURFACING_DATE.name in places:
            age_from_dates(sections, takes_later_works=self._wanted.takes_later_works)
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
        """One column in its standard unit."""
        values = self._written(place, chunk, sections)
        self._units.check(place, chunk.cells.get_column(place.header), values)
        own, unit = place.meaning.field, place.meaning.unit
        if unit is None or unit is units_of(own)[0]:
            return values
        outside = ~is_possible(own, unit, values) & ~np.isnan(values)
        sections.faults.add(outside, own.name, must_be(in_unit(own, unit)))
        return unit.to_standard(values)

    def _written(self, place: Place, chunk: Chunk, sections: Sections) -> Floats:
        """One column in the unit that it is written in. A cell that cannot be read fails its row."""
        field, cells = place.meaning.field, chunk.cells.get_column(place.header)
        if field.kind != "date" and cells.dtype.is_numeric():
            values = (cells if cells.dtype == pl.Float64 else cells.cast(pl.Float64)).to_numpy()
        else:
            values = self._parse(place, cells, chunk.rows)
            self._count_words(cells, values, chunk.rows)
        if (unreadable := np.isinf(values)).any():
            sections.faults.add(unreadable, field.name, must_be(field))
            values = np.where(unreadable, np.nan, values)
        return values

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
