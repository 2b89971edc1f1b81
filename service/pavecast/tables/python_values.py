"""Result columns as Python and pandas hold them. polars is slow to make a list for each row."""

import sys
from itertools import chain
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pavecast.results import FLAG_NAMES
from pavecast.tables.cells.text import distinct_texts

_FEW_ROWS, _MOST_ROWS_OF_LISTS = 50, 100_000
_FLAG_TUPLES = np.fromiter(FLAG_NAMES, object)


def as_objects(cells: pl.Series) -> list[Any]:
    if _is_flag_bits(cells):
        return list(map(list, _FLAG_TUPLES.take(cells.to_numpy())))
    if len(cells) <= _FEW_ROWS or not _is_yearly(cells):
        return cells.to_list()
    years = _years_of(cells)
    if years.dtype != object and (missing := np.isnan(years)).any():
        years = np.where(missing, np.array(None), years)
    rows: list[Any] = years.tolist()
    return rows


def for_pandas(cells: pl.Series) -> Any:
    """In a long table, years are arrays and flags are tuples: a list of each takes several times as long."""
    if cells.dtype == pl.String:
        labels = distinct_texts(cells)
        # pandas picks its type for text from the few names, and not from every row.
        return sys.modules["pandas"].Series([*labels.names, None]).array.take(labels.codes)
    is_long, is_flag_bits = len(cells) > _MOST_ROWS_OF_LISTS, _is_flag_bits(cells)
    if not (is_flag_bits or cells.dtype == pl.List):
        return cells.to_numpy(writable=True)
    if is_long and is_flag_bits:
        return _FLAG_TUPLES.take(cells.to_numpy())
    if is_long and _is_yearly(cells):
        # Within one batch's results the years lie in a block, so they need no copy.
        blocks = (_years_of(part) for part in cells.get_chunks() if len(part))
        return np.fromiter(chain.from_iterable(blocks), object, len(cells))
    return np.fromiter(as_objects(cells), object, len(cells))


def _is_flag_bits(cells: pl.Series) -> bool:
    return cells.name == "flags" and cells.dtype == pl.UInt16


def _is_yearly(cells: pl.Series) -> bool:
    """A user's own column may hold lists too, of any length."""
    if cells.dtype not in (pl.List(pl.Float64), pl.List(pl.String)) or cells.has_nulls():
        return False
    lengths = cells.list.len()
    return bool(lengths.min() == lengths.max() != 0)


def _years_of(cells: pl.Series) -> NDArray[Any]:
    """[rows, years], and read-only."""
    years: NDArray[Any]
    if (flat := cells.explode()).dtype == pl.String:
        labels = distinct_texts(flat)
        years = np.array([*labels.names, None], object).take(labels.codes)
    else:
        years = flat.to_numpy()
    years.flags.writeable = False
    return years.reshape(len(cells), -1)
