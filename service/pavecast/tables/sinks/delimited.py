"""CSV and TSV, always in UTF-8 with a decimal point."""

from collections.abc import Iterable
from typing import BinaryIO

import polars as pl

from pavecast.tables.cells.text import as_text

# A spreadsheet runs any text that starts with =. After + - or @ it can only do harm through a function call,
# a link to another program or a reference to another file, so -12 and an id such as -A1 stay as they are.
_FORMULA = r"^(\s*(?:=|[+\-@][^(|!]*[(|!]))"


def write_delimited(frames: Iterable[pl.DataFrame], file: BinaryIO, separator: str, escape: bool) -> None:
    for number, frame in enumerate(frames):
        columns = [cells if _is_plain(cells.dtype) else as_text(cells) for cells in frame]
        if escape:
            columns = [_escaped(cells) if cells.dtype == pl.String else cells for cells in columns]
        if number == 0:
            names = pl.Series(frame.columns, dtype=pl.String)
            header = pl.DataFrame([(_escaped(names) if escape else names).to_list()], orient="row")
            header.write_csv(file, include_header=False, separator=separator)
        pl.DataFrame(columns).write_csv(file, include_header=False, separator=separator, batch_size=8192)


def _is_plain(dtype: pl.DataType) -> bool:
    return dtype.is_numeric() or dtype in (pl.Boolean, pl.Date)


def _escaped(text: pl.Series) -> pl.Series:
    # Searching all the text at once is far quicker than matching each cell.
    everything = text.str.join("").item()
    if not any(mark in everything for mark in "=(|!"):
        return text
    return text.str.replace(_FORMULA, "'${1}")
