"""Numbers as people and spreadsheets write them.

Most texts can be read one way only. `1,234` and `1.234` can be read two ways, and take the decimal mark that
the first rows show: their own column's, or else the other columns'.
"""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from pavecast.columns import Codes, Floats, Mask
from pavecast.errors import quoted
from pavecast.tables.cells.text import lengths_in_bytes, matches, numbers_and_text
from pavecast.tables.headers.layout import MatchedHeader
from pavecast.tables.reading import Answer, Question, QuestionError
from pavecast.units import METRES, is_possible, units_of

_EXPONENT = r"(?:e[+-]?[0-9]+)?$"
_NOTATIONS = {
    # The third form is the Indian grouping, 12,34,567.
    "point": r"^[+-]?(?:[0-9]+|[1-9][0-9]{0,2}(?:,[0-9]{3})+|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3})?"
    r"(?:\.[0-9]*)?" + _EXPONENT,
    "comma": r"^[+-]?(?:[0-9]+|[1-9][0-9]{0,2}(?:\.[0-9]{3})+)?(?:,[0-9]*)?" + _EXPONENT,
}
_EITHER_MARK = tuple(Answer.choice("decimal", mark) for mark in _NOTATIONS)
_TWO_WAYS = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_SPACED_GROUPS = r"^[+-]?[0-9]{1,3}(?:[ '\u{2019}][0-9]{3})+(?:[.,][0-9]*)?$"
_CURRENCY_SIGN = r"^\p{Sc} *| *\p{Sc}$"
_KM_PLUS_METRES = r"^(?:km|ch)?[. ]*([0-9]+) ?\+ ?([0-9]{3})(?:[.,]([0-9]+))?$"


class WrittenCell(NamedTuple):
    header: str
    row: int
    text: str

    def __str__(self) -> str:
        return f"{quoted(self.text)} in row {self.row:,} of {quoted(self.header)}"


@dataclass
class DecimalMarks:
    """One table's decimal marks: what its first rows show, and whether later rows bear that out."""

    sample: pl.DataFrame
    given: str | None
    _shown: dict[str, set[str]] = field(default_factory=dict)
    # By header and mark: a cell that can only be read with that mark, and one that was read on trust.
    seen: dict[tuple[str, str], WrittenCell] = field(default_factory=dict)
    trusted: dict[tuple[str, str], WrittenCell] = field(default_factory=dict)

    def of(self, header: str) -> str | None:
        if self.given:
            return self.given
        marks = self._shown_by(header) or set().union(*map(self._shown_by, self.sample.columns))
        return next(iter(marks)) if len(marks) == 1 else None

    def refuse_contradiction(self) -> None:
        for (header, mark), trusted in self.trusted.items():
            for (witness, other_mark), cell in self.seen.items():
                if other_mark != mark and (witness == header or not self._shown_by(header)):
                    text = (
                        f"{cell} has a decimal {other_mark}, but the first rows have a decimal {mark}, so "
                        f"{trusted} can be read two ways"
                    )
                    raise QuestionError(Question(text, _EITHER_MARK, header))

    def _shown_by(self, header: str) -> set[str]:
        if header not in self._shown:
            cells, shown = self.sample[header], set()
            if cells.dtype in (pl.String, pl.Object):
                text = _tidy(numbers_and_text(cells)[1]).str.replace(rf"{_CURRENCY_SIGN}| ?[a-z%/]+$", "")
                point, comma = (~np.isnan(_read_with(text, mark)) for mark in _NOTATIONS)
                # A column of names in which a few look like numbers shows nothing.
                if 2 * np.count_nonzero(point | comma) > text.count():
                    shown = {
                        mark
                        for mark, only in (("point", point > comma), ("comma", comma > point))
                        if only.any()
                    }
            self._shown[header] = shown
        return self._shown[header]


class NumberColumn:
    """Reads one column of text, in the unit that it is written in."""

    def __init__(self, matched: MatchedHeader, marks: DecimalMarks) -> None:
        self._header, self._field, self._marks = matched.header, matched.meaning.field, marks
        self._unit_is_stated = matched.meaning.unit is not None
        self._unit = matched.meaning.unit or units_of(self._field)[0]

    def read(self, text: pl.Series, rows: Codes) -> Floats:
        plain = text.cast(pl.Float64, strict=False)
        if plain.null_count() == text.null_count() and self._is_plain(text, plain.to_numpy(), rows):
            return plain.to_numpy()
        return self._read_any(text, rows)

    def _is_plain(self, text: pl.Series, values: Floats, rows: Codes) -> bool:
        """Whether cells that all parse with a decimal point can stand as parsed. This is the usual case."""
        marks, key = self._marks, (self._header, "point")
        if marks.given:
            return marks.given == "point"
        if key in marks.seen and key in marks.trusted:
            return True
        # Arithmetic picks the few cells worth matching: any with decimals until one is seen, and then those
        # whose length leaves room for exactly three.
        size = np.abs(values)
        spare = lengths_in_bytes(text) - (size >= 10) - (size >= 100)
        suspect = (size < 1000) & (spare >= len("1.234")) & (spare <= len("-1.234"))
        if key not in marks.seen:
            suspect |= size > np.floor(size)
        if not (at := np.flatnonzero(suspect)).size:
            return True
        text, values, rows = text[at], values[at], rows[at]
        two_ways = matches(text, _TWO_WAYS)
        self._record(marks.seen, "point", matches(text, r"\.") > two_ways, text, rows)
        if not two_ways.any():
            return True
        if marks.of(self._header) != "point":
            return False
        self._record(marks.trusted, "point", two_ways & self._possible(values * 1000), text, rows)
        return True

    def _read_any(self, cells: pl.Series, rows: Codes) -> Floats:
        marks, tidy = self._marks, _tidy(cells)
        text = self._without_unit(tidy)
        readings = {mark: _read_with(text, mark) for mark in _NOTATIONS}
        values = readings[marks.given] if marks.given else self._choose(readings, cells, rows)
        if self._field.unit == "km" and self._unit in (METRES, units_of(self._field)[0]):
            metres = tidy.str.extract(r"^(.*\+.*)$").str.replace(_KM_PLUS_METRES, "${1}${2}.${3}")
            stations = metres.cast(pl.Float64, strict=False).to_numpy() / (
                1 if self._unit is METRES else 1000
            )
            values = np.where(np.isnan(values), stations, values)
        # Words, and errors such as #DIV/0!, are missing values. Other text with a digit is a garbled number.
        has_digit = tidy.str.contains("^[^#]*[0-9]|^[+-]?inf(inity)?$").fill_null(False).to_numpy()
        return np.where(np.isnan(values) & has_digit, np.inf, values)

    def _choose(self, readings: dict[str, Floats], cells: pl.Series, rows: Codes) -> Floats:
        marks, point, comma = self._marks, readings["point"], readings["comma"]
        as_point, as_comma = ~np.isnan(point), ~np.isnan(comma)
        self._record(marks.seen, "point", as_point > as_comma, cells, rows)
        self._record(marks.seen, "comma", as_comma > as_point, cells, rows)
        values = np.where(as_point, point, comma)
        two_ways = as_point & as_comma & (point != comma)
        if not two_ways.any():
            return values
        point_fits, comma_fits = self._possible(point), self._possible(comma)
        if mark := marks.of(self._header):
            self._record(marks.trusted, mark, two_ways & point_fits & comma_fits, cells, rows)
            return np.where(two_ways, readings[mark], values)
        # With no unit in the header, a roughness of 1,727 may well be thousands of another unit.
        if (
            open_rows := np.flatnonzero(two_ways & comma_fits & (point_fits | (not self._unit_is_stated)))
        ).size:
            at = int(open_rows[0])
            text = (
                f"{WrittenCell(self._header, int(rows[at]), cells[at])} can be {point[at]:g} or {comma[at]:g}"
            )
            advice = "; add {} for the first, or {} for the second".format(*_EITHER_MARK)
            raise QuestionError(Question(text, _EITHER_MARK, self._header, advice))
        return np.where(two_ways & comma_fits, comma, values)

    def _possible(self, values: Floats) -> Mask:
        return is_possible(self._field, self._unit, values)

    def _without_unit(self, text: pl.Series) -> pl.Series:
        if self._field.unit == "a km":
            text = text.str.replace(_CURRENCY_SIGN, "")
        spellings = (self._unit.suffix.replace("_", "/"), *self._unit.spellings)
        words = "|".join(
            re.sub(r"([+^])", r"\\\1", word) for word in spellings if word and not word[0].isdigit()
        )
        return text.str.replace(f" ?(?:{words})$", "") if words else text

    def _record(
        self, found: dict[tuple[str, str], WrittenCell], mark: str, where: Mask, cells: pl.Series, rows: Codes
    ) -> None:
        if (self._header, mark) not in found and where.any():
            at = int(where.argmax())
            found[self._header, mark] = WrittenCell(self._header, int(rows[at]), cells[at])


def _tidy(text: pl.Series) -> pl.Series:
    if (text.str.len_bytes() != text.str.len_chars()).any():
        text = text.str.normalize("NFKC").str.replace("\u2212", "-", literal=True)
    return text.str.strip_chars().str.to_lowercase()


def _read_with(text: pl.Series, mark: str) -> Floats:
    """NaN where a text is no number in that notation."""
    if (spaced := text.str.contains(_SPACED_GROUPS).fill_null(False)).any():
        text = text.str.replace_all("[ '\u2019]", "").zip_with(spaced, text)
    digits = text.str.replace_all("," if mark == "point" else ".", "", literal=True)
    if mark == "comma":
        digits = digits.str.replace(",", ".", literal=True)
    fits = text.str.contains(_NOTATIONS[mark]).fill_null(False).to_numpy()
    return np.where(fits, digits.cast(pl.Float64, strict=False).to_numpy(), np.nan)
