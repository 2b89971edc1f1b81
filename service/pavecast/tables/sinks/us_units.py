"""Rewrites result columns in US units, by the unit that ends each name."""

import re
from collections.abc import Iterable

import polars as pl

from pavecast.tables.options import UnitSystem
from pavecast.units import us_unit_for

# Years and chances are named after an index, but are not in its unit.
_METRIC_NAME = re.compile(r"(?!years_to_|probability_)(.+?)_(m_km|per_km|km|mm)((?:_low|_high)?(?:_y\d+)?)")
_US_UNITS = {
    ending: us_unit_for(metric)
    for ending, metric in {"m_km": "m/km", "per_km": "a km", "km": "km", "mm": "mm"}.items()
}
# A programme's benefit is an IRI times a length.
_BENEFITS = ("benefit", "benefit_per_million")
_US_BENEFIT = _US_UNITS["m_km"].per_standard * _US_UNITS["km"].per_standard


def in_units(frame: pl.DataFrame, units: UnitSystem, names: Iterable[str] | None = None) -> pl.DataFrame:
    """Every column, or those in `names`. One whose new name is taken stays metric, as its own name says."""
    if units == "metric":
        return frame
    for name in frame.columns if names is None else names:
        (new_name, factor), dtype = _in_us_units(name), frame.schema[name]
        if name == "basis" and dtype == pl.String:
            frame = frame.with_columns(pl.col(name).replace("km", "mi"))
        elif new_name not in frame.schema and dtype in (pl.Float64, pl.List(pl.Float64), pl.Null):
            values = frame[name] if dtype == pl.Null else frame[name] * factor
            # Totals are summed in whole millimetres, which would show as 11.7000001 miles.
            is_length = factor == _US_UNITS["km"].per_standard and dtype == pl.Float64
            frame = frame.with_columns(values.round(6) if is_length else values).rename({name: new_name})
    return frame


def us_name(name: str) -> str:
    return _in_us_units(name)[0]


def _in_us_units(name: str) -> tuple[str, float]:
    """A column's name, and what its values are multiplied by."""
    if name in _BENEFITS:
        return f"us_{name}", _US_BENEFIT
    if not (found := _METRIC_NAME.fullmatch(name)):
        return name, 1.0
    unit = _US_UNITS[found[2]]
    return f"{found[1]}_{'per_' * found[2].startswith('per_')}{unit.suffix}{found[3]}", unit.per_standard
