"""Parquet and Arrow, whose columns already have names and types."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from itertools import chain
from pathlib import Path

import polars as pl

from pavecast.errors import InputError, quoted
from pavecast.tables.formats import ARROW_STREAM, PARQUET, Format
from pavecast.tables.geometry import Geometry
from pavecast.tables.options import TableLimits
from pavecast.tables.sources.source import SAMPLE_ROWS, Chunk, Origin, Source
from pavecast.tables.sources.unpacked_size import arrow_size, parquet_size

# Otherwise polars panics at a zone such as +05:30. It can do nothing with such a column, which becomes text.
os.environ["POLARS_IGNORE_TIMEZONE_PARSE_ERROR"] = "1"
_ZONE_OFFSET = re.compile(r"([+-])(\d\d):(\d\d)")
CELLS_A_CHUNK = 2**21
_DAMAGE = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


def read_columnar(table: Path | bytes, form: Format, limits: TableLimits) -> Source:
    """A file is read a chunk at a time. Bytes are unpacked whole, once their size is known to be allowed."""
    chunks = _streamed(table, form) if isinstance(table, Path) else _whole(table, form, limits)
    first = next(chunks)
    described = pl.read_parquet_metadata(table).get("geo") if form == PARQUET else None
    geometry = Geometry.of_geoparquet(described)
    is_there = geometry and geometry.column in first.cells.columns
    return Source(chain([first], chunks), Origin(geometry=geometry if is_there else None))


def _whole(content: bytes, form: Format, limits: TableLimits) -> Iterator[Chunk]:
    try:
        size = parquet_size(content) if form == PARQUET else arrow_size(content)
        limits.check_rows(size.rows)
        limits.check_bytes(size.unpacked_bytes)
        cells = pl.read_ipc_stream(content) if form == ARROW_STREAM else _scan(content, form).collect()
    except (*_DAMAGE, ValueError) as error:
        raise _damaged(form, error) from None
    # Rows can share one long text, which each would get a copy of in the answer.
    if size.shares_text:
        limits.check_bytes(sum(map(_bytes_of_text, cells)))
    yield Chunk.numbered(_with_offsets_as_text(cells))


def _bytes_of_text(cells: pl.Series) -> int:
    if isinstance(cells.dtype, pl.Struct):
        return sum(map(_bytes_of_text, cells.struct.unnest()))
    if isinstance(cells.dtype, pl.List | pl.Array):
        return _bytes_of_text(cells.explode())
    if isinstance(cells.dtype, pl.BaseExtension):
        return _bytes_of_text(cells.ext.storage())
    if cells.dtype == pl.Binary:
        # As text, a byte takes two characters.
        return 2 * int(cells.bin.size().cast(pl.Int64).sum())
    if cells.dtype in (pl.String, pl.Categorical, pl.Enum):
        return int(cells.cast(pl.String).str.len_bytes().cast(pl.Int64).sum())
    return 0


def _streamed(path: Path, form: Format) -> Iterator[Chunk]:
    try:
        table = pl.read_ipc_stream(path).lazy() if form == ARROW_STREAM else _scan(path, form)
        total = table.select(pl.len()).collect().item()
        # Slices, since polars' own batches are read far ahead on a machine with many cores.
        step = max(SAMPLE_ROWS, CELLS_A_CHUNK // max(1, len(table.collect_schema())))
        for start in range(0, total or 1, step):
            cells = _with_offsets_as_text(table.slice(start, step).collect())
            yield replace(
                Chunk.numbered(cells, start + 1), fraction_read=(start + cells.height) / (total or 1)
            )
    except _DAMAGE as error:
        raise _damaged(form, error) from None


def _with_offsets_as_text(cells: pl.DataFrame) -> pl.DataFrame:
    for name, dtype in cells.schema.items():
        if isinstance(dtype, pl.Datetime) and (zone := _ZONE_OFFSET.fullmatch(dtype.time_zone or "")):
            ahead = timedelta(hours=int(zone[1] + zone[2]), minutes=int(zone[1] + zone[3]))
            local = cells[name].to_physical().cast(pl.Datetime(dtype.time_unit)) + ahead
            cells = cells.with_columns(local.dt.to_string(f"%Y-%m-%dT%H:%M:%S%.f{zone[0]}"))
    return cells


def _scan(table: Path | bytes, form: Format) -> pl.LazyFrame:
    scan = pl.scan_parquet if form == PARQUET else pl.scan_ipc
    return scan(table, glob=False, hive_partitioning=False)


def _damaged(form: Format, error: BaseException) -> InputError:
    reason = (
        "it is damaged, or repeats a column's name"
        if isinstance(error, pl.exceptions.PanicException)
        else quoted(error, 100)
    )
    return InputError(f"The table cannot be read as {form.title}: {reason}")
