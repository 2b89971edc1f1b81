"""Lays a job's results beside the rows that they answer."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache

import numpy as np
import polars as pl

from pavecast.columns import Labels
from pavecast.jobs.contract import SummaryRow
from pavecast.results import FLAG_NAMES, FLAG_TEXTS, Column, Output, Results
from pavecast.tables.cells.text import text_column
from pavecast.tables.headers.words import unique_names


def result_columns(
    results: Results, nested: bool, outputs: Sequence[Output] = (), *, flag_bits: bool = False
) -> list[pl.Series]:
    """A `nested` format has lists for the flags and the years; a flat one has text, and a column a year."""
    whole = {output.name for output in outputs if output.kind == "integer"}
    columns = [
        series
        for name, column in results.columns.items()
        for series in _series_of(name, column, nested, name in whole)
    ]
    if results.faults.codes is None:
        errors = pl.Series("error", [None], pl.String).new_from_index(0, results.size)
    else:
        errors = text_column("error", results.errors())
    flags = pl.Series("flags", results.flags, pl.UInt16) if flag_bits else _flags(results, nested)
    return [*columns, flags, errors]


def joined(
    kept: pl.DataFrame | None, results: Results, nested: bool, outputs: Sequence[Output] = ()
) -> pl.DataFrame:
    columns = result_columns(results, nested, outputs)
    return pl.DataFrame(columns) if kept is None else beside(kept, columns, results.rows_each)


def beside(kept: pl.DataFrame, columns: list[pl.Series], rows_each: int) -> pl.DataFrame:
    if rows_each > 1:
        kept = kept[np.arange(kept.height).repeat(rows_each)]
    if renamed := earlier_names(kept.columns, {column.name for column in columns}):
        kept = kept.rename(renamed)
    return kept.hstack(columns)


def columns_frame(columns: Mapping[str, Column]) -> pl.DataFrame:
    return pl.DataFrame([_flat(name, column, False) for name, column in columns.items()])


def summary_frame(rows: Sequence[SummaryRow]) -> pl.DataFrame:
    """A table with no sections has no groups, and so no rows."""
    return pl.DataFrame(rows, infer_schema_length=None) if rows else pl.DataFrame(schema={"year": pl.Int64})


def earlier_names(kept: Sequence[str], added: Collection[str]) -> dict[str, str]:
    """New names for the input's columns that a result column would replace."""
    clashing = [name for name in kept if name in added]
    if not clashing:
        return {}
    return dict(zip(clashing, unique_names((f"{name}_earlier" for name in clashing), kept), strict=True))


def _series_of(name: str, column: Column, nested: bool, whole: bool) -> Iterator[pl.Series]:
    shape = column.codes.shape if isinstance(column, Labels) else column.shape
    if len(shape) == 1:
        yield _flat(name, column, whole)
    elif nested:
        yield _flat(name, column, whole).reshape(shape).arr.to_list()
    else:
        for year in range(shape[1]):
            one = (
                Labels(column.codes[:, year], column.names) if isinstance(column, Labels) else column[:, year]
            )
            yield _flat(f"{name}_y{year}", one, whole)


def _flat(name: str, column: Column, whole: bool) -> pl.Series:
    if isinstance(column, Labels):
        return text_column(name, column)
    series = pl.Series(name, column.ravel(), nan_to_null=True)
    return series.cast(pl.Int64) if whole else series


def _flags(results: Results, nested: bool) -> pl.Series:
    return _flags_by_bits(nested)[results.flags.astype(np.uint32)]


@cache
def _flags_by_bits(nested: bool) -> pl.Series:
    if nested:
        return pl.Series("flags", FLAG_NAMES, pl.List(pl.String))
    return pl.Series("flags", [text or None for text in FLAG_TEXTS], pl.String)
