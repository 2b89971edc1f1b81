"""Picks the reader for a table's format."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from pavecast.errors import InputError
from pavecast.fields import FIELDS
from pavecast.tables.cells.text import as_text, is_among, is_blank
from pavecast.tables.formats import BY_SUFFIX, GEOPACKAGE, Format, format_to_read
from pavecast.tables.headers.vocabulary import Vocabulary
from pavecast.tables.headers.words import squashed
from pavecast.tables.options import TableLimits, TableOptions
from pavecast.tables.reading import Answer, Question, QuestionError
from pavecast.tables.sources.columnar import read_columnar
from pavecast.tables.sources.delimited import read_delimited
from pavecast.tables.sources.header_rows import stacked_tables
from pavecast.tables.sources.layers import read_layers, shapefiles_in
from pavecast.tables.sources.records import read_geojson, read_json_lines
from pavecast.tables.sources.source import SAMPLE_ROWS, Chunk, Source

_OPENING_BYTES = 4096
_HEADER_AGAIN = "Skipped the rows that repeat the header"


def open_source(
    file: io.BufferedReader[Any],
    named: Path | Format,
    vocabulary: Vocabulary,
    options: TableOptions,
    limits: TableLimits,
) -> Source:
    """`named` is the file's path, or the format that an upload says it has."""
    if not (opening := file.peek(_OPENING_BYTES)[:_OPENING_BYTES]):
        raise InputError("The file is empty")
    form = format_to_read(opening, BY_SUFFIX.get(named.suffix.lower()) if isinstance(named, Path) else named)
    with _encoding_asked(options.encoding):
        match form.name:
            case "csv" | "tsv":
                source = _tidied(read_delimited(file, options.encoding, vocabulary), vocabulary)
                return source._replace(chunks=_decoded(source.chunks, options.encoding))
            case "jsonl":
                return read_json_lines(file.read())
            case "geojson":
                return read_geojson(file.read())
            case "xlsx" | "gpkg":
                return _packed_source(file.read(), form, vocabulary, options, limits)
    is_on_disk = isinstance(named, Path) and str(named) != "-" and named.is_file()
    return read_columnar(named if isinstance(named, Path) and is_on_disk else file.read(), form, limits)


def _packed_source(
    content: bytes, form: Format, vocabulary: Vocabulary, options: TableOptions, limits: TableLimits
) -> Source:
    """By its first bytes, any zip archive passes for a workbook."""
    with suppress(zipfile.BadZipFile, NotImplementedError, ValueError):
        entries = zipfile.ZipFile(io.BytesIO(content)).infolist()
        limits.check_bytes(sum(entry.file_size for entry in entries), "save it as CSV")
    if form == GEOPACKAGE or shapefiles_in(content):
        return read_layers(content, options, vocabulary)
    # Only a workbook pays for the workbook library's start-up.
    from pavecast.tables.sources.workbook import read_workbook

    return _tidied(read_workbook(content, options.sheet, vocabulary, limits), vocabulary)


def _decoded(chunks: Iterator[Chunk], encoding: str) -> Iterator[Chunk]:
    with _encoding_asked(encoding):
        yield from chunks


@contextmanager
def _encoding_asked(encoding: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        answers = tuple(Answer.choice("encoding", name) for name in ("cp1252", "utf-16"))
        advice = "; save it as CSV UTF-8, or name its encoding, as in {} or {}".format(*answers)
        raise QuestionError(Question(f"The file is not {encoding} text", answers, advice=advice)) from None


def _tidied(source: Source, vocabulary: Vocabulary) -> Source:
    notes = list(source.notes)
    return source._replace(
        chunks=_without_later_headers(_tidy_chunks(source), vocabulary, notes), notes=notes
    )


def _without_later_headers(
    chunks: Iterator[Chunk], vocabulary: Vocabulary, notes: list[str]
) -> Iterator[Chunk]:
    """Stacked blocks repeat the header. One that differs would put its rows under the wrong names."""
    for chunk in chunks:
        names, repeats = chunk.cells.columns, []
        first = chunk.cells.to_series() if names else pl.Series()
        if first.dtype in (pl.String, pl.Object):
            # A header's first cell is one of a few texts, and finding those is quick.
            starts = {spelt for name in (*names, *FIELDS) for spelt in (name, name.lower(), name.upper())}
            for at in np.flatnonzero(is_among(as_text(first), starts)).tolist():
                cells = [str(cell or "") for cell in chunk.cells.row(at)]
                if list(map(squashed, cells)) == list(map(squashed, names)):
                    repeats.append(at)
                elif len({found.field.name for cell in cells if (found := vocabulary.meaning(cell))}) > 2:
                    raise stacked_tables(int(chunk.rows[at]))
        if repeats and not any(note.startswith(_HEADER_AGAIN) for note in notes):
            notes.append(f"{_HEADER_AGAIN}, the first in row {chunk.rows[repeats[0]]:,}")
        yield chunk.without(repeats) if repeats else chunk


def _tidy_chunks(source: Source) -> Iterator[Chunk]:
    """Gathers a full first chunk, drops the columns with neither header nor value in it, and marks totals."""
    opening: list[Chunk] = []
    for chunk in source.chunks:
        opening.append(chunk)
        if sum(len(one.rows) for one in opening) >= SAMPLE_ROWS:
            break
    first = Chunk.joined(opening)
    spacers = [name for name in source.unnamed if is_blank(first.cells[name]).all()]
    for chunk in chain([first], source.chunks):
        for name in spacers:
            if (filled := chunk.rows[~is_blank(chunk.cells[name])]).size:
                raise InputError(f"Row {filled[0]:,} has a value in {name}, which has no header; give it one")
        yield (replace(chunk, cells=chunk.cells.drop(spacers)) if spacers else chunk).with_totals_marked()
