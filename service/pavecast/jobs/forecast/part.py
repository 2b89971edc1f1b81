"""What a bundle's card holds for forecasts."""

import pydantic

from pavecast.bundles.card import Record
from pavecast.jobs.forecast.conditions import Bands


class Growth(Record):
    """Goes with a surface's growth system.

    After each of `horizons_years`, the 90% band runs from forecast / `low_divisors` to forecast *
    `high_factors`. Between those horizons both are interpolated, and before the first they are 1.
    """

    trained_horizon_years: float
    horizons_years: tuple[float, ...]
    low_divisors: tuple[float, ...]
    high_factors: tuple[float, ...]


class ForecastPart(Record):
    """The card's `parts["forecast"]`. A surface that is not in `growth` follows its family curve."""

    growth: dict[str, Growth] = pydantic.Field(default_factory=dict)
    bands: Bands | None = None


def growth_stem(surface: str) -> str:
    return f"{surface}.growth"
