"""What a bundle's card holds for forecasts."""

from collections.abc import Mapping

import pydantic

from pavecast.bundles.card import Record
from pavecast.history.tracking import Variation
from pavecast.jobs.forecast.conditions import Bands
from pavecast.wear import IRI, Index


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


class UsualWear(Record):
    """The median of some readings, and their 90% range about it, in logarithms."""

    wear: float
    below: float
    above: float


class WearAfterWorks(UsualWear):
    """Works on a road at `before_wear` leave it at `wear`. Another's is times their ratio to this `power`."""

    before_wear: float
    power: float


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
    unmeasured: UsualWear
    treated: WearAfterWorks


class Format1Growth(Record):
    """Goes with a surface's growth system in a bundle of format 1.

    After each of `horizons_years`, the 90% band runs from forecast / `low_divisors` to forecast *
    `high_factors`. Between those horizons both are interpolated, and before the first they are 1.
    """

    trained_horizon_years: float
    horizons_years: tuple[float, ...]
    low_divisors: tuple[float, ...]
    high_factors: tuple[float, ...]


class Calibration(Record):
    """How local surveys correct one surface's curves.

    The rise is multiplied by `rate_factor`, and the band's sides by their factors. Surveys that are noisier
    than the parent's then add `added_noise` to each side. Only repeat surveys give a model `has_band`.
    """

    rate_factor: float
    below_factor: float
    above_factor: float
    added_noise: float
    has_band: bool
    variation: Variation
    shared: SharedError


class ForecastPart(Record):
    """The card's `parts["forecast"]`.

    `growth` is IRI's by surface, and a surface that is not there follows its family curve. `informed` stands
    in for it where the other index that it takes has been measured. The rest are by index, then by surface.
    """

    growth: dict[str, Growth | Format1Growth] = pydantic.Field(default_factory=dict)
    informed: dict[str, Growth] = pydantic.Field(default_factory=dict)
    other_indices: dict[str, dict[str, Growth]] = pydantic.Field(default_factory=dict)
    calibrations: dict[str, dict[str, Calibration]] = pydantic.Field(default_factory=dict)
    bands: Bands | None = None

    def calibration_of(self, index_name: str, surface: str) -> Calibration | None:
        return self.calibrations.get(index_name, {}).get(surface)

    def growth_of(self, index_name: str) -> Mapping[str, Growth | Format1Growth]:
        return self.growth if index_name == IRI.name else self.other_indices.get(index_name, {})


def growth_stem(surface: str, index: Index = IRI, *, informed: bool = False) -> str:
    return ".".join([surface, *[index.name] * (index is not IRI), *["informed"] * informed, "growth"])
