"""Remaining life: when a curve reaches a threshold."""

import numpy as np

from pavecast.columns import Floats, Labels, Mask
from pavecast.results import Column, Output

_STATUSES = ("already_past", "within_horizon", "not_within_horizon")
THRESHOLD_OUTPUTS = (
    Output("threshold_status", "text", f"With a threshold: one of {', '.join(_STATUSES)}"),
    Output(
        "years_to_threshold",
        "integer",
        "The first year at or over the threshold: 0 if already past, empty if not within the horizon",
    ),
    Output("years_to_threshold_low", "integer", "The same for the rough edge of the band: the earliest"),
    Output("years_to_threshold_high", "integer", "The same for the smooth edge of the band: the latest"),
)


def first_year(holds: Mask) -> Floats:
    """For [sections, years], the first year in which it holds; NaN if in none."""
    year = holds.argmax(axis=1)
    return np.where(holds[:, 0] | (year > 0), year, np.nan)


def threshold_columns(wear: Floats, low: Floats, high: Floats, threshold_m_km: float) -> dict[str, Column]:
    years, earliest, latest = (first_year(x >= threshold_m_km) for x in (wear, high, low))
    status = Labels(np.where(np.isnan(years), 2, years > 0), _STATUSES)
    columns: tuple[Column, ...] = (status, years, earliest, latest)
    return {output.name: column for output, column in zip(THRESHOLD_OUTPUTS, columns, strict=True)}
