"""CSV and TSV, a block at a time, with every cell as text.

Polars splits a regular block. One with ragged rows or stray quotes is split row by row, to the same cells.
"""

import csv
import io
import os
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import BinaryIO

import numpy as np
import polars as pl

from pavecast.errors import InputError
from pavecast.tables.headers.vocabulary import Vocabulary
from pavecast.tables.sources.header_rows import HEAD_ROWS, Header, find_header
from pavecast.tables.sources.source import Chunk, Damage, Origin, Source

BLOCK_CHARACTERS = 2**21
_SEPARATORS = ",;\t|"
# Only so that a quote with no partner cannot draw a whole file into memory.
_MOST_LINES_IN_A_CELL = 100_000
# Python splits a block this small in less time than polars takes to start on it.
_SHORT_CHARACTERS = 2000
_MOST_COLUMNS = 16_384

# A cell may hold a whole geometry.
csv.field_size_limit(2**31 - 1)


class _Lines:
    """Lines in hand, which a quoted cell may read past."""

    def __init__(self, stream: io.TextIOBase, lines: list[str]) -> None:
        self._stream, self.lines = stream, lines
        # Up to here a quote has been found to have no partner. Searching again from each line would be slow.
        self._searched = 0

    def starting_at(self, start: int) -> Iterator[str]:
        for at in range(start, start + (1 if start < self._searched else _MOST_LINES_IN_A_CELL)):
            if at == len(self.lines):
                if not (line := self._stream.readline()):
                    return
                self.lines.append(line)
            yield self.lines[at]

    def records(self, separator: str, padded: bool = False) -> Iterator[tuple[list[str], int]]:
        """Each row's cells, and the number of lines used so far."""
        at = 0
        while at < len(self.lines):
            cells, used = self.lines[at].removesuffix("\n").split(separator), 1
            if '"' in self.lines[at]:
                cells, used = self._quoted_record(at, separator, padded) or (cells, 1)
            elif padded:
                cells = [cell.lstrip(" ") for cell in cells]
            at += used
            yield cells, at

    def _quoted_record(self, at: int, separator: str, padded: bool) -> tuple[list[str], int] | None:
        """None if the quotes do not pair up, and so are ordinary characters."""
        reader = csv.reader(self.starting_at(at), delimiter=separator, skipinitialspace=padded, strict=True)
        try:
            cells = next(reader)
        except csv.Error:
            self._searched = max(self._searched, at + reader.line_num - 1)
            return None
        return cells, reader.line_num


def read_delimited(file: BinaryIO, encoding: str, vocabulary: Vocabulary) -> Source:
    stream = io.TextIOWrapper(file, encoding)
    lines = list(islice(iter(stream.readline, ""), HEAD_ROWS))
    if lines:
        lines[0] = lines[0].removeprefix("\ufeff")
    if lines and "\0" in lines[0]:
        raise UnicodeError
    head, found, too_wide = _Lines(stream, lines), [], False
    for separator in [mark for mark in _SEPARATORS if any(mark in line for line in lines)] or [","]:
        if any(line.count(separator) >= _MOST_COLUMNS for line in lines):
            too_wide = True
            continue
        records = list(islice(head.records(separator), HEAD_ROWS))
        if header := find_header([cells for cells, _ in records], vocabulary):
            found.append((header, separator, records))
    if not found:
        raise InputError(f"The file has over {_MOST_COLUMNS:,} columns" if too_wide else "The file is empty")
    header, separator, records = max(found, key=lambda one: (one[0].score, len(one[0].names)))
    rest = "".join(lines[records[header.rows_taken - 1][1] :])
    splitter = _Splitter(header, separator, [cells for cells, _ in records[header.rows_taken :]])
    chunks = _chunks(file, stream, rest, splitter)
    return Source(chunks, Origin(frozenset(splitter.schema)), splitter.header.notes(), header.unnamed())


class _Splitter:
    def __init__(self, header: Header, separator: str, first_rows: list[list[str]]) -> None:
        self._separator, self.width = separator, len(header.names)
        self._padded = self.width > 1 and all(name.startswith(" ") for name in header.names[1:] if name)
        if self._padded:
            header = header._replace(names=[name.lstrip(" ") for name in header.names])
        self.header = header
        self.schema = dict.fromkeys(header.columns(), pl.String)
        self._fewest = max((place for place, name in enumerate(header.names, 1) if name), default=1)
        # Some programs end every row but the header with a separator.
        filled = [cells for cells in first_rows if any(cells)]
        self._trailing = 2 * sum(len(cells) == self.width + 1 and not cells[-1] for cells in filled) > len(
            filled
        )
        cell = rf'(?:"(?:[^"\n]|"")*"|[^"\n{separator}]*)'
        self._regular = rf"\A(?:(?:{cell}(?:[{separator}]{cell}){{{self.width - 1}}})?\n)*\z"

    def regular(self, block: str, first_row: int) -> Chunk | None:
        """None unless every line is blank or has one well-formed cell for each header."""
        if len(block) < _SHORT_CHARACTERS or self._padded or self._trailing or block.startswith("\ufeff"):
            return None
        quoted = '"' in block
        try:
            if quoted and not self._is_regular(block):
                return None
            cells = pl.read_csv(
                block.encode(), has_header=False, separator=self._separator, schema=self.schema
            )
            if quoted:
                cells = cells.select(pl.all().replace("", None))
            elif cells[:, -1].has_nulls() and not self._is_regular(block):
                return None
        except pl.exceptions.PolarsError:
            return None
        return Chunk.numbered(cells, first_row)

    def _is_regular(self, block: str) -> bool:
        return bool(pl.Series([block]).str.contains(self._regular).item())

    def irregular(self, block: str, stream: io.TextIOBase, first_row: int) -> Chunk:
        """A row with cells to spare has them joined into its last, so that nothing is lost."""
        rows, ragged, width = [], [], self.width
        for cells, _ in _Lines(stream, io.StringIO(block).readlines()).records(self._separator, self._padded):
            if len(cells) == width + 1 and self._trailing and not cells[-1]:
                cells.pop()
            ragged.append(not self._fewest <= len(cells) <= width)
            if len(cells) > width:
                cells[width - 1 :] = [self._separator.join(cells[width - 1 :]) if any(cells) else ""]
            rows.append(cells + [""] * (width - len(cells)))
        columns = zip(*rows, strict=True)
        frame = pl.DataFrame(
            [
                pl.Series(name, [x or None for x in cells], pl.String)
                for name, cells in zip(self.schema, columns, strict=True)
            ]
        )
        numbers, damage = (
            np.arange(first_row, first_row + len(rows)),
            np.where(ragged, Damage.RAGGED, Damage.NONE),
        )
        return Chunk(frame, numbers, damage if any(ragged) else None)


def _chunks(file: BinaryIO, stream: io.TextIOBase, rest: str, splitter: _Splitter) -> Iterator[Chunk]:
    next_row = splitter.header.rows_taken + 1
    size = _size_of(file)
    with stream:
        block = rest + stream.read(BLOCK_CHARACTERS) + stream.readline() or "\n"
        while block:
            block = block if block.endswith("\n") else block + "\n"
            chunk = splitter.regular(block, next_row) or splitter.irregular(block, stream, next_row)
            next_row += len(chunk.rows)
            yield replace(chunk.without_empty_rows(), fraction_read=file.tell() / size if size else None)
            block = stream.read(BLOCK_CHARACTERS) + stream.readline()


def _size_of(file: BinaryIO) -> int:
    try:
        return os.fstat(file.fileno()).st_size if file.seekable() else 0
    except io.UnsupportedOperation:
        return 0
