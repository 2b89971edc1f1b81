"""Finds the header among the first rows of a sheet or a CSV file: under any title, and over up to four rows."""

import re
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from pavecast.errors import quoted
from pavecast.tables.headers import Meaning, Vocabulary, squashed, unique_names

HEAD_ROWS = 60
_TALLEST_HEADER = 4
_NUMERAL = re.compile(r"[+-]?[\d.,]*\d(?:[eE][+-]?\d+)?%?")

Row = Sequence[str]


class Header(NamedTuple):
    """`names` are blank where a column has none. `score` grows with the columns and units understood."""

    names: list[str]
    rows_taken: int
    score: tuple[int, int]

    def columns(self) -> list[str]:
        """A name for every column, each used once."""
        return unique_names(name or f"column_{place}" for place, name in enumerate(self.names, 1))

    def unnamed(self) -> list[str]:
        return [column for name, column in zip(self.names, self.columns(), strict=True) if not name]

    def notes(self) -> list[str]:
        return [
            f"The header {quoted(name)} is repeated; the later column is called {quoted(column)}"
            for name, column in zip(self.names, self.columns(), strict=True)
            if name and name != column
        ]


def find_header(rows: Sequence[Row], vocabulary: Vocabulary) -> Header | None:
    """The block of rows that is understood best; of equals the lowest in height, then the first."""
    filled = [[cell for cell in map(str.strip, row) if cell] for row in rows]
    if not any(filled):
        return None
    numerals = [sum(bool(_NUMERAL.fullmatch(cell)) for cell in cells) for cells in filled]
    wordy = [3 * count < len(cells) for count, cells in zip(numerals, filled, strict=True)]
    telling = [
        (is_wordy or top == 0) and any(_says_something(cell, vocabulary) for cell in cells)
        for top, (is_wordy, cells) in enumerate(zip(wordy, filled, strict=True))
    ]
    blocks = [
        (top, top + height)
        for height in range(1, _TALLEST_HEADER + 1)
        for top in range(len(rows) - height + 1)
        if any(telling[top : top + height]) and (height == 1 or all(wordy[top : top + height]))
    ]
    fullest = max(range(len(rows)), key=lambda top: len(filled[top]) - numerals[top])
    scored = [(_header_of(rows, *block, vocabulary), block) for block in blocks or [(fullest, fullest + 1)]]
    best, (top, stop) = max(scored, key=lambda pair: pair[0].score)
    # A row of units belongs to the header even where it adds nothing.
    if stop < len(rows) and filled[stop] and all(_is_unit(cell, vocabulary) for cell in filled[stop]):
        with_units = _header_of(rows, top, stop + 1, vocabulary)
        return with_units if with_units.score[0] >= best.score[0] else best._replace(rows_taken=stop + 1)
    return best


def _says_something(cell: str, vocabulary: Vocabulary) -> bool:
    lane, label = vocabulary.lane_and_label(cell)
    return bool(lane or vocabulary.meaning(label))


def _is_unit(cell: str, vocabulary: Vocabulary) -> bool:
    return squashed(cell) in vocabulary.unit_words or cell[0] + cell[-1] in ("()", "[]", "--")


def _header_of(rows: Sequence[Row], top: int, stop: int, vocabulary: Vocabulary) -> Header:
    names, meanings = [], set()
    for parts in _parts_by_column(rows[top:stop]):
        name, meaning = _name_of(parts, vocabulary)
        names.append(name)
        if meaning:
            meanings.add((vocabulary.lane_and_label(name)[0], meaning.field.name, meaning.end, meaning.unit))
    understood = len({meaning[:3] for meaning in meanings})
    return Header(names, stop, (understood, sum(unit is not None for *_, unit in meanings)))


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
    if len(parts) == 1:
        return parts[0], vocabulary.meaning(vocabulary.lane_and_label(parts[0])[1])
    parts = [part.strip() for part in parts]
    for count in reversed(range(len(parts))):
        for upper in combinations(parts[:-1], count):
            name = " ".join([*upper, parts[-1]])
            lane, label = vocabulary.lane_and_label(name)
            meaning = vocabulary.meaning(label)
            # A lane's group may be followed by columns of the whole section.
            if meaning and not (lane and upper and meaning.field.name in ("chainage_km", "road", "id")):
                return name, meaning
    if parts and (meaning := vocabulary.meaning(parts[0])) and len(parts) == 2 and not meaning.field.unit:
        return parts[0], meaning
    return " ".join(parts), None
