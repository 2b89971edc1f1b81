"""Writes results as JSON, in rows or in columns, a part at a time."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from pavecast.columns import Labels, Sections
from pavecast.results import FLAG_NAMES, Column, Results

Ids = Sequence[str | int | None] | None

dump = partial(orjson.dumps, option=orjson.OPT_SERIALIZE_NUMPY)
_FLAG_LISTS = np.fromiter(FLAG_NAMES, object)
# As Python objects, a row takes many times the room of its text.
_SECTIONS_A_BLOCK = 2000


class Part(NamedTuple):
    """The results of some consecutive sections."""

    ids: Ids
    results: Results

    def row_ids(self) -> Ids:
        times = self.results.rows_each
        return self.ids if self.ids is None or times == 1 else [x for x in self.ids for _ in range(times)]

    def cut(self, start: int, stop: int) -> Part:
        stop = min(stop, self.results.faults.size)
        return Part(self.ids and self.ids[start:stop], self.results.of_sections(start, stop))

    def without_years(self) -> Part:
        columns = self.results.columns.items()
        flat = {name: x for name, x in columns if (x.codes if isinstance(x, Labels) else x).ndim == 1}
        return Part(self.ids, replace(self.results, columns=flat))


def write_list(out: BinaryIO, lists: Iterable[Any]) -> None:
    """The items of all the lists as one."""
    out.write(b"[")
    for number, items in enumerate(lists):
        out.writelines([b"," * (number > 0), memoryview(dump(items))[1:-1]])
    out.write(b"]")


def write_rows(out: BinaryIO, parts: Iterable[Part], whole_numbers: Collection[str]) -> None:
    step = _SECTIONS_A_BLOCK
    blocks = (part.cut(at, at + step) for part in parts for at in range(0, part.results.faults.size, step))
    write_list(out, (as_rows(block, whole_numbers) for block in blocks))


def write_columns(out: BinaryIO, parts: list[Part], whole_numbers: Collection[str], errors: bool) -> None:
    for number, name in enumerate(_names(parts[0], errors)):
        out.write(b"%b%b:" % (b"," if number else b"{", dump(name)))
        write_list(out, (_cells(part, name, whole_numbers) for part in parts))
    out.write(b"}")


def as_columns(part: Part, whole_numbers: Collection[str], errors: bool) -> dict[str, Any]:
    return {name: _cells(part, name, whole_numbers) for name in _names(part, errors)}


def as_rows(part: Part, whole_numbers: Collection[str]) -> list[dict[str, Any]]:
    """A row has `id` only if it was given one, and `error` only if it failed."""
    blank = dict.fromkeys(_names(part, part.results.faults.codes is not None))
    rows = [blank.copy() for _ in range(part.results.size)]
    for name in blank:
        cells = _cells(part, name, whole_numbers)
        cells = cells.tolist() if isinstance(cells, np.ndarray) and cells.ndim == 1 else cells
        for row, cell in zip(rows, cells, strict=True):
            row[name] = cell
        if name in ("id", "error") and None in cells:
            for row in rows:
                if row[name] is None:
                    del row[name]
    return rows


def as_list(column: Column) -> list[Any] | NDArray[Any]:
    return column.tolist() if isinstance(column, Labels) else np.ascontiguousarray(column)


def as_lists(sections: Sections, names: Collection[str] | None = None) -> dict[str, Any]:
    """Every column, or those in `names`."""
    columns = sections.labels | sections.numbers
    return {name: as_list(column) for name, column in columns.items() if names is None or name in names}


def _names(part: Part, errors: bool) -> list[str]:
    return [*["id"] * (part.ids is not None), *part.results.columns, "flags", *["error"] * errors]


def _cells(part: Part, name: str, whole_numbers: Collection[str]) -> Any:
    results = part.results
    if (column := results.columns.get(name)) is None:
        if name == "flags":
            return _FLAG_LISTS[results.flags].tolist()
        return part.row_ids() if name == "id" else results.errors().tolist()
    if name in whole_numbers:
        return [None if value != value else int(value) for value in column.tolist()]
    return as_list(column)
