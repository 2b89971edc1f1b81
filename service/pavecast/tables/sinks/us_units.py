"""Rewrites result columns in US units, by the unit that ends each name."""

from collections.abc import Iterable

import polars as pl

from pavecast.tables.options import UnitSystem
from pavecast.units import us_column, us_unit_for


def in_units(frame: pl.DataFrame, units: UnitSystem, names: Iterable[str] | None = None) -> pl.DataFrame:
    """Every column, or those in `names`. One whose new name is taken stays metric, as its own name says."""
    if units == "metric":
        return frame
    for name in frame.columns if names is None else names:
        (new_name, factor), dtype = us_column(name), frame.schema[name]
        if name == "basis" and dtype == pl.String:
            frame = frame.with_columns(pl.col(name).replace("km", "mi"))
        elif new_name not in frame.schema and dtype in (pl.Float64, pl.List(pl.Float64), pl.Null):
            values = frame[name] if dtype == pl.Null else frame[name] * factor
            # Totals are summed in whole millimetres, which would show as 11.7000001 miles.
            is_length = factor == us_unit_for("km").per_standard and dtype == pl.Float64
            frame = frame.with_columns(values.round(6) if is_length else values).rename({name: new_name})
    return frame
