"""CSV and TSV, always in UTF-8 with a decimal point."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import BinaryIO

import polars as pl

from pavecast.tables.cells.text import as_text
from pavecast.tables.headers.words import unique_names

# A spreadsheet runs any text that starts with =. After + - or @ it can only do harm through a function call,
# a link to another program or a reference to another file, so -12 and an id such as -A1 stay as they are.
_FORMULA = r"^(\s*(?:=|[+\-@][^(|!]*[(|!]))"
# Up to this many cells, Python is quicker than the fixed cost of a call to polars.
_SHORT_ROWS = 500


def write_delimited(frames: Iterator[pl.DataFrame], file: BinaryIO, separator: str, escape: bool) -> None:
    def write(frame: pl.DataFrame, names: list[str] | None = None) -> None:
        columns = [cells if _is_plain(cells.dtype) else as_text(cells) for cells in frame]
        if escape:
            columns = [_escaped(cells) if cells.dtype == pl.String else cells for cells in columns]
        table = pl.DataFrame(columns, names)
        table.write_csv(file, include_header=names is not None, separator=separator, batch_size=8192)

    first = next(frames)
    names = _escaped(pl.Series(first.columns)).to_list() if escape else first.columns
    write(first, names if len(set(names)) == len(names) else unique_names(names))
    # A frame is written while the next is worked out, but not to a pipe, which could block the thread.
    with ThreadPoolExecutor(1) as writer:
        writing = None
        for frame in frames:
            if writing:
                writing.result()
            if file.seekable():
                writing = writer.submit(write, frame)
            else:
                write(frame)
        if writing:
            writing.result()


def _is_plain(dtype: pl.DataType) -> bool:
    return dtype.is_numeric() or dtype in (pl.Boolean, pl.Date)


def _escaped(text: pl.Series) -> pl.Series:
    # Searching all the text at once is far quicker than matching each cell.
    everything = (
        text.drop_nulls().str.join("").item()
        if len(text) > _SHORT_ROWS
        else "".join(filter(None, text.to_list()))
    )
    if not any(mark in everything for mark in "=(|!"):
        return text
    return text.str.replace(_FORMULA, "'${1}")
