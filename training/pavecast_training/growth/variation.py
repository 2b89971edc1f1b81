"""Fits how a surface's readings vary, which sets how far a section's own past is believed."""

import numpy as np
from scipy.optimize import minimize

from pavecast.columns import Floats
from pavecast.history.state import past_at_each_survey
from pavecast.history.tracking import TREND_MEMORY_YEARS, Variation
from pavecast_training.growth.series import Series

_LONGEST_HORIZON_YEARS = 10
_LEAST_NOISE_SD = 0.003
_SDS_A_MEDIAN_DEVIATION = 1.4826
# The logarithms of `wander_sd` and `trend_sd` over `noise_sd`: the start, and the search's first steps.
_SIMPLEX = np.array([[0.0, -1.0], [-0.7, -1.0], [0.0, -0.3]])
_TRIALS = 25


def fit_variation(series: Series, first_guess: Variation | None = None) -> Variation:
    """The noise comes from the closest surveys. The rest is what lets the filter alone forecast best."""
    pairs = series.pairs_between_works(first_guess or Variation())
    if not pairs.size:
        return Variation()
    pairs = pairs.where(pairs.horizon_years <= max(_LONGEST_HORIZON_YEARS, pairs.horizon_years.min()))
    years, later_wear = pairs.horizon_years, series.wear[pairs.later]
    change = np.log(later_wear / series.wear[pairs.earlier])
    usual_rate = float(np.median(change / years))
    closest = years <= np.quantile(years, 0.2) + 0.01
    deviation = float(np.median(np.abs(change - usual_rate * years)[closest]))
    noise_sd = max(_SDS_A_MEDIAN_DEVIATION * deviation / 2**0.5, _LEAST_NOISE_SD)
    trend_years = TREND_MEMORY_YEARS * -np.expm1(-years / TREND_MEMORY_YEARS)

    def variation(logs: Floats) -> Variation:
        wander_sd, trend_sd = (noise_sd * np.exp(logs)).tolist()
        return Variation(usual_rate=usual_rate, noise_sd=noise_sd, wander_sd=wander_sd, trend_sd=trend_sd)

    def error(logs: Floats) -> float:
        tried = variation(logs).as_array()[:, None]
        past = past_at_each_survey(series.periods, series.clock_years, series.wear, tried)
        rise = usual_rate * years + past.trend_percent[pairs.earlier] / 100 * trend_years
        mae = np.abs(past.level_wear[pairs.earlier] * np.exp(rise) - later_wear).mean()
        # The slight pull keeps a flat search from wandering off.
        return float(mae * (1 + 0.001 * np.square(logs - _SIMPLEX[0]).sum()))

    search = minimize(
        error, _SIMPLEX[0], method="Nelder-Mead", options={"maxfev": _TRIALS, "initial_simplex": _SIMPLEX}
    )
    return variation(search.x)
