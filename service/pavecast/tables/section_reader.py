"""Turns a table's cells into the columns that a job takes. Every format and interface comes through here."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial

import numpy as np
import polars as pl

from pavecast.checks import age_from_dates
from pavecast.columns import Floats, Sections
from pavecast.dates import EPOCH
from pavecast.errors import InputError
from pavecast.fields import FIELDS, SURFACING_DATE
from pavecast.jobs.contract import GROUP
from pavecast.tables.batch import Batch
from pavecast.tables.cells.codes import Codebook
from pavecast.tables.cells.text import as_text, read_each, read_labels
from pavecast.tables.cells.values import ValueReader
from pavecast.tables.explaining import ROWS_SAMPLED, column_reading, hints, which_is
from pavecast.tables.headers.interpretation import Interpretation
from pavecast.tables.headers.layout import Wanted
from pavecast.tables.headers.words import split_lane
from pavecast.tables.reading import Question, QuestionError, Reading, SheetUse, collecting
from pavecast.tables.sources.source import DAMAGE_MESSAGES, SAMPLE_ROWS, Chunk


class SectionReader:
    """Reads one table. All that it decides comes from the headers and the first rows, whatever the chunks."""

    def __init__(
        self,
        first: Chunk,
        interpretation: Interpretation,
        wanted: Wanted,
        sheets: Mapping[str, SheetUse] | None = None,
    ) -> None:
        self.interpretation, self.layout, self.wide = (
            interpretation,
            interpretation.layout,
            interpretation.wide,
        )
        self.rows_read = 0
        self._first, self._wanted, self._sheets = first, wanted, dict(sheets or {})
        self._wanted_names = {field.name for field in wanted.fields}
        self._codes = Codebook(interpretation.options, self.layout)
        # Neither refers back to the reader, since a cycle would keep the table's memory from being freed.
        self._sample = cache(partial(_sample_of, first, interpretation, self._codes))
        self._values = ValueReader(self._sample, interpretation.options)
        # By what they are not, such as "of lane 4".
        self._rows_left_out: Counter[str] = Counter()

    def read(self, whole: Chunk) -> Batch:
        selection = self.interpretation.selection
        chunk = selection.applied_to(whole)
        if left_out := len(whole.rows) - len(chunk.rows):
            self._rows_left_out[f"with {selection}"] += left_out
        chunk = self.interpretation.lengthened(chunk)
        keys = {name: x.header for name, x in self.layout.matches.items() if x.meaning.field.is_key}
        batch = Batch(chunk.cells, self._sections_in(chunk), chunk.rows, self.layout.id_header, keys)
        batch = self._of_the_surveyed_lane(batch)
        self.rows_read += batch.sections.size
        return batch

    def refuse_if_all_left_out(self) -> None:
        """Once every row has been read."""
        if self._rows_left_out and not self.rows_read:
            raise InputError(f"The table has no row {' and '.join(self._rows_left_out)}")

    def notes(self) -> list[str]:
        """What the user should know about the rows read so far."""
        left_out = (
            f"Left out {count:,} of the rows, and read only those {kind}"
            for kind, count in self._rows_left_out.items()
        )
        return [
            *self.interpretation.notes,
            *self._values.notes(),
            *left_out,
            *map(str, self._open_questions()),
        ]

    def reading(self, blocking: Sequence[Question] = ()) -> Reading:
        matches = {matched.header: matched for matched in self.interpretation.matches}
        ids = self.layout.id_header, *self.interpretation.additions.id_parts
        columns = [
            column_reading(cells, matches.get(cells.name), cells.name in ids, self._values.units.length_unit)
            for cells in _first_rows(self._first, self.interpretation, ROWS_SAMPLED).cells
        ]
        questions = list(dict.fromkeys([*blocking, *self._open_questions()]))
        return Reading(self._sheets, columns, questions, self.interpretation.given.as_saved())

    @cached_property
    def _hints(self) -> dict[str, list[Question]]:
        return hints(self.layout.likely, self._sample()) if self.layout.likely else {}

    def _open_questions(self) -> list[Question]:
        """Those that stop nothing."""
        unread = [
            x for x in self._first.cells.columns if self.layout.absent and not self.interpretation.is_read(x)
        ]
        return [
            *(self.wide.questions if self.wide else ()),
            *(first for first, *_ in self._hints.values()),
            *self._codes.questions(),
            *(which_is(field, unread) for field in self.layout.absent if field.name not in self._hints),
        ]

    def _sections_in(self, chunk: Chunk) -> Sections:
        """Raises all the questions that stop the table from being read."""
        sections, chunk = Sections(chunk.cells.height, {}, {}), chunk.sound()
        chunk = replace(chunk, cells=self._codes.decoded(chunk.cells))
        if chunk.damage is not None:
            for damage, message in DAMAGE_MESSAGES.items():
                sections.faults.add(chunk.damage == damage, "this row", message)
        questions = list(self.layout.questions)
        for name in (field.name for field in self.layout.absent if field.name in self._hints):
            questions += [Question(f"The table has no column for {name}"), *self._hints[name]]
        for name, matched in self.layout.matches.items():
            if matched.meaning.field.kind == "text":
                sections.labels[name] = read_labels(chunk.cells.get_column(matched.header))
                self._codes.note_unknown(matched, sections.labels[name])
            elif not (name == "length_km" and self._has_span):
                with collecting(questions):
                    sections.numbers[name] = self._values.standard(matched, chunk, sections.faults)
        if not questions:
            with collecting(questions):
                self._derive(chunk, sections)
                self._values.refuse_contradiction()
        if questions:
            raise QuestionError(*questions, so_far=self.reading(questions))
        if self.layout.group_header is not None:
            sections.labels[GROUP] = read_labels(chunk.cells.get_column(self.layout.group_header))
        return sections

    def _derive(self, chunk: Chunk, sections: Sections) -> None:
        """Work out the fields that the table holds in another form."""
        numbers, matches, ends = sections.numbers, self.layout.matches, self.layout.ends
        for name in filter(ends.__contains__, ("lat", "lon")):
            start, end = numbers[name], self._values.standard(ends[name], chunk, sections.faults)
            numbers[name] = (np.fmin(start, end) + np.fmax(start, end)) / 2
        if self._has_span:
            numbers["length_km"] = self._lengths(chunk, sections)
        if (survey_date := self.interpretation.options.survey_date) and "survey_date" not in matches:
            numbers["survey_date"] = np.full(sections.size, float((survey_date - EPOCH).days))
        if SURFACING_DATE.name in matches:
            age_from_dates(sections, takes_later_works=self._wanted.takes_later_works)
        if "lane" in matches and "direction" in self._wanted_names and self._lanes_have_sides:
            lanes = as_text(chunk.cells[matches["lane"].header])
            numbers["direction"] = read_each(lanes, self._values.number_of["direction"])

    @property
    def _has_span(self) -> bool:
        return "chainage_km" in self.layout.ends and "length_km" in self._wanted_names

    def _lengths(self, chunk: Chunk, sections: Sections) -> Floats:
        """As given, or where none is, from the start and the end."""
        start, end = self.layout.matches["chainage_km"], self.layout.ends["chainage_km"]
        end_km = self._values.standard(end, chunk, sections.faults)
        span_km = np.abs(end_km - sections.numbers["chainage_km"]).round(9)
        if (matched := self.layout.matches.get("length_km")) is None:
            return span_km
        written = self._values.written(matched, chunk, sections.faults)
        length_km = self._values.units.of_length(matched, written, span_km, (start, end)).to_standard(written)
        return np.where(np.isnan(length_km), span_km, length_km)

    @cached_property
    def _lanes_have_sides(self) -> bool:
        cells = self._sample()[self.layout.matches["lane"].header]
        if "direction" in self.layout.matches or cells.dtype.is_numeric():
            return False
        return any(lane.side for text in read_labels(cells).names if (lane := split_lane(text)[0]))

    def _of_the_surveyed_lane(self, batch: Batch) -> Batch:
        if self._wanted.lane is None:
            return batch
        lane, field = batch.sections.number("lane"), FIELDS["lane"]
        is_other = np.isin(lane, np.arange(field.low, field.high + 1)) & (lane != self._wanted.lane)
        if not (count := int(np.count_nonzero(is_other))):
            return batch
        self._rows_left_out[f"of lane {self._wanted.lane}, which this model predicts from"] += count
        return batch.take(np.flatnonzero(~is_other))


def _first_rows(first: Chunk, interpretation: Interpretation, count: int) -> Chunk:
    return interpretation.lengthened(interpretation.selection.applied_to(first.head(SAMPLE_ROWS)).head(count))


def _sample_of(first: Chunk, interpretation: Interpretation, codes: Codebook) -> pl.DataFrame:
    return codes.decoded(_first_rows(first, interpretation, SAMPLE_ROWS).sound().cells)
