"""Runs a job over a table held in memory, and gives back one of the same kind."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, cast

import polars as pl

from pavecast.columns import Faults, Sections
from pavecast.errors import InputError, quoted
from pavecast.jobs.contract import Job
from pavecast.results import Results
from pavecast.tables.batch import Batch
from pavecast.tables.cells.text import read_labels, text_column, without_objects
from pavecast.tables.frames import Frame, frame_of
from pavecast.tables.headers.interpretation import Interpretation, interpret
from pavecast.tables.headers.layout import Wanted
from pavecast.tables.options import TableOptions
from pavecast.tables.reading import QuestionError
from pavecast.tables.section_reader import SectionReader
from pavecast.tables.side_tables import SideTable, read_side_tables
from pavecast.tables.sinks.joining import beside, columns_frame, earlier_names, result_columns, summary_frame
from pavecast.tables.sinks.us_units import in_units
from pavecast.tables.sources.source import Chunk, Source
from pavecast.tables.table import Table

if TYPE_CHECKING:
    from pavecast.jobs.plan.job import PlanJob

_log = logging.getLogger("pavecast")
_TABLE_OPTION_NAMES = frozenset(TableOptions.model_fields)


class Scorer:
    """One job with its options. The first table that it scores decides how every later one is read."""

    def __init__(
        self, job: Job[Any], given: Mapping[str, Any], sees: Literal["whole", "sample", "part"] = "whole"
    ) -> None:
        """Only a `whole` table is refused for having no row to read, and no note is logged of a `part`."""
        on_error = given.get("on_error", "row")
        if on_error not in ("row", "raise"):
            raise InputError(f"on_error must be 'row' or 'raise', not {quoted(on_error)}")
        self._raises, self._sees = on_error == "raise", sees
        of_table = {name: value for name, value in given.items() if name in _TABLE_OPTION_NAMES}
        others = {"on_error", *of_table, *job.side_tables}
        self._options = job.options.of({name: value for name, value in given.items() if name not in others})
        side_tables = [
            SideTable(name, name, partial(_opened, table))
            for name in job.side_tables
            if (table := given.get(name)) is not None and not (isinstance(table, list) and not table)
        ]
        tables, self._table_options, self._notes = read_side_tables(
            side_tables, job.side_columns_read(self._options), job.fields, TableOptions.of(of_table)
        )
        self._job = job.with_tables(tables) if tables else job
        self._wanted = Wanted.by(self._job, self._options)
        self._reader: SectionReader | None = None

    def score(self, table: Any) -> Any:
        batch, outputs = self._read(frame := frame_of(table)), self._job.outputs
        columns_of = partial(result_columns, nested=True, outputs=outputs, flag_bits=frame.takes_flag_bits)
        results = pl.concat([pl.DataFrame(columns_of(part)) for _, part in self._run(batch)])
        results, rows_each = self._in_units(results), self._job.rows_each
        if self._reader and self._reader.wide:
            return frame.like(beside(without_objects(batch.kept), results.get_columns(), rows_each))
        is_all = batch.sections.size * rows_each == batch.sections.size == len(table)
        rows = None if is_all else batch.row_numbers.repeat(rows_each)
        return frame.beside(results.get_columns(), rows, earlier_names(frame.headers, results.columns))

    def summarise(self, table: Any, *, whole_network: bool = False) -> Any:
        frame, summary = frame_of(table), self._job.summary(self._options)
        if summary is None:
            raise InputError("A survey plan needs a limit, such as limit_iri_m_km=2.7")
        for sections, results in self._run(self._read(frame)):
            summary.add(sections, results)
        self._tell(summary.notes())
        return frame.like(self._in_units(summary_frame(summary.rows(whole_network=whole_network))))

    def plan(self, table: Any) -> tuple[Any, Any, list[str]]:
        """The works, the summary and the notes."""
        # Only a caller who plans pays for loading the solver.
        from pavecast.network.programme.planning import plan

        batch, job = self._read(frame := frame_of(table)), cast("PlanJob", self._job)
        found = plan(job, batch.sections, batch.row_numbers, self._options, rejects_bad_rows=self._raises)
        self._tell(
            notes := [*job.notes(), *batch.sections.faults.left_out(batch.row_numbers), *found.notes()]
        )
        works, summary = columns_frame(batch.with_keys(found.works)), summary_frame(found.rows())
        return frame.like(self._in_units(works)), frame.like(self._in_units(summary)), notes

    def reading(self, table: Any) -> dict[str, Any]:
        chunk = (frame := frame_of(table)).whole()
        reader = SectionReader(chunk, self._interpretation(frame), self._wanted)
        try:
            reader.read(chunk)
        except QuestionError as error:
            return error.reading or {}
        return reader.reading().as_data()

    def ids(self, table: Any) -> pl.Series | None:
        """Each row's id as the job compares them, if its rows can be surveys of one section."""
        interpretation = self._interpretation(frame := frame_of(table))
        if interpretation.layout.id_header is None or self._job.histories is None:
            return None
        chunk = interpretation.additions.added_to(_chunk_of(frame, interpretation))
        return text_column("id", read_labels(chunk.cells[interpretation.layout.id_header]))

    def _interpretation(self, frame: Frame) -> Interpretation:
        return interpret(tuple(frame.headers), self._wanted, self._table_options)

    def _in_units(self, results: pl.DataFrame) -> pl.DataFrame:
        return in_units(results, self._table_options.written_units)

    def _tell(self, notes: Iterable[str]) -> None:
        for note in notes if self._sees != "part" else ():
            _log.warning(note)

    def _read(self, frame: Frame) -> Batch:
        """The rows that are answered. Their numbers are their places in the table."""
        chunk = _chunk_of(frame, interpretation := self._interpretation(frame))
        self._reader = self._reader or SectionReader(chunk, interpretation, self._wanted)
        batch = self._reader.read(chunk)
        if self._sees == "whole":
            self._reader.refuse_if_all_left_out()
        self._tell([*self._notes, *self._reader.notes()])
        return batch.answered(*self._job.gather(batch.sections))

    def _run(self, batch: Batch) -> Iterator[tuple[Sections, Results]]:
        faults = Faults(batch.sections.size)
        for rows, sections, results in self._job.run_in_batches(batch.sections, self._options):
            if self._raises:
                faults.put(rows, results.faults)
            yield sections, results
        faults.raise_if_any(batch.row_numbers)
        self._tell(self._job.notes())


def _opened(table: Any, wanted: Wanted, options: TableOptions) -> nullcontext[Table]:
    return nullcontext(Table(Source(iter([frame_of(table).whole()])), wanted, options))


def _chunk_of(frame: Frame, interpretation: Interpretation) -> Chunk:
    columns = [frame.column(at, x) for at, x in enumerate(frame.headers) if interpretation.is_looked_at(x)]
    return Chunk.numbered(pl.DataFrame(columns), first_row=0)
