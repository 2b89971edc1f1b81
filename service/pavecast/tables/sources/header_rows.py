"""Finds the header among the first rows of a sheet or a CSV file: under any title, in up to four rows."""

import re
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from pavecast.errors import InputError, quoted
from pavecast.tables.headers.vocabulary import Meaning, Vocabulary
from pavecast.tables.headers.words import squashed, unique_names, words_of

HEAD_ROWS = 60
_TALLEST_HEADER = 4
# Bounds the search in a table with thousands of columns.
_MOST_CELLS_SEARCHED = 30_000
_NUMERAL = re.compile(r"[+-]?[\d.,]*\d(?:[eE][+-]?\d+)?%?")

Row = Sequence[str]


class Header(NamedTuple):
    """`names` are blank where a column has none. `score` grows with the columns and units understood."""

    names: list[str]
    rows_taken: int
    score: tuple[int, int]
    # The fields understood, and the rows with any text above the header.
    fields: frozenset[str] = frozenset()
    rows_above: int = 0

    def columns(self) -> list[str]:
        """A name for every column, each used once."""
        return unique_names(name or f"column_{place}" for place, name in enumerate(self.names, 1))

    def unnamed(self) -> list[str]:
        return [column for name, column in zip(self.names, self.columns(), strict=True) if not name]

    def notes(self) -> list[str]:
        above = f"{self.rows_above} {'row' if self.rows_above == 1 else 'rows'}"
        return [f"Skipped {above} of titles above the header"] * bool(self.rows_above) + [
            f"The header {quoted(name)} is repeated; the later column is called {quoted(column)}"
            for name, column in zip(self.names, self.columns(), strict=True)
            if name and name != column
        ]


def find_header(all_rows: Sequence[Row], vocabulary: Vocabulary) -> Header | None:
    """The block of rows that is understood best; of equals the lowest in height, then the first."""
    numbered = [(number, row) for number, row in enumerate(all_rows, 1) if any(map(str.strip, row))]
    if not numbered:
        return None
    most = max(1, _MOST_CELLS_SEARCHED // max(map(len, all_rows)))
    numbers, rows = zip(*numbered[:most], strict=True)
    filled = [[cell for cell in map(str.strip, row) if cell] for row in rows]
    numerals = [sum(bool(_NUMERAL.fullmatch(cell)) for cell in cells) for cells in filled]
    wordy = [3 * count < len(cells) for count, cells in zip(numerals, filled, strict=True)]
    telling = [
        (wordy[top] or top == 0) and any(_says_something(cell, vocabulary) for cell in cells)
        for top, cells in enumerate(filled)
    ]
    blocks = [
        (top, top + height)
        for height in range(1, _TALLEST_HEADER + 1)
        for top in range(len(rows) - height + 1)
        if any(telling[top : top + height]) and (height == 1 or all(wordy[top : top + height]))
    ]
    fullest = max(range(len(rows)), key=lambda top: len(filled[top]) - numerals[top])

    def header_of(top: int, stop: int) -> Header:
        return _header_of(rows[top:stop], numbers[stop - 1], vocabulary)

    if not blocks:
        # In a header that is not understood, a name merged down over both rows stands in the upper one alone.
        is_tall = fullest > 0 and wordy[fullest - 1] and _fills_a_gap(rows[fullest - 1], rows[fullest])
        blocks = [(fullest - is_tall, fullest + 1)]
    top, stop = max(blocks[:most], key=lambda block: header_of(*block).score)
    # A row of units belongs to the header even where it adds nothing.
    if stop < len(rows) and not numerals[stop] and _holds_units(rows[stop], vocabulary):
        stop += 1
    header = header_of(top, stop)
    for above, below in (block for block in blocks[:most] if block[1] < top and numerals[block[1]]):
        if is_the_same_kind(header_of(above, below), header):
            raise stacked_tables(numbers[top])
    return header._replace(rows_above=top)


def stacked_tables(row: int) -> InputError:
    return InputError(
        f"Row {row:,} is the header of a second table, with other columns; give each table its own file, "
        "or put them under one header"
    )


def is_the_same_kind(one: Header, other: Header) -> bool:
    shared = len(one.fields & other.fields)
    return shared >= 2 and 2 * shared >= len(other.fields)


def _fills_a_gap(upper: Row, lower: Row) -> bool:
    filled = [sum(bool(cell.strip()) for cell in row) for row in (upper, lower)]
    return 2 * filled[0] >= filled[1] and any(
        a.strip() and not b.strip() for a, b in zip(upper, lower, strict=False)
    )


def _says_something(cell: str, vocabulary: Vocabulary) -> bool:
    lane, label = vocabulary.lane_and_label(cell)
    return bool(lane or vocabulary.meaning(label))


def _holds_units(row: Row, vocabulary: Vocabulary) -> bool:
    cells = [cell for cell in map(str.strip, row) if cell]
    units = [c for c in cells if squashed(c) in vocabulary.unit_words or c[0] + c[-1] in ("()", "[]", "--")]
    return 2 * len(units) >= len(cells)


def _header_of(block: Sequence[Row], rows_taken: int, vocabulary: Vocabulary) -> Header:
    names, meanings = [], set()
    ends_in_units = len(block) > 1 and _holds_units(block[-1], vocabulary)
    for parts in _parts_by_column(block):
        name, meaning = _name_of(parts, vocabulary)
        # A known name over an unknown unit is kept recognisable, so that the user is asked about the unit.
        if meaning is None and ends_in_units and len(parts) > 1:
            name = f"{' '.join(parts[:-1])} ({parts[-1].strip('()[] ')})" if parts[-1] != "-" else name
            meaning = vocabulary.meaning(name)
        names.append(name)
        if meaning:
            meanings.add((vocabulary.lane_and_label(name)[0], meaning.field.name, meaning.end, meaning.unit))
    understood = len({meaning[:3] for meaning in meanings})
    score = understood, sum(unit is not None for *_, unit in meanings)
    return Header(names, rows_taken, score, frozenset(field for _, field, *_ in meanings))


def _parts_by_column(block: Sequence[Row]) -> list[list[str]]:
    """Each column's texts from the top down. A merged cell has its text in its first column only."""
    width = max(map(len, block))
    result: list[list[str]] = []
    left: list[str] = []
    for place in range(width):
        own = [row[place] if place < len(row) and row[place].strip() else "" for row in block]
        while own and not own[-1]:
            own.pop()
        if len(own) == len(left):
            first = next((level for level, text in enumerate(own) if text), 0)
            own[:first] = left[:first]
        result.append([text for text in own if text])
        left = own
    return result


def _name_of(parts: list[str], vocabulary: Vocabulary) -> tuple[str, Meaning | None]:
    """The most parts that are understood together, since a group's name such as `Traffic` may not be."""
    parts = [
        part for at, part in enumerate(parts) if at == 0 or not _adds_nothing(part, parts[at - 1], vocabulary)
    ]
    if len(parts) == 1:
        return parts[0], vocabulary.meaning(vocabulary.lane_and_label(parts[0])[1])
    # A lane's group may have spread over columns that name their own lane.
    has_lane = [bool(vocabulary.lane_and_label(part)[0]) for part in parts]
    parts = [part.strip() for at, part in enumerate(parts) if not (has_lane[at] and any(has_lane[at + 1 :]))]
    for count in reversed(range(len(parts))):
        for upper in combinations(parts[:-1], count):
            name = " ".join([*upper, parts[-1]])
            lane, label = vocabulary.lane_and_label(name)
            meaning = vocabulary.meaning(label)
            # A lane's group may be followed by columns of the whole section.
            if meaning and not (lane and upper and meaning.field.name in ("chainage_km", "road", "id")):
                return name, meaning
    return " ".join(parts), None


def _adds_nothing(part: str, above: str, vocabulary: Vocabulary) -> bool:
    """A dash for no unit, or a unit that the name above has already."""
    text = squashed(part)
    return part.strip() == "-" or (text in vocabulary.unit_words and text in words_of(above)[1:])
