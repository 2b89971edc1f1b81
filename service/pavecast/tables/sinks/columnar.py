"""Parquet and Arrow."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import BinaryIO

import polars as pl
from polars.io.plugins import register_io_source

from pavecast.tables.cells.text import as_text
from pavecast.tables.formats import ARROW_STREAM, PARQUET, Format

# Many Arrow libraries cannot yet read the newer layout of text.
_WIDELY_READ = pl.CompatLevel.oldest()
_ROW_GROUP_CELLS = 2**20


def write_columnar(frames: Iterator[pl.DataFrame], file: BinaryIO, form: Format) -> None:
    frames = map(_without_objects, frames)
    opening = list(islice(frames, 2))
    if form is ARROW_STREAM:
        pl.concat([*opening, *frames]).write_ipc_stream(file, compat_level=_WIDELY_READ)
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
        if form is PARQUET:
            table.sink_parquet(file, row_group_size=max(first.height, _ROW_GROUP_CELLS // first.width))
        else:
            table.sink_ipc(file, compression="uncompressed", compat_level=_WIDELY_READ)
    except pl.exceptions.PolarsError as error:
        raise (failures[0] if failures else OSError(str(error))) from None


def _without_objects(frame: pl.DataFrame) -> pl.DataFrame:
    if pl.Object not in frame.dtypes:
        return frame
    return pl.DataFrame([as_text(cells) if cells.dtype == pl.Object else cells for cells in frame])
