"""A card's score tables in US units. Training records them in metric ones."""

import math
import re

from pavecast.bundles.card import ScoreRow, ScoreTable
from pavecast.units import us_column, us_unit_for

_US_WORDS = {"m/km": "in/mi", "km": "miles", "mm": "in"}
# As in "0.25 m/km", "errors are in m/km" and "km past".
_QUANTITY = re.compile(r"(?:(\d+(?:\.\d+)?) |(?<=in )|(?<=, )|^)(m/km|km|mm)\b")
# As in "iri_m_km 2.7".
_LIMIT = re.compile(r"\b(\w+_(?:m_km|mm)) (\d+(?:\.\d+)?)")
# These name no unit. They are in that of their row's index, which is IRI if the row names none.
_ERROR = re.compile(r"(\w+_)?(rmse|mae)|interval_width")
# These are in the unit of their row's total, unless it is a count.
_TOTALS = ("seen", "expected", "low", "high", "by_drift")
_UNIT_OF_TOTAL = re.compile(r"(km) past .+|mean .+, (m/km|mm)")


def in_us_units(table: ScoreTable) -> ScoreTable:
    rows = [_row(row) for row in table.rows]
    return ScoreTable(title=_text(table.title), protocol=_text(table.protocol), rows=rows)


def _row(row: ScoreRow) -> ScoreRow:
    index, index_factor = us_column(str(row.get("index", "iri_m_km")))
    total = _UNIT_OF_TOTAL.fullmatch(str(row.get("total")))
    converted: ScoreRow = {}
    for metric_name, value in row.items():
        name, factor = us_column(metric_name)
        if _ERROR.fullmatch(name):
            factor = index_factor
        elif total and name in _TOTALS:
            factor = us_unit_for(total[1] or total[2]).per_standard
        if isinstance(value, str):
            value = index if name == "index" else _text(value) if name == "total" else value
        elif value is not None and factor != 1:
            # As fine as three places of the metric unit.
            value = round(value * factor, 3 - round(math.log10(factor)))
        converted[name] = value
    return converted


def _text(text: str) -> str:
    def quantity(found: re.Match[str]) -> str:
        number, unit = found.groups()
        amount = f"{_scaled(number, us_unit_for(unit).per_standard)} " if number else ""
        return amount + _US_WORDS[unit]

    def limit(found: re.Match[str]) -> str:
        name, factor = us_column(found[1])
        return f"{name} {_scaled(found[2], factor)}"

    return _LIMIT.sub(limit, _QUANTITY.sub(quantity, text))


def _scaled(number: str, factor: float) -> str:
    return f"{float(f'{float(number) * factor:.3g}'):g}"
