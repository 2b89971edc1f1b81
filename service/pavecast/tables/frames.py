"""Scores a table held in memory, and gives back one of the same kind.

Only the columns that are read are converted, so the others keep their types and pandas keeps its index.
"""

import gc
import logging
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import polars as pl

from pavecast.columns import Codes
from pavecast.errors import InputError, quoted
from pavecast.jobs.contract import Job
from pavecast.results import Results
from pavecast.tables.cells.text import read_labels, without_objects
from pavecast.tables.headers import unique_names
from pavecast.tables.interpretation import Interpretation, interpret
from pavecast.tables.joining import earlier_names, joined, result_columns, summary_frame, text_column
from pavecast.tables.layout import Wanted
from pavecast.tables.options import TableOptions
from pavecast.tables.reader import Batch, Reader
from pavecast.tables.reading import QuestionError
from pavecast.tables.sources.records import column_of
from pavecast.tables.sources.source import Chunk

_log = logging.getLogger("pavecast")
_TABLE_OPTION_NAMES = frozenset(TableOptions.model_fields)


class Scorer:
    """One job with its options. The first table that it scores decides how every later one is read."""

    def __init__(self, job: Job[Any], given: Mapping[str, Any], logs_notes: bool = True) -> None:
        on_error = given.get("on_error", "row")
        if on_error not in ("row", "raise"):
            raise InputError(f"on_error must be 'row' or 'raise', not {quoted(on_error)}")
        self._job, self._raises, self._logs_notes = job, on_error == "raise", logs_notes
        of_table = {name: value for name, value in given.items() if name in _TABLE_OPTION_NAMES}
        of_job = {name: value for name, value in given.items() if name not in of_table and name != "on_error"}
        self._table_options, self._options = TableOptions.of(of_table), job.options.of(of_job)
        self._wanted = Wanted.by(job, self._options)
        self._reader: Reader | None = None

    def score(self, table: Any) -> Any:
        held = _held(table)
        batch, rows, results = self._run(held)
        if self._reader and self._reader.wide:
            return held.like(joined(without_objects(batch.kept), results, True, self._job.outputs))
        if results.rows_each > 1:
            rows = (np.arange(batch.sections.size) if rows is None else rows).repeat(results.rows_each)
        columns = result_columns(results, True, self._job.outputs)
        renamed = earlier_names(held.headers, {column.name for column in columns})
        with _collector_paused():
            return held.beside(columns, rows, renamed)

    def summarise(self, table: Any) -> Any:
        held, summary = _held(table), self._job.summary(self._options)
        if summary is None:
            raise InputError(f"{self._job.name} has no network summary")
        batch, _, results = self._run(held)
        summary.add(batch.sections, results)
        for note in summary.notes():
            _log.warning(note)
        return held.like(summary_frame(summary.rows()))

    def reading(self, table: Any) -> dict[str, Any]:
        held = _held(table)
        chunk = Chunk.numbered(
            pl.DataFrame(list(map(held.column, range(len(held.headers)), held.headers))), 0
        )
        reader = Reader(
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

    def _run(self, held: "_Held") -> tuple[Batch, Codes | None, Results]:
        """The rows that are answered, their places in the table unless that is all, and their results."""
        interpretation = interpret(tuple(held.headers), self._wanted, self._table_options)
        chunk = _chunk_of(held, interpretation)
        self._reader = self._reader or Reader(chunk, interpretation, self._wanted)
        batch = self._reader.read(chunk)
        rows, sections = self._job.gather(batch.sections)
        batch = batch.answered(rows, sections)
        for note in self._reader.notes() if self._logs_notes else ():
            _log.warning(note)
        results = self._job.run(batch.sections, self._options)
        if self._raises:
            results.faults.raise_if_any(rows)
        return batch, rows, results


def _chunk_of(held: "_Held", interpretation: Interpretation) -> Chunk:
    needed = set(interpretation.headers_needed(held.headers))
    cells = pl.DataFrame([held.column(at, name) for at, name in enumerate(held.headers) if name in needed])
    return Chunk.numbered(cells, first_row=0)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Making a list for each row sets off the garbage collector so often that it takes most of the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


class _Held(ABC):
    """What differs from one kind of table to another."""

    def __init__(self, table: Any, headers: Sequence[object]) -> None:
        self.table, self.headers = table, [str(header) for header in headers]
        if len(set(self.headers)) < len(self.headers):
            self.headers = unique_names(self.headers)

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
        arrays = {
            cells.name: np.fromiter(cells.to_list(), object, len(cells))
            if cells.dtype == pl.List
            else cells.to_numpy(writable=True)
            for cells in columns
        }
        return sys.modules["pandas"].DataFrame(arrays, index, copy=False)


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
