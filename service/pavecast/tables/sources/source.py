"""What every format gives to the reader."""

import enum
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from pavecast.columns import Codes, Mask
from pavecast.errors import InputError, quoted
from pavecast.tables.cells.text import is_blank, matches
from pavecast.tables.geometry import Geometry
from pavecast.tables.reading import Answer, Question, QuestionError, SheetUse

# How a column is read is decided from this many rows, so the first chunk of a table has at least as many.
SAMPLE_ROWS = 10_000


class Damage(enum.IntEnum):
    """Why a row is no section, whatever its values."""

    NONE = 0
    RAGGED = 1
    NOT_JSON = 2
    TOTAL = 3
    BAD_CELL = 4


DAMAGE_MESSAGES = {
    Damage.RAGGED: "has more or fewer cells than the header, so its values may be under the wrong names",
    Damage.NOT_JSON: "is not a JSON object",
    Damage.TOTAL: "is a total or an average, not a section",
    Damage.BAD_CELL: "has a bad cell in its own file; see source_row and error_earlier",
}
_TOTAL = r"(?i)^ *(?:(?:grand|sub)[ -]?)?(?:totals?|average|mean):? *$"


@dataclass(frozen=True, slots=True)
class Chunk:
    """`rows` are the rows' numbers in the file. `damage`, unless all are sound, has each row's `Damage`."""

    cells: pl.DataFrame
    rows: Codes
    damage: Codes | None = None
    fraction_read: float | None = None

    @classmethod
    def numbered(cls, cells: pl.DataFrame, first_row: int = 1) -> Self:
        return cls(cells, np.arange(first_row, first_row + cells.height))

    @classmethod
    def joined(cls, chunks: Sequence[Self]) -> Self:
        if len(chunks) == 1:
            return chunks[0]
        return cls(
            pl.concat([chunk.cells for chunk in chunks]),
            np.concatenate([chunk.rows for chunk in chunks]),
            np.concatenate([chunk._damage_of_each() for chunk in chunks]),
            chunks[-1].fraction_read,
        )

    @property
    def is_damaged(self) -> Mask:
        return self._damage_of_each() > 0

    def head(self, count: int) -> Self:
        return self if count >= len(self.rows) else self._take(np.arange(count))

    def sound(self) -> Self:
        """With the cells of damaged rows blank, so that they can neither be misread nor stop the rest."""
        if self.damage is None or not self.damage.any():
            return self
        at = pl.Series(np.arange(len(self.rows))).scatter(np.flatnonzero(self.damage), None)
        return replace(self, cells=pl.DataFrame([column.gather(at) for column in self.cells]))

    def without_empty_rows(self) -> Self:
        empty = np.ones(len(self.rows), np.bool_)
        for column in self.cells:
            empty &= is_blank(column)
            if not empty.any():
                return self
        return self._take(np.flatnonzero(~empty))

    def with_totals_marked(self) -> Self:
        if not self.cells.width or (first := self.cells.to_series()).dtype != pl.String:
            return self
        return self.marked(totals, Damage.TOTAL) if (totals := matches(first, _TOTAL)).any() else self

    def marked(self, rows: Mask, damage: Damage) -> Self:
        return replace(self, damage=np.where(rows, damage, self._damage_of_each()))

    def without(self, at: Sequence[int] | Codes) -> Self:
        return self._take(np.delete(np.arange(len(self.rows)), at))

    def _damage_of_each(self) -> Codes:
        return np.zeros(len(self.rows), np.intp) if self.damage is None else self.damage

    def _take(self, at: Codes) -> Self:
        damage = None if self.damage is None else self.damage[at]
        return replace(self, cells=self.cells[at], rows=self.rows[at], damage=damage)


@dataclass(frozen=True, slots=True)
class Origin:
    """What a writer needs to know of the input, beyond its cells."""

    # Columns whose text may stand for numbers, which a workbook should hold as numbers.
    numerals: frozenset[str] = frozenset()
    # Those of them that are known to hold numbers, where 2.90 is the same as 2.9.
    measures: frozenset[str] = frozenset()
    # A GeoJSON collection's own members, such as its coordinate system.
    members: Mapping[str, Any] = field(default_factory=dict)
    geometry: Geometry | None = None
    # The columns by which a person knows a row.
    keys: tuple[str, ...] = ()


class Source(NamedTuple):
    """There is at least one chunk, though it may have no rows."""

    chunks: Iterator[Chunk]
    origin: Origin = Origin()
    notes: Sequence[str] = ()
    # The columns that had no header.
    unnamed: Sequence[str] = ()
    # By header, the first row whose formula has no value.
    uncalculated: Mapping[str, int] = MappingProxyType({})
    sheets: Mapping[str, SheetUse] = MappingProxyType({})


def which_sheet(names: Sequence[str]) -> QuestionError:
    answers = tuple(Answer.choice("sheet", name) for name in names)
    text = f"Several sheets hold a table: {', '.join(map(quoted, names[:10]))}"
    return QuestionError(Question(text, answers, advice="; choose one with --sheet"))


def sheet_called(wanted: str, names: Sequence[str]) -> str:
    for name in sorted(names, key=lambda name: name != wanted):
        if name.strip().casefold() == wanted.strip().casefold():
            return name
    raise InputError(f"The file has no sheet {quoted(wanted)}; it has {', '.join(map(quoted, names))}")
