"""A column of dates, as days since 1970-01-01. Day and month are never guessed."""

import re
from functools import partial

import numpy as np
import polars as pl

from pavecast.columns import Codes, Floats
from pavecast.dates import TIME_OF_DAY, UnknownOrderError, days_of, proven_order
from pavecast.errors import quoted
from pavecast.tables.cells.text import as_text, read_each, read_labels
from pavecast.tables.reading import Answer, Question, QuestionError

_ORDER_IN_A_HEADER = re.compile(r"\b(?:(?P<day_first>dd?\W?mm?)|mm?\W?dd?)\W?yy", re.IGNORECASE)


class DateColumn:
    """Reads one column. Day or month first is the user's word, or else what the first rows prove."""

    def __init__(self, sample: pl.Series, given_order: str | None) -> None:
        self._header, stated = sample.name, _ORDER_IN_A_HEADER.search(sample.name)
        self._given = given_order or (stated and ("dmy" if stated["day_first"] else "mdy"))
        texts = [] if sample.dtype.is_temporal() else read_labels(_without_time(sample)).names
        proven = set(map(proven_order, texts)) - {None}
        self._order = proven.pop() if len(proven) == 1 else None

    def read(self, cells: pl.Series, rows: Codes) -> Floats:
        if cells.dtype in (pl.Date, pl.Datetime):
            return cells.dt.date().to_physical().cast(pl.Float64).to_numpy()
        text = _without_time(cells)
        try:
            return read_each(text, partial(days_of, given_order=self._given, column_order=self._order))
        except UnknownOrderError as error:
            row = rows[np.argmax(text.eq_missing(error.text).to_numpy())]
            text_of_doubt = f"{quoted(error.text)} in row {row:,} of {quoted(self._header)} {error.reason}"
            answers = tuple(Answer.choice("date_order", order) for order in ("dmy", "mdy"))
            raise QuestionError(Question(text_of_doubt, answers, self._header)) from None


def _without_time(cells: pl.Series) -> pl.Series:
    """With their times gone, far fewer texts are distinct."""
    text = as_text(cells)
    if text.str.contains(":", literal=True).any():
        text = text.str.replace(f"(?i){TIME_OF_DAY}", " ")
    return text.str.strip_chars(" ,\t\u00a0")
