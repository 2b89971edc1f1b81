"""Writes results as JSON, in rows or in columns."""

import io
from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from pavecast.columns import Labels
from pavecast.results import FLAG_NAMES, Results

Ids = Sequence[str | int | None] | None

dump = partial(orjson.dumps, option=orjson.OPT_SERIALIZE_NUMPY)
_SECTIONS_A_BLOCK = 2000
_FLAG_LISTS = np.fromiter(FLAG_NAMES, object)
_FLAG_TEXTS = [b"," + dump(names) for names in _FLAG_LISTS]


def as_columns(results: Results, ids: Ids, whole_numbers: Collection[str], *, errors: bool) -> dict[str, Any]:
    flags = orjson.Fragment(b"[%b]" % joined_by_code(_FLAG_TEXTS, results.flags)[1:])
    return _columns(results, ids, whole_numbers, flags, errors)


def as_rows(results: Results, ids: Ids, whole_numbers: Collection[str]) -> list[dict[str, Any]]:
    """A row has `id` only if it was given one, and `error` only if it failed."""
    flags = _FLAG_LISTS[results.flags].tolist()
    columns = _columns(results, ids, whole_numbers, flags, results.faults.codes is not None)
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


def dump_with_rows(
    answer: dict[str, Any], results: Results, ids: Ids, whole_numbers: Collection[str]
) -> bytes:
    """The answer, with the results as its `predictions`.

    Block by block into one buffer, since a row as Python objects takes many times the room of its text.
    """
    model, *others = (dump({name: value})[1:-1] for name, value in answer.items())
    written = io.BytesIO()
    written.write(b'{%b,"predictions":[' % model)
    for start in range(0, results.faults.size, _SECTIONS_A_BLOCK):
        stop = min(start + _SECTIONS_A_BLOCK, results.faults.size)
        rows = as_rows(results.of_sections(start, stop), ids and ids[start:stop], whole_numbers)
        written.writelines([b"," * (start > 0), dump(rows)[1:-1]])
    written.writelines([b",".join([b"]", *others]), b"}"])
    return written.getvalue()


def ids_as_text(ids: Ids) -> list[str | None] | None:
    """For answers whose columns have one type."""
    return None if ids is None else [each if each is None else str(each) for each in ids]


def joined_by_code(pieces: Sequence[bytes], codes: NDArray[Any]) -> bytes:
    """Each code's piece in turn. Often every row has the same one."""
    if codes.size and not np.count_nonzero(codes != codes[0]):
        return pieces[int(codes[0])] * codes.size
    return b"".join(np.array(pieces, object)[codes].tolist())


def _columns(
    results: Results, ids: Ids, whole_numbers: Collection[str], flags: Any, errors: bool
) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    if ids is not None:
        times = results.rows_each
        columns["id"] = ids if times == 1 else [each for each in ids for _ in range(times)]
    for name, column in results.columns.items():
        if isinstance(column, Labels):
            columns[name] = column.tolist()
        elif name in whole_numbers and column.dtype.kind == "f":
            columns[name] = [None if value != value else int(value) for value in column.tolist()]
        else:
            columns[name] = np.ascontiguousarray(column)
    return columns | {"flags": flags} | ({"error": results.errors().tolist()} if errors else {})
