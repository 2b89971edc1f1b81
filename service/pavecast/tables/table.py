"""Opens a table for reading: a chunk at a time for scoring, or whole for training."""

import io
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np

from pavecast.columns import Sections
from pavecast.errors import InputError, quoted
from pavecast.fields import LANE_INDICES, Field
from pavecast.tables.batch import Batch
from pavecast.tables.formats import Format
from pavecast.tables.headers.interpretation import interpret
from pavecast.tables.headers.layout import Wanted
from pavecast.tables.headers.vocabulary import vocabulary_of
from pavecast.tables.options import TableLimits, TableOptions
from pavecast.tables.section_reader import SectionReader
from pavecast.tables.sources.opening import open_source
from pavecast.tables.sources.source import Chunk, Origin, Source

STANDARD_INPUT = Path("-")
_TELLING = ("surface", "age_years", "chainage_km", "direction")


class Table:
    """A source with its reader. Its chunks can be gone through once."""

    def __init__(self, source: Source, wanted: Wanted, options: TableOptions) -> None:
        first = next(source.chunks)
        self.headers, self.options = tuple(first.cells.columns), options
        self.reader = SectionReader(first, interpret(self.headers, wanted, options), wanted, source.sheets)
        self.chunks: Iterator[Chunk] = chain([first], source.chunks)
        self.sections_a_row = self.reader.wide.rows_each if self.reader.wide else 1
        self._source = source
        self._notes: list[str] = []
        for header, row in source.uncalculated.items():
            if self.reader.interpretation.is_read(header):
                raise InputError(
                    f"The workbook was never calculated: the formula in row {row:,} of {quoted(header)} "
                    "has no value. Open it in a spreadsheet program, and save it again"
                )

    @classmethod
    def opened(
        cls,
        file: io.BufferedReader[Any],
        named: Path | Format,
        wanted: Wanted,
        options: TableOptions,
        limits: TableLimits,
    ) -> Self:
        """`named` is the file's path, or the format that an upload says it has."""
        vocabulary = vocabulary_of(wanted.fields, options.column)
        return cls(open_source(file, named, vocabulary, options, limits), wanted, options)

    @property
    def origin(self) -> Origin:
        origin, reader = self._source.origin, self.reader
        numerals = reader.wide.long_names(origin.numerals) if reader.wide else origin.numerals
        texts = {
            matched.header
            for matched in reader.interpretation.matches
            if matched.meaning.field.kind == "text"
        }
        measures = {matched.header for matched in reader.interpretation.matches} - texts
        id_header, matches = reader.layout.id_header, reader.layout.matches
        keys = [id_header] if id_header else [matches[name].header for name in _TELLING if name in matches]
        return replace(
            origin, numerals=numerals - texts - {id_header}, measures=numerals & measures, keys=tuple(keys)
        )

    def notes(self) -> list[str]:
        return [*self._source.notes, *self._notes, *self.reader.notes()]

    def hold(self, limits: TableLimits) -> None:
        """Take all the rows in as one chunk, unless they are past the limits."""
        held, rows, held_bytes = [], 0, 0
        for chunk in self.chunks:
            held.append(chunk)
            rows += len(chunk.rows)
            limits.check_bytes(held_bytes := held_bytes + int(chunk.cells.estimated_size()))
            limits.check_rows(rows * self.sections_a_row)
            limits.check_cells(rows * (wide.cells_a_row if (wide := self.reader.wide) else chunk.cells.width))
        self.chunks = iter([Chunk.joined(held)])

    def whole(self, limits: TableLimits) -> Batch:
        self.hold(limits)
        batch = self.reader.read(next(self.chunks))
        self.reader.refuse_if_all_left_out()
        return batch

    def surveyed(self, limits: TableLimits | None = None) -> Batch:
        """The whole table. A wide report comes a direction at a time, less its unmeasured lanes."""
        batch = self.whole(limits or TableLimits())
        if not self.reader.wide:
            return batch
        sections = batch.sections
        measured = sections.has_any(LANE_INDICES) | sections.faults.failed
        if skipped := np.count_nonzero(~measured):
            where = f"the first in row {batch.row_numbers[~measured][0]:,}"
            self._notes.append(f"Left out {skipped:,} lane-sections with no measurement, {where}")
        order = np.argsort(-sections.number("direction"), kind="stable")
        rows = order[measured[order]]
        return Batch(batch.kept[rows], sections.take(rows), batch.row_numbers[rows], batch.id_header)


@contextmanager
def open_table(path: Path, wanted: Wanted, options: TableOptions) -> Iterator[Table]:
    """A file, or `-` for standard input."""
    try:
        file = open(0, "rb", closefd=False) if path == STANDARD_INPUT else path.open("rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}") from None
    with file:
        yield Table.opened(file, path, wanted, options, TableLimits())


def read_sections(
    path: Path, fields: Sequence[Field], options: TableOptions | None = None, group_column: str | None = None
) -> Sections:
    """The fields that a file has, in standard units and not yet checked. Notes go to standard error."""
    with open_table(
        Path(path), Wanted(tuple(fields), group_column=group_column), options or TableOptions()
    ) as table:
        sections = table.surveyed().sections
        print_notes(table.notes())
    return sections


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"Note: {note}", file=sys.stderr)
