"""What every format gives to the reader."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from pavecast.columns import Codes, Mask

# How a column is read is decided from this many rows, so the first chunk of a table has at least as many.
SAMPLE_ROWS = 10_000


@dataclass(frozen=True, slots=True)
class Chunk:
    """`rows` are the rows' numbers in the file. `damaged` rows could not be split into cells: see `damage`."""

    cells: pl.DataFrame
    rows: Codes
    damaged: Mask | None = None
    damage: str = ""
    fraction_read: float | None = None

    @classmethod
    def numbered(cls, cells: pl.DataFrame, first_row: int = 1) -> Self:
        return cls(cells, np.arange(first_row, first_row + cells.height))

    @classmethod
    def joined(cls, chunks: Sequence[Self]) -> Self:
        if len(chunks) == 1:
            return chunks[0]
        masks = [np.zeros(len(c.rows), np.bool_) if c.damaged is None else c.damaged for c in chunks]
        return cls(
            pl.concat([chunk.cells for chunk in chunks]),
            np.concatenate([chunk.rows for chunk in chunks]),
            np.concatenate(masks),
            max(chunk.damage for chunk in chunks),
            chunks[-1].fraction_read,
        )

    def head(self, count: int) -> Self:
        return self.part(0, count)

    def part(self, start: int, count: int) -> Self:
        if start == 0 and count >= len(self.rows):
            return self
        rows = slice(start, start + count)
        damaged = None if self.damaged is None else self.damaged[rows]
        return replace(self, cells=self.cells[rows], rows=self.rows[rows], damaged=damaged)

    def without_empty_rows(self) -> Self:
        empty = np.ones(len(self.rows), np.bool_)
        for column in self.cells:
            empty &= is_blank(column)
            if not empty.any():
                return self
        damaged = None if self.damaged is None else self.damaged[~empty]
        return replace(self, cells=self.cells.filter(~empty), rows=self.rows[~empty], damaged=damaged)


def is_blank(cells: pl.Series) -> Mask:
    blank = (cells.str.strip_chars() == "").fill_null(True) if cells.dtype == pl.String else cells.is_null()
    return blank.to_numpy()


@dataclass(frozen=True, slots=True)
class Origin:
    """What a writer needs to know of the input, beyond its cells."""

    # Columns whose text may stand for numbers, which a workbook should hold as numbers.
    numerals: frozenset[str] = frozenset()
    # Those of them that are known to hold numbers, where 2.90 is the same as 2.9.
    measures: frozenset[str] = frozenset()
    # A GeoJSON collection's own members, such as its coordinate system.
    members: Mapping[str, Any] = field(default_factory=dict)


class Source(NamedTuple):
    """There is at least one chunk, though it may have no rows."""

    chunks: Iterator[Chunk]
    origin: Origin = Origin()
    notes: Sequence[str] = ()
    # The columns that had no header.
    unnamed: Sequence[str] = ()
