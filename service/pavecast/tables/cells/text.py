"""Cells as text, and text as labels."""

import re
from collections.abc import Callable, Set
from datetime import timedelta
from typing import Any

import numpy as np
import orjson
import polars as pl

from pavecast.columns import Codes, Floats, Labels, Mask
from pavecast.errors import InputError

# Comparing a column with each of a few names is several times faster than hashing it.
_FEW_NAMES = 4
_ROWS_TO_FIND_THEM = 64
# Up to this many cells, Python is quicker than the fixed cost of a call to polars.
_SHORT_ROWS = 100


def as_text(cells: pl.Series) -> pl.Series:
    """Any column as text. Lists and objects become JSON."""
    if cells.dtype == pl.String:
        return cells
    if cells.dtype == pl.Binary:
        return cells.bin.encode("hex")
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Duration, pl.Extension):
        return pl.Series(cells.name, [text_of(value) for value in cells.to_list()], pl.String)
    return cells.cast(pl.String)


def matches(text: pl.Series, pattern: str) -> Mask:
    """The pattern must mean the same to Python and to polars. `$` is the cell's very end."""
    if len(text) > _SHORT_ROWS:
        return text.str.contains(pattern).fill_null(False).to_numpy()
    search = re.compile(pattern.replace("$", r"\Z")).search
    return np.array([cell is not None and bool(search(cell)) for cell in text.to_list()], np.bool_)


def is_among(text: pl.Series, texts: Set[str]) -> Mask:
    if len(text) > _SHORT_ROWS:
        return text.is_in(texts, nulls_equal=True).to_numpy()
    return np.array([cell in texts for cell in text.to_list()], np.bool_)


def lengths_in_bytes(text: pl.Series) -> Codes:
    if len(text) > _SHORT_ROWS:
        return text.str.len_bytes().fill_null(0).to_numpy().astype(np.intp)
    return np.array([len((cell or "").encode()) for cell in text.to_list()], np.intp)


def is_blank(cells: pl.Series) -> Mask:
    # Blank text sorts first, so checking a column's minimum is far quicker than matching every cell.
    if cells.dtype == pl.String and str(cells.min()) < "!":
        return matches(cells.fill_null(""), "^[ \t]*$")
    return cells.is_null().to_numpy() if cells.has_nulls() else np.zeros(len(cells), np.bool_)


def without_objects(frame: pl.DataFrame) -> pl.DataFrame:
    """Arrow has no column of mixed types, so such a column becomes text."""
    if pl.Object not in frame.dtypes:
        return frame
    return pl.DataFrame([as_text(cells) if cells.dtype == pl.Object else cells for cells in frame])


def numbers_and_text(cells: pl.Series) -> tuple[Floats | None, pl.Series]:
    """Of a column of mixed types, the cells that are numbers already, and the others as text."""
    if cells.dtype != pl.Object:
        return None, as_text(cells)
    values = cells.to_list()
    is_number = [isinstance(value, int | float) and not isinstance(value, bool) for value in values]
    pairs = list(zip(values, is_number, strict=True))
    numbers = np.array([value if number else np.nan for value, number in pairs], np.float64)
    return numbers, pl.Series(
        cells.name, [None if number else text_of(value) for value, number in pairs], pl.String
    )


def to_json(value: Any) -> bytes:
    try:
        return orjson.dumps(
            value, default=lambda other: other.hex() if isinstance(other, bytes) else text_of(other)
        )
    except orjson.JSONEncodeError as error:
        raise InputError(f"A value in the table cannot be written as JSON: {error}") from None


def object_in(text: str | bytes) -> dict[str, Any] | None:
    try:
        found = orjson.loads(text)
    except orjson.JSONDecodeError:
        return None
    return found if isinstance(found, dict) else None


def text_of(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, timedelta):
        hours, rest = divmod(abs(value), timedelta(hours=1))
        return f"{'-' * (value < timedelta())}{hours}{str(rest)[1:]}"
    return to_json(value).decode() if isinstance(value, list | dict | bool) else str(value)


def read_labels(cells: pl.Series) -> Labels:
    if cells.dtype.is_float():
        # A column of numbered roads with a gap in it comes as floats.
        cells = as_text(cells.fill_nan(None)).str.strip_suffix(".0")
    return distinct_texts(as_text(cells)).tidied()


def text_column(name: str, labels: Labels) -> pl.Series:
    return pl.Series(name, [None, *labels.names], pl.String)[(labels.codes.ravel() + 1).astype(np.uint32)]


def read_each(text: pl.Series, value_of: Callable[[str], float]) -> Floats:
    """For columns with few distinct texts: each is worked out once."""
    labels = read_labels(text)
    values: Floats = np.array([*map(value_of, labels.names), np.nan])[labels.codes]
    return values


def distinct_texts(text: pl.Series) -> Labels:
    if len(text) <= _ROWS_TO_FIND_THEM:
        return Labels.of(text.to_list())
    names = Labels.of(text.head(_ROWS_TO_FIND_THEM).to_list()).names
    if len(names) <= _FEW_NAMES:
        codes = np.full(len(text), -1, np.int8)
        for count, name in enumerate(names, 1):
            codes += text.eq_missing(pl.Series([name])).to_numpy().view(np.int8) * np.int8(count)
        if np.count_nonzero(codes < 0) == text.null_count():
            return Labels(codes.astype(np.intp), names)
    found = text.drop_nulls().unique(maintain_order=True)
    coded = text.cast(pl.Enum(found)).to_physical().cast(pl.Int64).fill_null(-1)
    return Labels(coded.to_numpy().astype(np.intp, copy=False), found.to_list())
