"""Tables held in memory: pandas, polars, Arrow and lists of dicts.

Only the columns that are read are converted, so the others keep their types and pandas keeps its index.
"""

import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from pavecast.columns import Codes
from pavecast.errors import InputError
from pavecast.tables.headers.words import unique_names
from pavecast.tables.python_values import as_objects, for_pandas
from pavecast.tables.sources.records import column_of
from pavecast.tables.sources.source import Chunk


class Frame(ABC):
    """What differs from one kind of table to another."""

    # A table of Python objects makes each row's list of flags from its bits.
    takes_flag_bits = False

    def __init__(self, table: Any, headers: Sequence[object]) -> None:
        self.table, self.headers = table, [str(header) for header in headers]
        if len(set(self.headers)) < len(self.headers):
            self.headers = unique_names(self.headers)

    def whole(self) -> Chunk:
        return Chunk.numbered(pl.DataFrame([self.column(*header) for header in enumerate(self.headers)]), 0)

    @abstractmethod
    def column(self, at: int, name: str) -> pl.Series: ...

    @abstractmethod
    def beside(self, columns: list[pl.Series], rows: Codes | None, renamed: dict[str, str]) -> Any:
        """Those rows of the table, or all, with some columns renamed, followed by `columns`."""

    @abstractmethod
    def like(self, frame: pl.DataFrame) -> Any:
        """`frame` as this kind of table."""


class _Polars(Frame):
    def column(self, at: int, name: str) -> pl.Series:
        return pl.DataFrame.to_series(self.table, at)

    def beside(self, columns: list[pl.Series], rows: Codes | None, renamed: dict[str, str]) -> Any:
        table = self.table if rows is None else self.table[rows]
        return (table.rename(renamed) if renamed else table).hstack(columns)

    def like(self, frame: pl.DataFrame) -> Any:
        return frame


class _Arrow(Frame):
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


class _Pandas(Frame):
    takes_flag_bits = True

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
        arrays = {cells.name: for_pandas(cells) for cells in columns}
        return sys.modules["pandas"].DataFrame(arrays, index, copy=False)


class _Records(Frame):
    takes_flag_bits = True

    def column(self, at: int, name: str) -> pl.Series:
        return column_of(name, [record.get(name) for record in self.table])

    def beside(self, columns: list[pl.Series], rows: Codes | None, renamed: dict[str, str]) -> Any:
        names = [column.name for column in columns]
        answers = zip(*map(as_objects, columns), strict=True)
        records = self.table if rows is None else [self.table[at] for at in rows.tolist()]
        return [
            {renamed.get(name, name): value for name, value in record.items()}
            | dict(zip(names, answer, strict=True))
            for record, answer in zip(records, answers, strict=True)
        ]

    def like(self, frame: pl.DataFrame) -> Any:
        rows = zip(*map(as_objects, frame), strict=True)
        return [dict(zip(frame.columns, row, strict=True)) for row in rows]


def frame_of(table: Any) -> Frame:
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
