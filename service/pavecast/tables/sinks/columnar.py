"""Parquet and Arrow."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import BinaryIO

import numpy as np
import polars as pl
from polars.io.plugins import register_io_source

from pavecast.tables.cells.text import without_objects
from pavecast.tables.formats import ARROW_STREAM, PARQUET, Format
from pavecast.tables.geometry import Geometry

# Many Arrow libraries cannot yet read the newer layout of text.
_WIDELY_READ = pl.CompatLevel.oldest()
_ROW_GROUP_CELLS = 2**20
# A batch this small is packed within the cache, three times as fast as a large one.
_BATCH_ROWS = 8192
_END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"


def write_columnar(
    frames: Iterator[pl.DataFrame], file: BinaryIO, form: Format, geometry: Geometry | None
) -> None:
    frames = map(without_objects, frames)
    opening = list(islice(frames, 2))
    if form == ARROW_STREAM:
        _write_stream(chain(opening, frames), file)
        return
    failures: list[BaseException] = []

    def rest(*_: object) -> Iterator[pl.DataFrame]:
        """Polars would wrap an error from here in one of its own."""
        try:
            yield from chain(opening, frames)
        except BaseException as error:
            failures.append(error)
            raise

    first = opening[0]
    table = first.lazy() if len(opening) == 1 else register_io_source(rest, schema=first.schema)
    try:
        if form == PARQUET:
            rows = max(first.height, _ROW_GROUP_CELLS // first.width)
            described = {"geo": geometry.as_geoparquet()} if geometry else None
            table.sink_parquet(file, row_group_size=rows, metadata=described)
        else:
            table.sink_ipc(file, compression="uncompressed", compat_level=_WIDELY_READ)
    except pl.exceptions.PolarsError as error:
        raise (failures[0] if failures else OSError(str(error))) from None


def _write_stream(frames: Iterator[pl.DataFrame], file: BinaryIO) -> None:
    """Polars writes only whole streams, so each piece's is spliced in, less its schema and its end."""
    for number, part in enumerate(part for frame in frames for part in _batches(frame)):
        stream = memoryview(part.write_ipc_stream(None, compat_level=_WIDELY_READ).getvalue())
        schema_bytes = 8 + int.from_bytes(stream[4:8], "little")
        file.write(stream[schema_bytes if number else 0 : -len(_END_OF_STREAM)])
    file.write(_END_OF_STREAM)


def _batches(frame: pl.DataFrame) -> Iterator[pl.DataFrame]:
    text_lists = [at for at, dtype in enumerate(frame.dtypes) if dtype == pl.List(pl.String)]
    for start in range(0, frame.height or 1, _BATCH_ROWS):
        part = frame.slice(start, _BATCH_ROWS)
        # A slice of such a column still holds every row's text, and each batch would convert it all.
        for at in text_lists:
            part.replace_column(at, part.to_series(at)[np.arange(part.height, dtype=np.uint32)])
        yield part
