"""What a bundle's card holds for forecasts."""

import pydantic

from pavecast.bundles.card import Record
from pavecast.history.tracking import Variation
from pavecast.jobs.forecast.conditions import Bands


class Driver(Record):
    """What stands in for a missing input, and how much a year's growth, in logarithms, is then in doubt."""

    usual: float
    doubt_a_year: float


class SharedError(Record):
    """The error that does not cancel when sections are added up, as standard deviations of the logarithm.

    `survey_sd` is from each year's survey reading high or low as a whole. `rise_share` is the doubt in the
    network's rate, as a share of the forecast rise. Neighbours err together too, which multiplies the
    variance of a large total by `design_effect`.
    """

    survey_sd: float
    rise_share: float
    design_effect: float


class Unmeasured(Record):
    """The surface's median reading, and the spread of its readings about that."""

    iri_m_km: float
    below: float
    above: float


class Growth(Record):
    """Goes with a surface's growth system.

    `below` and `above` weigh the terms of `spread.spread_terms`. `drivers` has age, and each column that
    the system takes from the row. Age is asked for only if the model `was_given_ages`.
    """

    variation: Variation
    drivers: dict[str, Driver]
    was_given_ages: bool
    trained_horizon_years: float
    below: tuple[float, ...]
    above: tuple[float, ...]
    shared: SharedError
    unmeasured: Unmeasured


class Format1Growth(Record):
    """Goes with a surface's growth system in a bundle of format 1.

    After each of `horizons_years`, the 90% band runs from forecast / `low_divisors` to forecast *
    `high_factors`. Between those horizons both are interpolated, and before the first they are 1.
    """

    trained_horizon_years: float
    horizons_years: tuple[float, ...]
    low_divisors: tuple[float, ...]
    high_factors: tuple[float, ...]


class ForecastPart(Record):
    """The card's `parts["forecast"]`. A surface that is not in `growth` follows its family curve."""

    growth: dict[str, Growth | Format1Growth] = pydantic.Field(default_factory=dict)
    bands: Bands | None = None


def growth_stem(surface: str) -> str:
    return f"{surface}.growth"
