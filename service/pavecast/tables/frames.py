"""Scores a table held in memory, and gives back one of the same kind.

Only the columns that are read are converted, so the others keep their types and pandas keeps its index.
"""

import logging
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pavecast.columns import Codes, Faults, Sections
from pavecast.errors import InputError, quoted
from pavecast.fields import Field
from pavecast.jobs.contract import Job
from pavecast.results import Results
from pavecast.tables.cells.text import distinct_texts, read_labels, text_column, without_objects
from pavecast.tables.headers.interpretation import Interpretation, interpret
from pavecast.tables.headers.layout import Wanted
from pavecast.tables.headers.vocabulary import unique_names
from pavecast.tables.options import TableOptions
from pavecast.tables.reading import QuestionError
from pavecast.tables.section_reader import Batch, SectionReader
from pavecast.tables.side_tables import SideTable, beside_side_tables, errors_named, for_a_side_table
from pavecast.tables.sinks.joining import beside, columns_frame, earlier_names, result_columns, summary_frame
from pavecast.tables.sinks.us_units import in_units
from pavecast.tables.sources.records import column_of
from pavecast.tables.sources.source import Chunk, Source
from pavecast.tables.table import Table

if TYPE_CHECKING:
    from pavecast.jobs.plan.job import PlanJob

_log = logging.getLogger("pavecast")
_MOST_ROWS_OF_LISTS = 100_000
_TABLE_OPTION_NAMES = frozenset(TableOptions.model_fields)


class Scorer:
    """One job with its options. The first table that it scores decides how every later one is read."""

    def __init__(self, job: Job[Any], given: Mapping[str, Any], *, sees_whole_tables: bool = True) -> None:
        """Without `sees_whole_tables`, each table is part of a larger one, and nothing is said of it."""
        on_error = given.get("on_error", "row")
        if on_error not in ("row", "raise"):
            raise InputError(f"on_error must be 'row' or 'raise', not {quoted(on_error)}")
        self._raises, self._sees_whole_tables = on_error == "raise", sees_whole_tables
        of_table = {name: value for name, value in given.items() if name in _TABLE_OPTION_NAMES}
        others = {"on_error", *of_table, *job.side_tables}
        self._options = job.options.of({name: value for name, value in given.items() if name not in others})
        options = TableOptions.of(of_table)
        side_tables = {
            name: [_side_table(given[name], name, fields, options)]
            for name, fields in job.side_tables.items()
            if given.get(name) is not None and not (isinstance(given[name], list) and not given[name])
        }
        tables, self._table_options, self._notes = beside_side_tables(options, side_tables, job.fields)
        self._job = job.with_tables(tables) if tables else job
        self._wanted = Wanted.by(self._job, self._options)
        self._reader: SectionReader | None = None

    def score(self, table: Any) -> Any:
        held = _held(table)
        batch = self._read(held)
        outputs, rows_each = self._job.outputs, self._job.rows_each
        results = pl.concat([pl.DataFrame(result_columns(x, True, outputs)) for _, x in self._run(batch)])
        results = self._in_units(results)
        if self._reader and self._reader.wide:
            return held.like(beside(without_objects(batch.kept), results.get_columns(), rows_each))
        is_all = batch.sections.size * rows_each == batch.sections.size == len(table)
        rows = None if is_all else batch.row_numbers.repeat(rows_each)
        return held.beside(results.get_columns(), rows, earlier_names(held.headers, results.columns))

    def summarise(self, table: Any, *, whole_network: bool = False) -> Any:
        held, summary = _held(table), self._job.summary(self._options)
        if summary is None:
            raise InputError("A survey plan needs a limit, such as limit_iri_m_km=2.7")
        for sections, results in self._run(self._read(held)):
            summary.add(sections, results)
        for note in summary.notes():
            _log.warning(note)
        return held.like(self._in_units(summary_frame(summary.rows(whole_network=whole_network))))

    def plan(self, table: Any) -> tuple[Any, Any, list[str]]:
        """The works, the summary and the notes."""
        # Only a caller who plans pays for loading the solver.
        from pavecast.network.programme.planning import plan

        batch = self._read(held := _held(table))
        results = self._job.run(batch.sections, self._options)
        if self._raises:
            results.faults.raise_if_any(batch.row_numbers)
        found = plan(cast("PlanJob", self._job), batch.sections, results, batch.row_numbers, self._options)
        notes = [*self._job.notes(), *results.faults.left_out(batch.row_numbers), *found.notes]
        for note in notes:
            _log.warning(note)
        works = columns_frame(found.works | batch.keys_at(found.works["row"]))
        works, summary = map(self._in_units, (works, summary_frame(found.summary)))
        return held.like(works), held.like(summary), notes

    def reading(self, table: Any) -> dict[str, Any]:
        held = _held(table)
        chunk = held.whole()
        reader = SectionReader(
            chunk, interpret(tuple(held.headers), self._wanted, self._table_options), self._wanted
        )
        try:
            reader.read(chunk)
        except QuestionError as error:
            return error.reading or {}
        return reader.reading().as_data()

    def ids(self, table: Any) -> pl.Series | None:
        """Each row's id as the job compares them, if its rows can be surveys of one section."""
        held = _held(table)
        interpretation = interpret(tuple(held.headers), self._wanted, self._table_options)
        if interpretation.layout.id_header is None or self._job.histories is None:
            return None
        ids = interpretation.additions.added_to(_chunk_of(held, interpretation)).cells[
            interpretation.layout.id_header
        ]
        return text_column("id", read_labels(ids))

    def _in_units(self, results: pl.DataFrame) -> pl.DataFrame:
        return in_units(results, self._table_options.written_units)

    def _read(self, held: "_Held") -> Batch:
        """The rows that are answered. Their numbers are their places in the table."""
        interpretation = interpret(tuple(held.headers), self._wanted, self._table_options)
        chunk = _chunk_of(held, interpretation)
        self._reader = self._reader or SectionReader(chunk, interpretation, self._wanted)
        batch = self._reader.read(chunk)
        if self._sees_whole_tables:
            self._reader.refuse_if_all_other_lanes()
            for note in (*self._notes, *self._reader.notes()):
                _log.warning(note)
        return batch.answered(*self._job.gather(batch.sections))

    def _run(self, batch: Batch) -> Iterator[tuple[Sections, Results]]:
        faults = Faults(batch.sections.size)
        for rows, sections, results in self._job.run_in_batches(batch.sections, self._options):
            if self._raises:
                faults.put(rows, results.faults)
            yield sections, results
        faults.raise_if_any(batch.row_numbers)
        for note in self._job.notes() if self._sees_whole_tables else ():
            _log.warning(note)


def _side_table(table: Any, name: str, fields: tuple[Field, ...], options: TableOptions) -> SideTable:
    with errors_named(name):
        source = Source(iter([_held(table).whole()]))
        return SideTable.read(Table(source, Wanted(fields), for_a_side_table(options, fields)), name)


def _chunk_of(held: "_Held", interpretation: Interpretation) -> Chunk:
    needed = set(interpretation.headers_needed(held.headers))
    cells = pl.DataFrame([held.column(at, name) for at, name in enumerate(held.headers) if name in needed])
    return Chunk.numbered(cells, first_row=0)


class _Held(ABC):
    """What differs from one kind of table to another."""

    def __init__(self, table: Any, headers: Sequence[object]) -> None:
        self.table, self.headers = table, [str(header) for header in headers]
        if len(set(self.headers)) < len(self.headers):
            self.headers = unique_names(self.headers)

    def whole(self) -> Chunk:
        return Chunk.numbered(pl.DataFrame(list(map(self.column, range(len(self.headers)), self.headers))), 0)

    @abstractmethod
    def column(self, at: int, name: str) -> pl.Series: ...

    @abstractmethod
    def beside(self, columns: list[pl.Series], rows: Codes | None, renamed: dict[str, str]) -> Any:
        """Those rows of the table, or all, with some columns renamed, followed by `columns`."""

    @abstractmethod
    def like(self, frame: pl.DataFrame) -> Any:
        """`frame` as this kind of table."""


class _Polars(_Held):
    def column(self, at: int, name: str) -> pl.Series:
        return pl.DataFrame.to_series(self.table, at)

    def beside(self, columns: list[pl.Series], rows: Codes | None, renamed: dict[str, str]) -> Any:
        table = self.table if rows is None else self.table[rows]
        return (table.rename(renamed) if renamed else table).hstack(columns)

    def like(self, frame: pl.DataFrame) -> Any:
        return frame


class _Arrow(_Held):
    def column(self, at: int, name: str) -> pl.Series:
        return pl.Series(name, self.table.column(at))

    def beside(self, columns: list[pl.Series], rows: Codes | None, renamed: dict[str, str]) -> Any:
        table = self.table if rows is None else self.table.take(rows)
        if renamed:
            table = table.rename_columns([renamed.get(name, name) for name in table.column_names])
        for column in columns:
            table = table.append_column(column.name, column.to_arrow(compat_level=pl.CompatLevel.oldest()))
        return table

    def like(self, frame: pl.DataFrame) -> Any:
        arrays = [column.to_arrow(compat_level=pl.CompatLevel.oldest()) for column in frame]
        return type(self.table).from_arrays(arrays, frame.columns)


class _Pandas(_Held):
    def column(self, at: int, name: str) -> pl.Series:
        cells = self.table[name] if self._is_label(name) else self.table.iloc[:, at]
        if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "fiubM":
            return pl.Series(name, cells.to_numpy(), nan_to_null=True)
        if getattr(cells.dtype, "storage", None) == "pyarrow":
            return pl.Series(name, cells.array.__arrow_array__())
        return column_of(name, cells.to_numpy(object, na_value=None).tolist())

    def _is_label(self, name: str) -> bool:
        return self.table.columns.is_unique and name in self.table.columns

    def beside(self, columns: list[pl.Series], rows: Codes | None, renamed: dict[str, str]) -> Any:
        table = self.table if rows is None else self.table.take(rows)
        added = self._frame(columns, table.index)
        return sys.modules["pandas"].concat(
            [table.rename(columns=renamed) if renamed else table, added], axis=1
        )

    def like(self, frame: pl.DataFrame) -> Any:
        return self._frame(frame.get_columns(), None)

    def _frame(self, columns: list[pl.Series], index: Any) -> Any:
        arrays = {cells.name: _for_pandas(cells) for cells in columns}
        return sys.modules["pandas"].DataFrame(arrays, index, copy=False)


def _for_pandas(cells: pl.Series) -> NDArray[Any]:
    """In a long table, years are arrays and flags are tuples: a list of each takes ten times as long."""
    if cells.dtype == pl.String:
        labels = distinct_texts(cells)
        return np.array([*labels.names, None], object).take(labels.codes)
    if cells.dtype != pl.List:
        return cells.to_numpy(writable=True)
    if len(cells) <= _MOST_ROWS_OF_LISTS:
        return np.fromiter(cells.to_list(), object, len(cells))
    if cells.name == "flags":
        labels = read_labels(cells.list.join(" "))
        return np.fromiter([*(tuple(names.split()) for names in labels.names), ()], object).take(labels.codes)
    years = _for_pandas(cells.explode()).reshape(len(cells), -1)
    return np.fromiter(years, object, len(cells))


class _Records(_Held):
    def column(self, at: int, name: str) -> pl.Series:
        return column_of(name, [record.get(name) for record in self.table])

    def beside(self, columns: list[pl.Series], rows: Codes | None, renamed: dict[str, str]) -> Any:
        names = [column.name for column in columns]
        answers = zip(*(column.to_list() for column in columns), strict=True)
        records = self.table if rows is None else [self.table[at] for at in rows.tolist()]
        return [
            {renamed.get(name, name): value for name, value in record.items()}
            | dict(zip(names, answer, strict=True))
            for record, answer in zip(records, answers, strict=True)
        ]

    def like(self, frame: pl.DataFrame) -> Any:
        return frame.to_dicts()


def _held(table: Any) -> _Held:
    """Neither pandas nor pyarrow is imported here: whoever holds such a table has done so."""
    pandas, pyarrow = sys.modules.get("pandas"), sys.modules.get("pyarrow")
    if isinstance(table, pl.DataFrame):
        return _Polars(table, table.columns)
    if isinstance(table, list) and all(isinstance(record, Mapping) for record in table):
        return _Records(table, list({name: None for record in table for name in record}))
    if pandas and isinstance(table, pandas.DataFrame):
        return _Pandas(table, table.columns.tolist())
    if pyarrow and isinstance(table, pyarrow.Table | pyarrow.RecordBatch):
        return _Arrow(table, table.column_names)
    raise InputError(
        f"Give a pandas or polars DataFrame, an Arrow table or a list of dicts, not a {type(table).__name__}"
    )
