"""A table as aligned text, in as many blocks as the terminal's width needs."""

import shutil
import textwrap
from itertools import zip_longest

import polars as pl

from pavecast.tables.cells.text import as_text

_GAP = "  "
_LEAST_HEADER_WIDTH = 9
_LONGEST_TEXT = 100


def text_table(frame: pl.DataFrame) -> str:
    """Every block starts with the first column, which names the rows."""
    if not frame.width:
        return ""
    room = shutil.get_terminal_size((120, 24)).columns
    key, *others = map(_column, frame)
    blocks = [[key]]
    for column in others:
        if len(blocks[-1]) > 1 and sum(len(one[0]) + len(_GAP) for one in blocks[-1]) + len(column[0]) > room:
            blocks.append([key])
        blocks[-1].append(column)
    return "\n\n".join(map(_block, blocks))


def _block(columns: list[list[str]]) -> str:
    height = max(map(len, columns))
    padded = [[" " * len(lines[0])] * (height - len(lines)) + lines for lines in columns]
    return "\n".join(_GAP.join(cells).rstrip() for cells in zip_longest(*padded))


def _column(cells: pl.Series) -> list[str]:
    """Its lines from the top, all of one width."""
    if cells.dtype.is_float():
        decimals = 5 if cells.name in ("lat", "lon") else 3 if cells.name == "chainage_km" else 2
        texts = ["" if value is None else f"{value:,.{decimals}f}" for value in cells]
    else:
        texts = [_printable(text or "") for text in as_text(cells)]
    width = max([_LEAST_HEADER_WIDTH, *map(len, texts)])
    header = textwrap.wrap(_printable(cells.name).replace("_", " "), width, break_long_words=False)
    width = max(map(len, [*header, *texts, ""]))
    align = str.rjust if cells.dtype.is_numeric() else str.ljust
    return [align(line, width) for line in (*header, "-" * width, *texts)]


def _printable(text: str) -> str:
    """A cell must not be able to move the cursor or recolour the terminal."""
    text = text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 3] + "..."
    return text if text.isprintable() else repr(text)[1:-1]
