"""Rewrites result columns in US units, by the unit that ends each name."""

import re
from collections.abc import Iterable

import polars as pl

from pavecast.fields import IN_MI_PER_M_KM, KM_A_MILE, MM_AN_INCH
from pavecast.tables.options import UnitSystem

# Years and chances are named after an index, but are not in its unit.
_METRIC_NAME = re.compile(r"(?!years_to_|probability_)(.+?)_(m_km|per_km|km|mm)((?:_low|_high)?(?:_y\d+)?)")
_US_UNITS = {
    "m_km": ("in_mi", IN_MI_PER_M_KM),
    "per_km": ("per_mi", KM_A_MILE),
    "km": ("mi", 1 / KM_A_MILE),
    "mm": ("in", 1 / MM_AN_INCH),
}


def in_units(frame: pl.DataFrame, units: UnitSystem, names: Iterable[str] | None = None) -> pl.DataFrame:
    """Every column, or those in `names`. One whose new name is taken stays metric, as its own name says."""
    if units == "metric":
        return frame
    for name in frame.columns if names is None else names:
        if name == "basis" and frame.schema[name] == pl.String:
            frame = frame.with_columns(pl.col(name).replace("km", "mi"))
        found, dtype = _METRIC_NAME.fullmatch(name), frame.schema[name]
        if not found or dtype not in (pl.Float64, pl.List(pl.Float64), pl.Null):
            continue
        if (new_name := us_name(name)) not in frame.schema:
            values = frame[name] if dtype == pl.Null else frame[name] * _US_UNITS[found[2]][1]
            # Totals are summed in whole millimetres, which would show as 11.7000001 miles.
            values = values.round(6) if found[2] == "km" and dtype == pl.Float64 else values
            frame = frame.with_columns(values).rename({name: new_name})
    return frame


def us_name(name: str) -> str:
    found = _METRIC_NAME.fullmatch(name)
    return f"{found[1]}_{_US_UNITS[found[2]][0]}{found[3]}" if found else name
