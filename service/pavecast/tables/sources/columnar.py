"""Parquet and Arrow, whose columns already have names and types."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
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

# Otherwise polars panics at a zone such as +05:30. It can do nothing with such a column, which becomes text.
os.environ["POLARS_IGNORE_TIMEZONE_PARSE_ERROR"] = "1"
_ZONE_OFFSET = re.compile(r"([+-])(\d\d):(\d\d)")
CELLS_A_CHUNK = 2**21
_MOST_ARROW_CHUNKS_HELD, _MOST_SCRATCH_FILES = 4, 16
_DAMAGE = (pl.exceptions.PolarsError, pl.exceptions.PanicException, ValueError, OSError)


def read_columnar(table: Path | bytes, form: Format, limits: TableLimits) -> Source:
    chunks = _chunks(table, form, limits)
    first = next(chunks)
    if form == PARQUET:
        geometry = Geometry.of_geoparquet(pl.read_parquet_metadata(table).get("geo"), first.cells.schema)
    else:
        geometry = Geometry.of_geoarrow(first.cells.schema)
    plain = (replace(chunk, cells=_in_plain_types(chunk.cells)) for chunk in chain([first], chunks))
    return Source(plain, Origin(geometry=geometry))


def _chunks(source: Path | bytes, form: Format, limits: TableLimits) -> Iterator[Chunk]:
    """A file is read a slice at a time, since polars' own batches are read far ahead on many cores."""
    try:
        if form == ARROW_STREAM:
            # polars takes a stream that stops within a message's first word for a whole one.
            if (len(source) if isinstance(source, bytes) else source.stat().st_size) % 4:
                raise ValueError("it is cut short")
            yield Chunk.numbered(pl.read_ipc_stream(source))
            return
        scan = pl.scan_parquet if form == PARQUET else pl.scan_ipc
        table = scan(source, glob=False, hive_partitioning=False)
        limits.check_rows(total := table.select(pl.len()).collect().item())
        step = max(SAMPLE_ROWS, CELLS_A_CHUNK // max(1, len(table.collect_schema())))
        with ExitStack() as scratch:
            if form == PARQUET:
                parts = [table]
            elif isinstance(source, bytes) or total <= step * _MOST_ARROW_CHUNKS_HELD:
                parts = [table.collect().lazy()]
            else:
                parts = _in_small_batches(table, step, scratch)
            for start in range(0, total or 1, step):
                cells = pl.DataFrame(
                    [column for part in parts for column in part.slice(start, step).collect()]
                )
                done = (start + cells.height) / (total or 1)
                yield replace(Chunk.numbered(cells, start + 1), fraction_read=done)
    except _DAMAGE as error:
        is_panic = isinstance(error, pl.exceptions.PanicException)
        reason = "it is damaged, or repeats a column's name" if is_panic else quoted(error, 100)
        raise InputError(f"The table cannot be read as {form.title}: {reason}") from None


def _in_small_batches(table: pl.LazyFrame, rows: int, scratch: ExitStack) -> list[pl.LazyFrame]:
    """An Arrow file may be one batch, whose columns only unpack whole. So they are set aside in turn."""
    names, parts = table.collect_schema().names(), []
    width = -(-len(names) // _MOST_SCRATCH_FILES)
    for start in range(0, len(names), width):
        file = scratch.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        columns = table.select(pl.nth(range(start, min(start + width, len(names)))))
        columns.sink_ipc(file, compression="lz4", record_batch_size=rows)
        file.seek(0)
        parts.append(pl.scan_ipc(file))
    return parts


def _in_plain_types(cells: pl.DataFrame) -> pl.DataFrame:
    for name, dtype in cells.schema.items():
        if Geometry.is_geoarrow(dtype):
            cells = cells.with_columns(cells[name].ext.storage())
        elif isinstance(dtype, pl.Datetime) and (zone := _ZONE_OFFSET.fullmatch(dtype.time_zone or "")):
            ahead = timedelta(hours=int(zone[1] + zone[2]), minutes=int(zone[1] + zone[3]))
            local = cells[name].to_physical().cast(pl.Datetime(dtype.time_unit)) + ahead
            cells = cells.with_columns(local.dt.to_string(f"%Y-%m-%dT%H:%M:%S%.f{zone[0]}"))
    return cells
