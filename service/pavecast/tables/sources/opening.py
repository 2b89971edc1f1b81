"""Picks the reader for a table's format."""

import io
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

from pavecast.errors import InputError
from pavecast.tables.formats import BY_SUFFIX, Format, format_to_read
from pavecast.tables.headers import Vocabulary
from pavecast.tables.options import Limits, TableOptions
from pavecast.tables.sources.columnar import read_columnar
from pavecast.tables.sources.delimited import read_delimited
from pavecast.tables.sources.records import read_geojson, read_json_lines
from pavecast.tables.sources.source import SAMPLE_ROWS, Chunk, Source, is_blank

_OPENING_BYTES = 4096


def open_file(file: io.BufferedReader, path: Path, vocabulary: Vocabulary, options: TableOptions) -> Source:
    form = format_to_read(file.peek(_OPENING_BYTES)[:_OPENING_BYTES], BY_SUFFIX.get(path.suffix.lower()))
    if form.name in ("parquet", "arrow", "arrows") and str(path) != "-" and path.is_file():
        return read_columnar(path, form, Limits())
    if form.name in ("csv", "tsv"):
        return _text_source(file, vocabulary, options, Limits())
    return open_bytes(file.read(), form, vocabulary, options, Limits())


def open_bytes(
    content: bytes, named: Format, vocabulary: Vocabulary, options: TableOptions, limits: Limits
) -> Source:
    if not content:
        raise InputError("The file is empty")
    form = format_to_read(content[:_OPENING_BYTES], named)
    match form.name:
        case "csv" | "tsv":
            return _text_source(io.BufferedReader(io.BytesIO(content)), vocabulary, options, limits)
        case "xlsx":
            # Only a workbook pays for the workbook library's start-up.
            from pavecast.tables.sources.workbook import read_workbook

            source = read_workbook(content, options.sheet, vocabulary, limits)
            return source._replace(chunks=_tidied(source))
        case "jsonl":
            return read_json_lines(content, limits)
        case "geojson":
            return read_geojson(content, limits)
    return read_columnar(content, form, limits)


def _text_source(
    file: io.BufferedReader, vocabulary: Vocabulary, options: TableOptions, limits: Limits
) -> Source:
    try:
        source = read_delimited(file, options.encoding, vocabulary, limits)
    except UnicodeError:
        raise _wrong_encoding(options.encoding) from None

    def chunks() -> Iterator[Chunk]:
        try:
            yield from _tidied(source)
        except UnicodeError:
            raise _wrong_encoding(options.encoding) from None

    return source._replace(chunks=chunks())


def _wrong_encoding(encoding: str) -> InputError:
    return InputError(
        f"The file is not {encoding} text; save it as CSV UTF-8, or name its encoding, "
        "as in --encoding cp1252 or --encoding utf-16"
    )


def _tidied(source: Source) -> Iterator[Chunk]:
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
