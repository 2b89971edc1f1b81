"""Writes results as JSON, in rows or in columns."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

import numpy as np
import orjson

from pavecast.columns import Labels
from pavecast.results import Flag, Results, flag_names

Ids = Sequence[str | None] | None

dump = partial(orjson.dumps, option=orjson.OPT_SERIALIZE_NUMPY)
_SECTIONS_A_BLOCK = 2000
_FLAG_LISTS = np.fromiter(map(flag_names, range(sum(Flag) + 1)), object)


def as_columns(results: Results, ids: Ids, whole_numbers: Collection[str], *, errors: bool) -> dict[str, Any]:
    columns: dict[str, Any] = {} if ids is None else {"id": repeated(ids, results.rows_each)}
    for name, column in results.columns.items():
        if isinstance(column, Labels):
            columns[name] = column.tolist()
        elif name in whole_numbers and column.dtype.kind == "f":
            columns[name] = [None if value != value else int(value) for value in column.tolist()]
        else:
            columns[name] = np.ascontiguousarray(column)
    columns["flags"] = _FLAG_LISTS[results.flags].tolist()
    if errors:
        columns["error"] = results.errors().tolist()
    return columns


def as_rows(results: Results, ids: Ids, whole_numbers: Collection[str]) -> list[dict[str, Any]]:
    """A row has `id` only if it was given one, and `error` only if it failed."""
    columns = as_columns(results, ids, whole_numbers, errors=results.faults.codes is not None)
    blank = dict.fromkeys(columns)
    rows = [blank.copy() for _ in range(results.size)]
    for name, column in columns.items():
        cells = column.tolist() if isinstance(column, np.ndarray) and column.ndim == 1 else column
        for row, cell in zip(rows, cells, strict=True):
            row[name] = cell
        if name in ("id", "error") and None in cells:
            for row in rows:
                if row[name] is None:
                    del row[name]
    return rows


def as_dumped_rows(results: Results, ids: Ids, whole_numbers: Collection[str]) -> orjson.Fragment:
    """Block by block, since a row as Python objects takes many times the room of its text."""
    blocks = []
    for start in range(0, results.faults.size, _SECTIONS_A_BLOCK):
        stop = min(start + _SECTIONS_A_BLOCK, results.faults.size)
        rows = as_rows(results.of_sections(start, stop), ids and ids[start:stop], whole_numbers)
        blocks += [b",", dump(rows)[1:-1]]
    return orjson.Fragment(b"".join([b"[", *blocks[1:], b"]"]))


def repeated(ids: Sequence[str | None], times: int) -> Sequence[str | None]:
    return ids if times == 1 else [each for each in ids for _ in range(times)]
