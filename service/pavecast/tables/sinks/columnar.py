"""Parquet and Arrow."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain
from queue import Full, Queue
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
# A batch this small is packed within the cache, and so faster than a large one.
_BATCH_ROWS = 16_384
_END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"


def write_columnar(
    frames: Iterator[pl.DataFrame], file: BinaryIO, form: Format, geometry: Geometry | None
) -> None:
    frames = map(without_objects, frames)
    if geometry and form != PARQUET:
        frames = map(geometry.with_geoarrow, frames)
    if form == ARROW_STREAM:
        _write_stream(frames, file)
        return
    first = next(frames)
    try:
        with _fed(first.schema, partial(_sink, file, form, geometry, first)) as feed:
            for frame in chain([first], frames):
                feed(frame)
    except pl.exceptions.PolarsError as error:
        raise OSError(str(error)) from None


def _sink(
    file: BinaryIO, form: Format, geometry: Geometry | None, first: pl.DataFrame, table: pl.LazyFrame
) -> None:
    if form == PARQUET:
        rows = max(first.height, _ROW_GROUP_CELLS // first.width)
        described = {"geo": geometry.as_geoparquet()} if geometry else None
        table.sink_parquet(file, row_group_size=rows, metadata=described)
    else:
        table.sink_ipc(file, compression="uncompressed", compat_level=_WIDELY_READ)


@contextmanager
def _fed(schema: pl.Schema, sink: Callable[[pl.LazyFrame], None]) -> Iterator[Callable[[pl.DataFrame], None]]:
    """Runs the sink on a thread. Python handles signals on the main one, and only between polars' calls."""
    waiting: Queue[pl.DataFrame | None] = Queue(1)
    table = register_io_source(lambda *_: _until_none(waiting), schema=schema)
    with ThreadPoolExecutor(1) as thread:
        sinking = thread.submit(sink, table)

        def feed(frame: pl.DataFrame | None) -> None:
            while not sinking.done():
                with suppress(Full):
                    return waiting.put(frame, timeout=0.05)
            return sinking.result()

        try:
            yield feed
        finally:
            feed(None)
        sinking.result()


def _until_none(waiting: Queue[pl.DataFrame | None]) -> Iterator[pl.DataFrame]:
    while (frame := waiting.get()) is not None:
        yield frame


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
