"""Turns a survey report with a column for each lane and index into a row for each lane."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np
import polars as pl

from pavecast.errors import InputError, quoted
from pavecast.fields import LANE_INDICES
from pavecast.tables.headers.layout import Wanted
from pavecast.tables.headers.vocabulary import Vocabulary
from pavecast.tables.headers.words import Lane, squashed, unique_names
from pavecast.tables.options import TableOptions
from pavecast.tables.reading import Answer, Question
from pavecast.tables.sources.records import column_of
from pavecast.tables.sources.source import Chunk


class WideReport:
    """`columns` gives each lane's headers by their label, which is the header less the lane."""

    def __init__(
        self,
        headers: Sequence[str],
        columns: dict[Lane, dict[str, str]],
        vocabulary: Vocabulary,
        wanted: Wanted,
        options: TableOptions,
    ) -> None:
        self._labels = list(dict.fromkeys(label for lane in columns.values() for label in lane))
        of_lanes = {header for lane in columns.values() for header in lane.values()}
        common = [header for header in headers if header not in of_lanes]
        self._lanes = {lane: own for lane, own in columns.items() if wanted.lane in (None, lane.number)}
        if not self._lanes:
            raise InputError(
                f"The report has no columns for lane {wanted.lane}, which the model predicts from"
            )
        sided = all(lane.side for lane in columns) and "direction" not in _fields_of(common, vocabulary)
        self._forward_side = options.with_chainage[0] if sided else None
        added = ["direction", "lane"] if sided else ["lane"]
        self._common = dict(zip(common, unique_names(common, [*added, *self._labels]), strict=True))

        # A column such as the mean IRI of all lanes is kept, but the lanes' own are read.
        by_lane = _fields_of(self._labels, vocabulary)
        shared = [new for old, new in self._common.items() if not _fields_of([old], vocabulary) & by_lane]
        self.headers_to_read = (*shared, *added, *self._labels)
        advice = "; to use it, say what it is, as in {}"
        self.questions = [
            Question(
                f"Each lane's {quoted(label)} was not read",
                (),
                label,
                advice.format(Answer.mapping(label, "NAME")),
            )
            for label in self._labels
            if not vocabulary.meaning(label) and not vocabulary.is_mapped(label)
        ]
        self.notes: list[str] = []
        if sided:
            self.notes.append(
                f"The {options.with_chainage} lanes are taken to run with the chainage (see --with-chainage)"
            )

    @classmethod
    def find(
        cls, headers: Sequence[str], vocabulary: Vocabulary, wanted: Wanted, options: TableOptions
    ) -> Self | None:
        tagged = [(header, *vocabulary.lane_and_label(header)) for header in headers]
        of_lanes = [(header, lane, label) for header, lane, label in tagged if lane and label]
        indices = {field.name for field in wanted.fields}.intersection(LANE_INDICES)
        if not indices & _fields_of([label for *_, label in of_lanes], vocabulary):
            return None
        if "lane" in _fields_of(headers, vocabulary):
            return None
        uses = Counter(squashed(label) for *_, label in of_lanes)
        first_spelling: dict[str, str] = {}
        columns: dict[Lane, dict[str, str]] = {}
        for header, lane, label in of_lanes:
            if uses[squashed(label)] == 1 and not _fields_of([label], vocabulary):
                continue
            label = first_spelling.setdefault(squashed(label), label)
            if (other := columns.setdefault(lane, {}).setdefault(label, header)) != header:
                raise InputError(f"{quoted(other)} and {quoted(header)} name the same lane and measurement")
        return cls(
            headers,
            dict(sorted(columns.items(), key=lambda item: _order(item[0]))),
            vocabulary,
            wanted,
            options,
        )

    @property
    def rows_each(self) -> int:
        return len(self._lanes)

    @property
    def cells_a_row(self) -> int:
        return self.rows_each * (len(self._common) + len(self._labels))

    def long_names(self, headers: frozenset[str]) -> frozenset[str]:
        """What those columns are called in the long table."""
        labels = {label for own in self._lanes.values() for label, header in own.items() if header in headers}
        return frozenset(labels | {new for old, new in self._common.items() if old in headers})

    def lengthen(self, chunk: Chunk) -> Chunk:
        """Each row becomes a row for each lane, in place."""
        cells, height = chunk.cells, chunk.cells.height
        source_rows = np.arange(height).repeat(self.rows_each)
        stacked_rows = np.arange(height * self.rows_each).reshape(self.rows_each, height).T.ravel()
        columns = [cells[old].gather(source_rows).alias(new) for old, new in self._common.items()]
        if self._forward_side:
            directions = [1 if lane.side == self._forward_side else -1 for lane in self._lanes]
            columns.append(pl.Series("direction", np.tile(directions, height)))
        columns.append(pl.Series("lane", np.tile([lane.number for lane in self._lanes], height)))
        blank = pl.Series([None] * height)
        for label in self._labels:
            parts = [cells[own[label]] if label in own else blank for own in self._lanes.values()]
            columns.append(_stacked(label, parts).gather(stacked_rows))
        damage = None if chunk.damage is None else chunk.damage[source_rows]
        return replace(chunk, cells=pl.DataFrame(columns), rows=chunk.rows[source_rows], damage=damage)


def _stacked(name: str, parts: list[pl.Series]) -> pl.Series:
    """One lane's column may be all numbers, while another's has words among them."""
    dtypes = {part.dtype for part in parts if part.dtype != pl.Null}
    if dtypes == {pl.String()} or all(dtype.is_numeric() for dtype in dtypes):
        return pl.concat([part.to_frame(name) for part in parts], how="vertical_relaxed").to_series()
    return column_of(name, [value for part in parts for value in part.to_list()])


def _order(lane: Lane) -> tuple[str, int]:
    return lane.side or "", lane.number


def _fields_of(headers: Sequence[str], vocabulary: Vocabulary) -> set[str]:
    return {meaning.field.name for header in headers if (meaning := vocabulary.meaning(header))}
